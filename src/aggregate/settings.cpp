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

bool WindowSettings::has_same_series_as(const WindowSettings& other) const {
  const auto of_series = [](const WindowSettings& all) {
    WindowSettings some{.clock = all.clock,
                        .max_series = all.max_series,
                        .max_keys = all.max_keys,
                        .max_aggregations = all.max_aggregations,
                        .key_tags = all.key_tags,
                        .ratios = all.ratios};
    for (const ArithmeticRule& rule : all.rules) {
      if (rule.cumulative || rule.drop) {
        some.rules.push_back({rule.glob, rule.cumulative, rule.drop});
      }
    }
    return some;
  };
  return of_series(*this) == of_series(other);
}

}  // namespace fifomux
