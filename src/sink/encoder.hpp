#pragma once

#include "base/units.hpp"
#include "sink/point_receiver.hpp"

namespace fifomux {

/// Makes records of points. One that keeps running totals also makes some between windows.
class Encoder : public PointReceiver {
 public:
  /// Whether the queue is behind. If so, optional records are left out, as they could displace
  /// points.
  enum class Backlog : bool { kNone, kSome };

  /// Does a little of the work that is due between windows. Returns when to call it again.
  virtual Instant advance(Backlog /*backlog*/) { return Instant::max(); }
  /// While this is set, advance() tells the receiver that every series has ended.
  virtual void set_ending(bool /*is_ending*/) {}
  [[nodiscard]] virtual bool has_series_to_end() const { return false; }
};

}  // namespace fifomux
