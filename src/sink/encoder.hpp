#pragma once

#include <cstddef>
#include <span>

#include "base/units.hpp"
#include "metric/point.hpp"
#include "sink/plan.hpp"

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

/// Makes records of points. One that keeps running totals also makes some between windows.
class Encoder : public PointReceiver {
 public:
  /// Whether the queue is behind. If so, optional records are left out, as they could displace
  /// points.
  enum class Backlog : bool { kNone, kSome };

  virtual void configure(const TotalsSettings& /*settings*/) {}
  /// Does a little of the work that is due between windows. Returns when to call it again.
  virtual Instant advance(Backlog /*backlog*/) { return Instant::max(); }
  /// While this is set, advance() tells the receiver that every series has ended.
  virtual void set_ending(bool /*is_ending*/) {}
  [[nodiscard]] virtual bool has_series_to_end() const { return false; }
};

}  // namespace fifomux
