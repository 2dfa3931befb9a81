#include "daemon/tap.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "os/log.hpp"

namespace fifomux {
namespace {

WindowSettings preview_settings(const WindowSettings& real) {
  constexpr std::size_t kMostSeries = 5000;
  constexpr std::size_t kMostShown = 200;
  return {.max_series = std::min(real.max_series, kMostSeries),
          .max_keys = kMostSeries,
          .key_tags = real.key_tags,
          .arithmetic = [arithmetic = real.arithmetic](std::string_view aggregation,
                                                       std::string_view value_name) {
            Arithmetic plain = arithmetic(aggregation, value_name);
            plain.statistics.clear();
            plain.top = kMostShown;
            return plain;
          }};
}

}  // namespace

std::string explanation(const Line& line, std::string_view meaning) {
  constexpr std::size_t kWidth = 72;
  constexpr std::size_t kLongest = 200;
  const std::string text = log::printable(trim_right(line.text).substr(0, kLongest));
  return fmt::format("{:<5}|{:<{}} <- {}", line.number == 0 ? "" : std::to_string(line.number),
                     text, kWidth, meaning);
}

Preview::Preview(const WindowSettings& settings, const Origin& origin,
                 const std::vector<Tap*>& taps)
    : taps_(taps), aggregator_(preview_settings(settings), origin, *this) {
  aggregator_.joined_midway();
}

void Preview::send(const Batch& batch) {
  for (Tap* tap : taps_) tap->previewed(batch);
}

}  // namespace fifomux
