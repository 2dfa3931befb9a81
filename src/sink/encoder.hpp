#pragma once

#include "metric/units.hpp"
#include "sink/point_receiver.hpp"

namespace fifomux {

/// Makes records of points. One that keeps running totals also makes some between windows.
class Encoder : public PointReceiver {
 public:
  /// Whether what a receiver can do without would wait behind points, and might push them out.
  enum class Backlog : bool { kNone, kSome };

  /// Takes a short step of what time calls for, and returns when the next is due.
  virtual Instant advance(Backlog /*backlog*/) { return Instant::max(); }
  /// From now on, or no longer, advance() tells the receiver that every series has ended.
  virtual void set_ending(bool /*is_ending*/) {}
  [[nodiscard]] virtual bool has_series_to_end() const { return false; }
};

}  // namespace fifomux
