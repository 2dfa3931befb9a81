#include "run/script/sent.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/number.hpp"
#include "base/words.hpp"
#include "run/script/formats.hpp"
#include "run/script/units.hpp"

namespace fifomux::run {
namespace {

/// The number after the `=` or the bracket that follows `at`.
std::optional<std::int64_t> number_after(const Code& code, std::size_t at) {
  const std::size_t digit = code.bare().find_first_of("0123456789;}", at);
  return digit == kNowhere ? std::nullopt : parse_int64(code.bare(code.name_at(digit)));
}

class Selector {
 public:
  Selector(const Script& script, const std::vector<Aggregation>& all,
           const AdditionSettings& settings, Additions& result)
      : script_(script),
        code_(script.code),
        all_(all),
        settings_(settings),
        is_d_(script.language == Language::kD),
        result_(result) {}

  std::vector<Sent> take() && {
    const auto reports = [&](const Clause& each) {
      return each.when == When::kTimer && reports_values(script_, each);
    };
    result_.prints_by_itself =
        std::ranges::any_of(
            all_, [](const Aggregation& each) { return each.has_running(Use::Kind::kPrint); }) ||
        std::ranges::any_of(script_.clauses, reports);
    is_periodic_ = settings_.every != Duration::zero() && !result_.prints_by_itself;
    for (const Aggregation& each : all_) choose(each);
    if (settings_.every != Duration::zero() && (!is_periodic_ || sent_.empty())) {
      note("the script {}, so --every leaves it to its own pace",
           is_periodic_ ? "has no aggregation to print" : "already prints as it runs");
    }
    result_.has_timer = is_periodic_ = is_periodic_ && !sent_.empty();
    for (Sent& each : sent_) declare(each);
    return std::move(sent_);
  }

 private:
  template <typename... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    result_.notes.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  /// A map that is only ever assigned, and not a time.
  [[nodiscard]] bool is_never_used(const Aggregation& each) const {
    return std::ranges::all_of(each.uses, [&](const Use* use) {
      return use->kind == Use::Kind::kAssign && script_.function_of(*use) != "nsecs";
    });
  }

  /// Such a map, in a script that has nothing else to show.
  [[nodiscard]] bool is_only_for_dump(const Aggregation& each) const {
    return is_never_used(each) && std::ranges::none_of(all_, &Aggregation::counts) &&
           std::ranges::none_of(script_.outputs, &Action::is_running) && !result_.prints_by_itself;
  }

  void choose(const Aggregation& each) {
    const auto is_reported = [&](const Use* use) { return reports_values(script_, *use->clause); };
    if ((!is_periodic_ && each.has(Use::Kind::kPrint)) || is_only_for_dump(each)) {
      return sent_.push_back({&each});
    }
    if (!each.counts) {
      if (is_never_used(each)) {
        note("not sent, as the script assigns it and never prints it: @{}", each.name);
      }
      return;
    }
    if (!is_periodic_ &&
        (each.is_cleared_at_end() || std::ranges::any_of(each.uses, is_reported))) {
      return;
    }
    if (each.is_reset) {
      if (is_periodic_) note("not printed, as the script resets it while it runs: @{}", each.name);
    } else if (!result_.prints_by_itself) {
      sent_.push_back({&each});
    } else if (!each.has(Use::Kind::kRead)) {
      note("not sent, as the script prints others but not this: @{}", each.name);
    }
  }

  /// From `let @name = hash(N)`, or else from the `config` block.
  void read_declarations(Sent& each, bool& evicts) const {
    each.mark.most_keys = settings_.most_keys;
    for (const Extent declaration : script_.declarations) {
      const std::string text = lower_case(code_.bare(declaration));
      const std::size_t key = std::min(text.find("max_map_keys"), text.find("map_keys_max"));
      const std::size_t at = declaration.begin + text.find('@');
      if (text.starts_with("let") && contains(text, "@") &&
          code_.bare(code_.name_at(at + 1)) == each.of->name) {
        each.mark.most_keys = number_after(code_, code_.find("(", declaration)).value_or(0);
        evicts = contains(text.substr(std::min(text.find('='), text.size())), "lru");
        return;
      }
      if (key != kNowhere) {
        each.mark.most_keys = number_after(code_, declaration.begin + key).value_or(0);
      }
    }
  }

  void declare(Sent& each) {
    using Kind = mark::Meaning::Kind;
    const Aggregation& of = *each.of;
    each.companions = add_companions(script_, of, settings_.sums, is_periodic_, result_.edits);
    each.mark = {.name = of.name,
                 .names_itself = !is_d_,
                 .keys = of.keys,
                 .form = each.companions.count.empty() ? mark::Aggregation::Form::kPlain
                                                       : mark::Aggregation::Form::kCountAndTotal,
                 .is_alone = is_d_ && !is_periodic_ && sent_.size() == 1,
                 .divisor = each.companions.divisor,
                 .unit = std::string(unit_of(script_, of))};
    bool evicts = false;
    if (!is_d_) read_declarations(each, evicts);
    const bool adds_up = of.kind == Kind::kSum || each.companions.weighs_mean;
    // Clearing loses what is counted between the print and the clear, so what adds up is left to
    // run, unless its keys can change or vanish.
    each.is_cleared_by_us = is_periodic_ && !of.has(Use::Kind::kRead) && of.kind != Kind::kLevel &&
                            (!adds_up || settings_.clears || of.has_symbols || evicts);
    const bool is_in_doubt =
        of.between == Aggregation::Between::kInDoubt ||
        (evicts && of.between == Aggregation::Between::kKept && !each.is_cleared_by_us);
    const bool is_kept = is_periodic_ ? !each.is_cleared_by_us
                                      : of.has_running(Use::Kind::kPrint) &&
                                            of.between != Aggregation::Between::kCleared;
    each.mark.meaning = {of.kind, adds_up && is_kept && !is_in_doubt};
    each.mark.is_trimmed =
        of.between == Aggregation::Between::kTrimmed && !each.companions.weighs_mean;
    if (is_in_doubt && adds_up) {
      note(
          "@{} is neither plainly cleared after each printing nor plainly kept, so its values are "
          "summed as they are printed; if they are running totals, give it the rule \"cumulative: "
          "true\"",
          of.name);
    }
    if (of.function == "avg" && of.kind == Kind::kMean && !each.companions.weighs_mean) {
      note("the events of @{} cannot be counted, so a window sends the mean of its printings",
           of.name);
    }
    if (settings_.sums && of.is_histogram() && each.companions.sums.empty()) {
      note("the values of @{} cannot be summed, so it has no _sum", of.name);
    }
  }

  const Script& script_;
  const Code& code_;
  const std::vector<Aggregation>& all_;
  const AdditionSettings& settings_;
  bool is_d_;
  Additions& result_;
  bool is_periodic_ = false;
  std::vector<Sent> sent_;
};

}  // namespace

std::vector<Sent> select_sent(const Script& script, const std::vector<Aggregation>& all,
                              const AdditionSettings& settings, Additions& additions) {
  return Selector(script, all, settings, additions).take();
}

}  // namespace fifomux::run
