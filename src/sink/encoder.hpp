#pragma once

#include "metric/units.hpp"
#include "sink/point_receiver.hpp"

namespace fifomux {

/// Makes records of points. One that keeps running totals also makes some between windows.
class Encoder : public PointReceiver {
 public:
  /// Takes a short step of what time calls for, and returns when the next is due.
  virtual Instant advance() { return Instant::max(); }
  /// From now on, or no longer, advance() tells the receiver that every series has ended.
  virtual void set_ending(bool /*is_ending*/) {}
  [[nodiscard]] virtual bool has_series_to_end() const { return false; }
};

}  // namespace fifomux
