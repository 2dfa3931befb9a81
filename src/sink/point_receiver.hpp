#pragma once

#include <cstddef>
#include <span>

#include "metric/point.hpp"

namespace fifomux {

/// Takes windows one at a time, in these steps, each in as many calls as the window's size needs.
class PointReceiver {
 public:
  virtual ~PointReceiver() = default;

  /// Names all its series before any point, so that twins are known: series that have one name in
  /// this sink. Returns how many of them it has dealt with.
  virtual std::size_t introduce(const ClosedWindow& /*window*/, std::span<const SeriesId> series) {
    return series.size();
  }
  /// Whether all its points are to be shown to survey() before any is sent.
  [[nodiscard]] virtual bool needs_survey(const ClosedWindow& /*window*/) const { return false; }
  virtual void survey(const ClosedWindow& /*window*/, std::span<const Point> /*points*/) {}
  virtual void send(const ClosedWindow& window, std::span<const Point> points) = 0;
  virtual void end_window() = 0;
  virtual void forget(const ClosedWindow& window, std::span<const SeriesId> series) = 0;
};

}  // namespace fifomux
