#include "run/script/units.hpp"

#include <algorithm>
#include <optional>

#include "base/words.hpp"
#include "metric/unit.hpp"

namespace fifomux::run {
namespace {

/// Variables can be assigned in a circle.
constexpr int kMostSteps = 4;

/// A time or a duration that is divided by `divisor`.
std::string_view divided(const Script& script, std::string_view unit, Extent divisor) {
  const auto known = read_unit(unit);
  const auto by = script.constants.value_of(script.code, divisor);
  return known && by ? name_of_time(known->factor * static_cast<double>(*by)) : "";
}

std::string_view unit_of_time(const Script& script, Extent expression, int steps);

/// That of all that is assigned to it, other than the 0 that frees it.
std::string_view unit_of_variable(const Script& script, std::string_view name, int steps) {
  const Code& code = script.code;
  std::optional<std::string_view> agreed;
  for (std::size_t at = 0; (at = code.bare().find(name, at)) != kNowhere; at += name.size()) {
    std::size_t sign = code.next_token(at + name.size());
    if (code[sign] == '[') sign = code.next_token(code.inside(sign).end + 1);
    if (at > 0 && is_identifier_char(code[at - 1])) continue;
    const std::string_view signs = code.bare().substr(sign, 3);
    if (is_any_of(signs, {">>=", "<<="}) ||
        is_any_of(signs.substr(0, 2), {"*=", "/=", "%=", "&=", "|=", "^="})) {
      return "";
    }
    if (code[sign] != '=' || code[sign + 1] == '=') continue;
    const Extent value = code.trimmed({sign + 1, code.find(";}", {sign, code.bare().size()})});
    if (code.bare(value) == "0") continue;
    std::string_view unit = unit_of_time(script, value, steps);
    if (agreed.value_or(unit) != unit) return "";
    agreed = unit;
  }
  return agreed.value_or("");
}

/// Of a clock, and of what is made of one by subtracting and by dividing by thousands.
std::string_view unit_of_time(const Script& script, Extent expression, int steps) {
  const Code& code = script.code;
  expression = code.trimmed(expression);
  if (expression.empty() || steps == kMostSteps) return "";
  std::size_t minus = expression.begin;
  while ((minus = code.find("-", {minus, expression.end})) < expression.end &&
         code[minus + 1] == '>') {
    ++minus;
  }
  if (minus < expression.end) {
    std::string_view unit = unit_of_time(script, {expression.begin, minus}, steps);
    return unit == unit_of_time(script, {minus + 1, expression.end}, steps) ? unit : "";
  }
  if (const auto sides = sides_of(code, expression, "/")) {
    return divided(script, unit_of_time(script, sides->first, steps), sides->second);
  }
  if (code[expression.begin] == '(' && code.inside(expression.begin).end + 1 == expression.end) {
    return unit_of_time(script, code.inside(expression.begin), steps);
  }
  const std::string_view text = code.bare(expression);
  if (is_any_of(text, {"timestamp", "vtimestamp", "walltimestamp", "nsecs", "elapsed"})) {
    return name_of_time(1);
  }
  const std::size_t subscript = code.find("[", expression);
  const std::string_view name = code.bare({expression.begin, subscript});
  const auto is_of_name = [](char c) { return is_identifier_char(c) || contains("$@", {&c, 1}); };
  const std::string_view last =
      name.substr(name.starts_with("self->") || name.starts_with("this->") ? 6 : 0);
  const bool is_variable =
      !last.empty() && std::ranges::all_of(last, is_of_name) &&
      (subscript == expression.end || code.inside(subscript).end + 1 == expression.end);
  return is_variable ? unit_of_variable(script, name, steps + 1) : "";
}

std::string_view unit_of_update(const Script& script, const Use& use) {
  const Code& code = script.code;
  const std::size_t sign = code.next_token(use.subscript.end);
  const bool is_call = use.kind == Use::Kind::kAggregate;
  if (is_call ? script.function_of(use) == "count" : code[sign] == code[sign + 1]) {
    const auto samples = [](const Clause::Probe& each) {
      return each.name.starts_with("profile") || each.name.starts_with("p:");
    };
    return std::ranges::all_of(use.clause->probes, samples) ? "samples" : "count";
  }
  if (is_call && use.arguments.empty()) return "";
  return unit_of_time(script,
                      is_call ? use.arguments[0] : Extent{sign + 2, use.statement.extent.end}, 0);
}

}  // namespace

std::string_view unit_of(const Script& script, const Aggregation& aggregation) {
  std::optional<std::string_view> agreed;
  std::optional<Extent> divisor;
  for (const Use* use : aggregation.uses) {
    if (const Extent own = divisor_of(script, *use); !own.empty()) {
      // One in END need not apply to what is printed before.
      if (!use->is_running()) return "";
      if (script.code.bare(divisor.value_or(own)) != script.code.bare(own)) return "";
      divisor = own;
    }
    if (use->kind > Use::Kind::kAssign) continue;
    std::string_view unit = use->kind == Use::Kind::kAssign ? "" : unit_of_update(script, *use);
    if (agreed.value_or(unit) != unit) return "";
    agreed = unit;
  }
  std::string_view unit = agreed.value_or("");
  // It is a histogram's counts that are divided, and not its bounds.
  return divisor && !aggregation.is_histogram() ? divided(script, unit, *divisor) : unit;
}

}  // namespace fifomux::run
