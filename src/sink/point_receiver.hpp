#pragma once

#include <cstddef>
#include <span>

#include "metric/point.hpp"

namespace fifomux {

/// Takes windows one at a time, through these methods in their order. A large window needs several
/// calls of each.
class PointReceiver {
 public:
  virtual ~PointReceiver() = default;

  /// Gets all the window's series before any point, so that it can find twins: series that have the
  /// same name in this sink. Returns how many of `series` it has dealt with.
  virtual std::size_t introduce(const ClosedWindow& /*window*/, std::span<const SeriesId> series) {
    return series.size();
  }
  /// Whether all the points are to be shown to survey() before any is sent.
  [[nodiscard]] virtual bool needs_survey(const ClosedWindow& /*window*/) const { return false; }
  virtual void survey(const ClosedWindow& /*window*/, std::span<const Point> /*points*/) {}
  virtual void send(const ClosedWindow& window, std::span<const Point> points) = 0;
  virtual void end_window() = 0;
  virtual void forget(const ClosedWindow& window, std::span<const SeriesId> series) = 0;
};

}  // namespace fifomux
