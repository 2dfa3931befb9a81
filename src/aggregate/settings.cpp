#include "aggregate/settings.hpp"

#include "metric/name.hpp"

namespace fifomux {

Arithmetic WindowSettings::arithmetic(std::string_view aggregation,
                                      std::string_view value_name) const {
  Arithmetic result;
  for (const ArithmeticRule& rule : rules) {
    if (rule.glob && !glob_matches(*rule.glob, aggregation) &&
        (value_name.empty() || !glob_matches(*rule.glob, value_name))) {
      continue;
    }
    result = {rule.cumulative.value_or(result.cumulative), rule.drop.value_or(result.drop),
              rule.statistics.value_or(result.statistics), rule.scale.value_or(result.scale),
              rule.top.value_or(result.top)};
  }
  return result;
}

}  // namespace fifomux
