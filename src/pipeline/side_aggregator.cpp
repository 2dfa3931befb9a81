#include "pipeline/side_aggregator.hpp"

#include <algorithm>

namespace fifomux {

WindowSettings preview_settings(const WindowSettings& real) {
  constexpr std::size_t kMostSeries = 5000;
  constexpr std::size_t kMostShown = 200;
  WindowSettings settings{.max_series = std::min(real.max_series, kMostSeries),
                          .max_keys = kMostSeries,
                          .key_tags = real.key_tags,
                          .rules = real.rules};
  settings.rules.push_back({.statistics = std::vector<Statistic>(), .top = kMostShown});
  return settings;
}

}  // namespace fifomux
