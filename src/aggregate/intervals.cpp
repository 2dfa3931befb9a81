#include "aggregate/intervals.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {

void Intervals::open(Time time) {
  const Duration interval = context_.settings.interval;
  if (end_ || interval == Duration::zero()) return;
  WallTime end((context_.now.wall.time_since_epoch() / interval + 1) * interval);
  // A row that was held back until its block settled must not reopen a window that has gone.
  while (is_taken(end, time)) end += interval;
  end_ = end;
}

/// Whether a window with this end has been sent. If the end lies far before the last, the clock has
/// been set back, and it is free again.
bool Intervals::is_taken(WallTime end, Time time) const {
  const bool is_own = last_end_ && end <= *last_end_ && *last_end_ - end <= kSmallClockStep;
  return (is_own && time == Time::kOwn) ||
         context_.inherited.has(std::chrono::floor<std::chrono::seconds>(end));
}

std::optional<WallTime> Intervals::deadline(bool is_in_block) const {
  constexpr Duration kLongestBlock = std::chrono::seconds(2);
  if (!end_ || !is_in_block) return end_;
  const WindowSettings& settings = context_.settings;
  return *end_ + std::max(settings.settle, std::min(kLongestBlock, settings.interval / 2));
}

std::optional<Timestamp> Intervals::close_if_due(Time time, bool is_in_block) {
  if (!end_) return std::nullopt;
  const WallTime now = context_.now.wall;
  const WallTime end = *end_;
  const Duration slack = time == Time::kOwn ? 2 * Duration(kSmallClockStep) : Duration::zero();
  const bool clock_went_back = now < end - context_.settings.interval - slack &&
                               !context_.inherited.has(context_.this_second());
  if (now < deadline(is_in_block) && !clock_went_back) return std::nullopt;
  last_end_ = std::exchange(end_, std::nullopt);
  return std::chrono::floor<std::chrono::seconds>(end);
}

}  // namespace fifomux
