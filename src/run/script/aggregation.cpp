#include "run/script/aggregation.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>

#include "base/words.hpp"

namespace fifomux::run {
namespace {

using Between = Aggregation::Between;
using MeaningKind = mark::Meaning::Kind;
using enum Use::Kind;

template <typename Test>
bool any_name(const Code& code, Extent part, Test test) {
  for (std::size_t at = part.begin; at < part.end; ++at) {
    const Extent name = code.name_at(at);
    if (!name.empty() && test(code.bare(name))) return true;
    at = name.end;
  }
  return false;
}

bool is_symbolic(std::string_view name) {
  return is_any_of(name, {"ustack", "jstack", "dw_ustack", "usym", "ufunc", "umod", "uaddr"});
}

/// Adds the name of a key, or "" if it has none; or one for each field of a tuple or a record.
void add_key_names(const Code& code, Extent key, std::vector<std::string>& names) {
  const Extent word = code.name_at(key.begin);
  const std::size_t bracket = code.next_token(word.end);
  const Extent inner = code[bracket] == '(' ? code.inside(bracket) : Extent{};
  const std::vector<Extent> items = code.list(inner);
  const Extent rest = code.trimmed({std::min(inner.end + 1, key.end), key.end});
  const std::string_view function = code.bare(word);
  if (word.empty() && !items.empty() && rest.empty()) {
    for (const Extent item : items) add_key_names(code, item, names);
  } else if (word.empty() && !items.empty() &&
             (is_letter(code[rest.begin]) || code[rest.begin] == '$' || code[rest.begin] == '(')) {
    add_key_names(code, rest, names);  // after a cast
  } else if (!items.empty() && rest.empty() &&
             is_any_of(function, {"str", "stringof", "copyinstr", "basename", "cleanpath", "path",
                                  "ntop", "inet_ntoa"})) {
    add_key_names(code, function == "ntop" ? items.back() : items.front(), names);
  } else if (is_symbolic(function) ||
             is_any_of(function, {"stack", "kstack", "ksym", "sym", "func", "mod"}) ||
             (code[bracket] == '=' && code[bracket + 1] != '=')) {
    names.emplace_back(function);
  } else {
    // A variable, a map's entry or a chain of members, and no other operator.
    std::string text(code.bare(key));
    for (std::size_t at = 0; (at = text.find("->", at)) != kNowhere;) text.replace(at, 2, "..");
    const Code chain(text);
    const std::size_t end = text.starts_with('@') ? chain.name_at(1).end : text.size();
    const Extent last = chain.name_at(text.find_last_of(".$@", end - 1) + 1);
    const bool has_name = chain.find("+-*/%&|^<>?!~", {0, text.size()}) == text.size() &&
                          last.end == end && !is_digit(chain[last.begin]);
    names.emplace_back(has_name ? chain.bare(last) : "");
  }
}

/// The names that all its updates agree on.
std::vector<std::string> key_names(const Aggregation& aggregation) {
  std::optional<std::vector<std::string>> agreed;
  for (const Use* use : aggregation.uses) {
    if (use->kind > kAssignZero) continue;
    std::vector<std::string> names;
    for (const std::string& key : use->keys) add_key_names(Code(key), {0, key.size()}, names);
    if (!agreed) agreed = names;
    for (std::size_t at = 0; at < agreed->size(); ++at) {
      if (at >= names.size() || names[at] != (*agreed)[at]) (*agreed)[at].clear();
    }
  }
  return agreed.value_or(std::vector<std::string>());
}

bool has_symbols(const Script& script, const Use& use) {
  const auto is_of_process = [](const Clause::Probe& probe) { return probe.name.starts_with('u'); };
  const bool func_is_symbol = script.language == Language::kBpftrace &&
                              std::ranges::any_of(use.clause->probes, is_of_process);
  return std::ranges::any_of(use.keys, [&](const std::string& text) {
    const Code key(text);
    // A variable may hold one.
    const bool has_variable = text.find_first_of("$@") != kNowhere || contains(text, "->");
    return any_name(key, {0, text.size()},
                    [&](std::string_view name) {
                      return is_symbolic(name) || (func_is_symbol && name == "func");
                    }) ||
           (has_variable && any_name(script.code, {0, script.code.bare().size()}, is_symbolic));
  });
}

/// Whether it has only numbers, arguments and D's inline constants.
bool is_constant(const Script& script, Extent part) {
  return !any_name(script.code, part, [&](std::string_view name) {
    return !is_digit(name[0]) && !script.constants.has(name);
  });
}

/// As in sum(-1) and sum(is_free ? -size : size).
bool subtracts(const Script& script, const Use& use) {
  if (use.kind != kAggregate || script.function_of(use) != "sum" || use.arguments.empty()) {
    return use.kind == kSubtract;
  }
  for (Extent rest = use.arguments[0]; !rest.empty();
       rest.begin = script.code.find("?:", rest) + 1) {
    if (script.code[script.code.next_token(rest.begin)] == '-') return true;
  }
  return false;
}

bool clears(const Aggregation& aggregation, const Use& use) {
  return use.kind == kClear || (use.kind == kAssignZero && aggregation.counts);
}

/// Whether its printings may be in different units.
bool changes_scale(const Script& script, const Aggregation& aggregation) {
  std::optional<std::string_view> first;
  return std::ranges::any_of(aggregation.uses, [&](const Use* use) {
    const std::string_view divisor = script.code.bare(divisor_of(script, *use));
    if (use->kind == kPrint && !first) first = divisor;
    return use->is_running() && first &&
           (use->kind == kPrint ? divisor != first : use->kind == kNormalize && !divisor.empty());
  });
}

Between between_printings(const Script& script, const Aggregation& aggregation, bool is_level) {
  const auto any_running = [&](auto test) {
    return std::ranges::any_of(aggregation.uses,
                               [&](const Use* use) { return use->is_running() && test(*use); });
  };
  const auto is_clear = [&](const Use& use) { return clears(aggregation, use); };
  const auto is_uncleared_print = [&](const Use& print) {
    return print.kind == kPrint && !aggregation.is_repeat(print) &&
           !any_running([&](const Use& use) { return is_clear(use) && use.goes_with(print); });
  };
  const auto is_unseen_trim = [&](const Use& trim) {
    return trim.kind == kTrim && !any_running([&](const Use& use) {
             return use.kind == kPrint && &use > &trim && use.goes_with(trim);
           });
  };
  if (!aggregation.has_running(kPrint)) return Between::kKept;
  if (any_running(is_clear)) {
    const bool is_assigned = !aggregation.counts || aggregation.has_running(kAssign);
    return is_assigned || any_running(is_uncleared_print) ? Between::kInDoubt : Between::kCleared;
  }
  if (is_level) return Between::kKept;
  if (!aggregation.counts || aggregation.has_running(kDelete) || any_running(is_unseen_trim) ||
      changes_scale(script, aggregation)) {
    return Between::kInDoubt;
  }
  return aggregation.has_running(kTrim) ? Between::kTrimmed : Between::kKept;
}

void work_out(const Script& script, Aggregation& each) {
  const auto any_use = [&](auto test) {
    return std::ranges::any_of(each.uses, [&](const Use* use) { return test(*use); });
  };
  for (const Use* use : each.uses_of(kAggregate)) each.function = script.function_of(*use);
  each.keys = key_names(each);
  each.counts = each.has(kAggregate) || each.has(kAdd) || each.has(kSubtract);
  each.has_symbols = any_use([&](const Use& use) { return has_symbols(script, use); });
  each.is_reset = std::ranges::any_of(std::array{kAssign, kAssignZero, kClear, kTrim, kDelete},
                                      [&](Use::Kind kind) { return each.has_running(kind); });
  const bool is_extreme = each.function == "min" || each.function == "max";
  const bool is_level = any_use([&](const Use& use) {
    const bool assigns = use.kind == kAssign || use.kind == kAssignZero;
    return subtracts(script, use) || (assigns && (use.is_running() || !each.counts)) ||
           (use.is_running() && !is_constant(script, divisor_of(script, use)));
  });
  each.between = between_printings(script, each, is_level || is_extreme);
  if (is_extreme) {
    each.kind = each.function == "min" ? MeaningKind::kMin : MeaningKind::kMax;
  } else if (is_level && each.between == Between::kKept) {
    each.kind = MeaningKind::kLevel;
  } else if (each.function == "avg" || each.function == "stddev") {
    each.kind = MeaningKind::kMean;
  }
}

}  // namespace

Extent divisor_of(const Script& script, const Use& use) {
  const std::size_t position = use.kind == kNormalize ? 1 : 2;
  const bool has_one = use.kind == kNormalize || script.function_of(use) == "print";
  return has_one && position < use.arguments.size() ? use.arguments[position] : Extent{};
}

std::vector<Aggregation> Aggregation::all_of(const Script& script) {
  std::vector<Aggregation> all;
  for (const Use& use : script.uses) {
    const auto found = std::ranges::find(all, use.map, &Aggregation::name);
    (found != all.end() ? *found : all.emplace_back(Aggregation{use.map})).uses.push_back(&use);
  }
  for (Aggregation& each : all) work_out(script, each);
  return all;
}

std::vector<const Use*> Aggregation::uses_of(Use::Kind wanted) const {
  std::vector<const Use*> found;
  std::ranges::copy_if(uses, std::back_inserter(found),
                       [=](const Use* use) { return use->kind == wanted; });
  return found;
}

bool Aggregation::has_running(Use::Kind wanted) const {
  return std::ranges::any_of(uses_of(wanted), &Use::is_running);
}

bool Aggregation::is_cleared_at_end() const {
  return std::ranges::any_of(uses_of(kClear),
                             [](const Use* use) { return use->clause->has_end(); });
}

bool Aggregation::is_repeat(const Use& print) const {
  bool is_shown = false;
  for (const Use* use : uses) {
    if (use == &print) break;
    if (use->kind == kPrint && use->goes_with(print)) is_shown = true;
    if (clears(*this, *use) && use->goes_with(print)) is_shown = false;
  }
  return is_shown;
}

}  // namespace fifomux::run
