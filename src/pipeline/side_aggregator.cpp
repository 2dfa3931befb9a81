#include "pipeline/preview.hpp"

#include <algorithm>

namespace fifomux {
namespace {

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

}  // namespace

Preview::Preview(const WindowSettings& real, const Origin& origin, PipelineOutput& output)
    : output_(output), settings_(preview_settings(real)), aggregator_(settings_, origin, *this) {
  aggregator_.joined_midway();
}

}  // namespace fifomux
