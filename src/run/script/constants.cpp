#include "run/script/constants.hpp"

#include "base/hash.hpp"
#include "base/number.hpp"

namespace fifomux::run {

std::optional<std::pair<Extent, Extent>> sides_of(const Code& code, Extent expression,
                                                  std::string_view sign) {
  for (Extent rest = expression; (rest.begin = code.find(sign.substr(0, 1), rest)) < rest.end;
       ++rest.begin) {
    if (!code.bare(rest).starts_with(sign)) continue;
    return std::pair(Extent{expression.begin, rest.begin},
                     Extent{rest.begin + sign.size(), rest.end});
  }
  return std::nullopt;
}

void Constants::declare(const Code& code, Extent declaration) {
  const auto sides = sides_of(code, declaration, "=");
  if (!sides || code.bare(code.name_at(declaration.begin)) != "inline") return;
  const std::string_view left = code.bare(code.trimmed(sides->first));
  values_[std::string(left.substr(left.find_last_of(" \t\n*") + 1))] =
      value_of(code, sides->second);
}

std::optional<std::int64_t> Constants::value_of(const Code& code, Extent expression) const {
  expression = code.trimmed(expression);
  if (expression.empty() || code.find("?", expression) < expression.end) return std::nullopt;
  for (const std::string_view sign : {"||", "&&", "==", "!=", ">=", "<=", ">", "<"}) {
    const auto sides = sides_of(code, expression, sign);
    if (!sides) continue;
    const auto left = value_of(code, sides->first);
    const auto right = value_of(code, sides->second);
    if (sign == "||" && (left.value_or(0) != 0 || right.value_or(0) != 0)) return 1;
    if (sign == "&&" && (left == 0 || right == 0)) return 0;
    if (!left || !right) return std::nullopt;
    if (sign == "||" || sign == "&&") return sign == "&&";
    if (left == right) return sign != "!=" && sign.ends_with('=');
    return sign == "!=" || sign[0] == (left > right ? '>' : '<');
  }
  if (code[expression.begin] == '!') {
    const auto value = value_of(code, {expression.begin + 1, expression.end});
    return value ? std::optional<std::int64_t>(value == 0) : std::nullopt;
  }
  if (code[expression.begin] == '(' && code.inside(expression.begin).end + 1 == expression.end) {
    return value_of(code, code.inside(expression.begin));
  }
  // Strings are only ever tested for being equal.
  if (code[expression.begin] == '"') {
    return static_cast<std::int64_t>(stable_hash(code.one_line(expression)));
  }
  const auto found = values_.find(code.bare(expression));
  return found != values_.end() ? found->second : parse_int64(code.bare(expression));
}

}  // namespace fifomux::run
