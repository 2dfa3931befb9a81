#include "run/script/additions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "base/words.hpp"
#include "run/script/aggregation.hpp"
#include "run/script/cues.hpp"
#include "run/script/formats.hpp"
#include "run/script/sent.hpp"

namespace fifomux::run {
namespace {

using Statements = std::vector<std::string>;
using Printer = mark::Aggregation::Printer;
using Form = mark::Aggregation::Form;

class Adder {
 public:
  Adder(const Script& script, const AdditionSettings& settings)
      : script_(script),
        code_(script.code),
        settings_(settings),
        is_d_(script.language == Language::kD),
        all_(Aggregation::all_of(script)),
        result_{Edits(script)} {}

  Additions take() && {
    sent_ = select_sent(script_, all_, settings_, result_);
    if (result_.has_timer) silence_end();
    cue_prints();
    const auto texts = outputs_that_are_no_data(script_, !sent_.empty());
    for (const Action* each : texts) cue_text(*each);
    if (!all_.empty() || !texts.empty()) add_clauses();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string cue(std::string_view words) const {
    if (is_d_) return fmt::format(R"(printf("%c{} {}\n", 0))", settings_.token, words);
    return fmt::format(R"(printf("{}{} {}\n"))", settings_.is_json ? "@" : "\\000", settings_.token,
                       words);
  }
  [[nodiscard]] std::string cue(const mark::Mark& mark) const { return cue(mark::words_of(mark)); }

  /// `own` is the script's printing that this is to be like, if there is one.
  [[nodiscard]] std::string print_call(const Sent& each, const std::string& maps,
                                       const Use* own) const {
    if (is_d_) {
      const std::string keys =
          own != nullptr ? keys_in_default_widths(script_, *own, each.of->keys.size()) : "";
      if (keys.empty()) return fmt::format("printa({})", maps);
      const bool draws = each.of->is_histogram() && maps != each.companions.sums;
      return fmt::format(R"(printa("{}{}\n", {}))", keys,
                         draws                 ? "%@d"
                         : contains(maps, ",") ? " %@16d %@16d"
                                               : " %@16d",
                         maps);
    }
    // print() reads the map later, and by then the script has set it to 0.
    if (own != nullptr && own->is_by_value && each.of->has(Use::Kind::kAssignZero)) {
      return fmt::format(R"(printf("{0}: %lld\n", {0}))", maps);
    }
    const bool has_more = own != nullptr && !own->is_by_value && maps != each.companions.sums &&
                          !each.companions.weighs_mean;
    return fmt::format(
        "print({}{})", maps,
        has_more ? code_.one_line({own->arguments[0].end, own->arguments.back().end}) : "");
  }

  /// The sums of a histogram go before it.
  void declare_printing(const Sent& each, Printer printer, const Use* own, Statements& out) const {
    mark::Aggregation mark = each.mark;
    if (!each.companions.sums.empty()) {
      mark::Aggregation sums = mark;
      sums.printer = Printer::kCopy;
      sums.form = Form::kSums;
      out.insert(out.end(), {cue(sums), print_call(each, each.companions.sums, own)});
    }
    mark.printer = printer;
    out.push_back(cue(mark));
  }

  void print(const Sent& each, Printer printer, const Use* own, Statements& out) const {
    declare_printing(each, printer, own, out);
    const Companions& more = each.companions;
    out.push_back(print_call(
        each, more.count.empty() ? '@' + each.of->name : more.count + ", " + more.total, own));
  }

  [[nodiscard]] const Sent* find_sent(const Use& use) const {
    const auto found =
        std::ranges::find_if(sent_, [&](const Sent& each) { return each.of->name == use.map; });
    return found != sent_.end() ? &*found : nullptr;
  }

  /// Whether this printing has nothing new, or may have running totals in another unit than before.
  [[nodiscard]] bool is_for_readers(const Sent& each, const Use& print) const {
    const auto divisor = [&](const Use& use) { return code_.bare(divisor_of(script_, use)); };
    const auto changes_unit = [&](const Use* use) {
      if (use->kind == Use::Kind::kPrint) return divisor(*use) != divisor(print);
      return use->kind == Use::Kind::kNormalize &&
             (use->clause->when == When::kEnd || use->arguments.size() == 1);
    };
    return each.of->is_repeat(print) || (each.mark.meaning.is_running && !print.is_running() &&
                                         std::ranges::any_of(each.of->uses, changes_unit));
  }

  /// `call` has a use for each aggregation that one call prints.
  void cue_print(std::span<const Use* const> call, const Statement& statement, bool ends_tick) {
    const Use& first = *call.front();
    Statements before;
    Statements after;
    if (const Sent* each = find_sent(first); each != nullptr && first.is_by_value) {
      if (!is_for_readers(*each, first)) print(*each, Printer::kScript, &first, before);
      before.push_back(ends_tick ? cue(mark::Tick{}) : cue(mark::Data{}));
      const std::size_t at = first.loop.value_or(statement.extent.begin);
      return result_.edits.insert_statements(at, fmt::format("{}; ", fmt::join(before, "; ")));
    }
    const Sent* only = call.size() == 1 ? find_sent(first) : nullptr;
    if (only != nullptr && !is_for_readers(*only, first) &&
        (!is_d_ || (first.arguments.size() == 1 && only->companions.count.empty()))) {
      declare_printing(*only, Printer::kScript, &first, before);
    } else {
      // The script's own form stays, for the rules that describe it.
      mark::Text text;
      for (const Use* use : call) {
        const Sent* each = find_sent(*use);
        if (each == nullptr) continue;
        if (is_d_) text.values.push_back(each->mark.meaning);
        text.keys = std::ssize(each->of->keys);
        if (!is_for_readers(*each, *use)) print(*each, Printer::kCopy, use, after);
      }
      before.push_back(cue(text));
    }
    after.push_back(ends_tick ? cue(mark::Tick{}) : cue(mark::Data{}));
    result_.edits.surround(statement, before, after);
  }

  void cue_prints() {
    std::vector<const Use*> prints;
    for (const Use& use : script_.uses) {
      if (use.kind == Use::Kind::kPrint && !result_.has_timer) prints.push_back(&use);
    }
    for (auto first = prints.begin(); first != prints.end();) {
      const Use& print = **first;
      const auto in_same_macro = [&](const Use* each) {
        return each->macro_call && print.macro_call &&
               each->macro_call->extent == print.macro_call->extent;
      };
      const auto end = is_d_
                           ? std::find_if(first, prints.end(),
                                          [&](const Use* each) { return each->call != print.call; })
                           : first + 1;
      // bpftrace has a timer for each clause.
      const bool has_next = end != prints.end() && (*end)->goes_with(print) &&
                            (is_d_ || (*end)->clause == print.clause);
      // A macro may serve several maps, so the cues go round its call if they can.
      const bool is_round_macro =
          print.macro_call && std::ranges::count_if(prints, in_same_macro) == 1;
      cue_print({first, end}, is_round_macro ? *print.macro_call : print.statement, !has_next);
      first = end;
    }
  }

  void cue_text(const Action& call) {
    if (result_.has_timer && call.clause->when == When::kEnd) return;
    const bool is_of_lines = !is_d_ && script_.function_of(call) == "printf" &&
                             !call.arguments.empty() && code_[call.arguments[0].begin] == '"' &&
                             !contains(code_.bare(call.call), "stack");
    if (!is_of_lines) {
      return result_.edits.surround(call.statement, {cue(mark::Text{})}, {cue(mark::Data{})});
    }
    const auto [begin, end] = call.arguments[0];
    result_.edits.insert(begin + 1, settings_.token);
    for (std::size_t at = begin; (at = code_.text().find('\\', at)) < end - 3; at += 2) {
      if (code_.text()[at + 1] == 'n') result_.edits.insert(at + 2, settings_.token);
    }
  }

  /// Our last printing comes after the script's END, which must neither spoil nor repeat it.
  void silence_end() {
    const auto remove = [&](const Action& each) {
      result_.edits.replace(each.call, is_d_ ? "0" : R"(printf(""))");
    };
    for (const Use& use : script_.uses) {
      const bool is_at_end = use.clause->when == When::kEnd && use.kind > Use::Kind::kPrint &&
                             find_sent(use) != nullptr;
      if (use.kind == Use::Kind::kPrint || is_at_end) remove(use);
    }
    for (const Action& each : script_.outputs) {
      if (each.clause->when == When::kEnd && script_.function_of(each) != "system") remove(each);
    }
  }

  /// An aggregation of D exists only if the constant condition of one of its updates holds.
  [[nodiscard]] std::string joined(const Sent& each, const Statements& statements) const {
    Statements conditions;
    for (const Use* use : each.of->uses_of(Use::Kind::kAggregate)) {
      conditions.push_back(use->statement.condition);
    }
    const bool is_certain = !is_d_ || conditions.empty() || std::ranges::count(conditions, "") > 0;
    const std::string condition =
        is_certain ? "" : fmt::format("{}", fmt::join(conditions, " || "));
    std::string text;
    for (const std::string& statement : statements) {
      text += fmt::format("  {}\n", result_.edits.guarded(condition, statement));
    }
    return text;
  }

  [[nodiscard]] std::string each_tick() const {
    std::string text;
    for (const Sent& each : sent_) {
      Statements statements;
      print(each, Printer::kRunner, nullptr, statements);
      for (const std::string& map : each.companions.with('@' + each.of->name)) {
        if (each.is_cleared_by_us) {
          statements.push_back(fmt::format("{}({})", is_d_ ? "trunc" : "clear", map));
        }
      }
      text += joined(each, statements);
    }
    return text + fmt::format("  {};\n", cue(mark::Tick{}));
  }

  /// In place of the tracer's own dump, which says nothing of what it prints.
  [[nodiscard]] std::string at_exit() const {
    std::string text;
    for (const Sent& each : sent_) {
      const Aggregation& of = *each.of;
      const auto prints = of.uses_of(Use::Kind::kPrint);
      Statements statements;
      if (result_.has_timer || prints.empty()) {
        print(each, Printer::kRunner, nullptr, statements);
      } else if (!is_d_ && !of.is_cleared_at_end() &&
                 std::ranges::all_of(prints, &Use::is_running) &&
                 (each.mark.meaning.is_running || of.between == Aggregation::Between::kCleared)) {
        print(each, Printer::kLast, prints.front(), statements);
      }
      text += joined(each, statements);
    }
    return text + fmt::format("  {};\n", cue(cue::kExit));
  }

  void add_clauses() {
    std::string& clauses = result_.clauses = "\n";
    if (result_.has_timer) {
      const bool is_whole = settings_.every.count() % 1000 == 0;
      clauses += fmt::format(
          fmt::runtime(is_d_ ? "tick-{0}{1}\n{{\n{2}}}\n" : "interval:{1}:{0}\n{{\n{2}}}\n"),
          settings_.every.count() / (is_whole ? 1000 : 1), is_whole ? "s" : "ms", each_tick());
    }
    const Clause* own = nullptr;
    for (const Clause& each : script_.clauses) {
      if (!is_d_ && each.has_end()) {
        own = &each;
      }
    }
    // Older releases of bpftrace allow only one END.
    std::string last = at_exit();
    if (own != nullptr && own->probes.size() == 1 && own->predicate.empty()) {
      std::ranges::replace(last, '\n', ' ');
      for (const Action& exit : script_.exits) {
        if (exit.clause != own || exit.macro_call || !exit.statement.condition.empty()) continue;
        result_.edits.insert_statements(exit.statement.extent.begin, last);
        if (exit.conditions.empty()) return;
      }
      const Code body(result_.edits.applied_to(own->body));
      const Extent statements = body.trimmed({0, body.text().size()});
      const char final = statements.empty() ? ';' : body[statements.end - 1];
      return result_.edits.insert(own->body.end, (final == ';' || final == '}' ? "" : ";") + last);
    }
    if (own != nullptr) last = move_end(*own) + last;
    clauses += fmt::format("END\n{{\n{}}}\n", last);
  }

  /// Takes END from among the probes of a clause, and returns what it did as a statement.
  std::string move_end(const Clause& clause) {
    std::string body = fmt::format(
        "  if ({}) {{{}}}\n", clause.predicate.empty() ? "1" : code_.one_line(clause.predicate),
        result_.edits.applied_to(clause.body));
    const auto end = std::ranges::find(clause.probes, When::kEnd, &Clause::Probe::when);
    const Extent gone = clause.probes.size() == 1 ? Extent{end->extent.begin, clause.body.end + 1}
                        : end == clause.probes.begin()
                            ? Extent{end->extent.begin, end[1].extent.begin}
                            : Extent{end[-1].extent.end, end->extent.end};
    result_.edits.replace(gone, "");
    return body;
  }

  const Script& script_;
  const Code& code_;
  const AdditionSettings& settings_;
  bool is_d_;
  std::vector<Aggregation> all_;
  std::vector<Sent> sent_;
  Additions result_;
};

}  // namespace

Additions additions_to(const Script& script, const AdditionSettings& settings) {
  return Adder(script, settings).take();
}

}  // namespace fifomux::run
