#pragma once

#include <optional>

#include "metric/tick.hpp"

namespace fifomux {

/// When one aggregation's blocks came, and so over how long a window's sums were counted.
///
/// Blocks that come in a burst were printed earlier, at times that we do not know. A rate that was
/// measured from there to the next block would be a spike.
class Arrivals {
 public:
  /// See Tick for `uncertainty`.
  void note_block(PrintedTime time, Duration uncertainty);
  /// The last block lies partly in the next window, so that neither has a span.
  void split_block();
  /// Blocks have been lost, so no span may reach across them.
  void miss_blocks() {
    window_.reset();
    split_block();
  }
  /// Returns the time between the last blocks of this window and the one before, if that is known.
  std::optional<PrintedTime::duration> close_window();

  [[nodiscard]] PrintedTime last_block() const { return block_ ? block_->time : PrintedTime(); }
  /// The time between the last two blocks, or zero.
  [[nodiscard]] PrintedTime::duration last_gap() const { return gap_; }
  /// The usual time between windows. A silence now and then does not lengthen it much.
  [[nodiscard]] std::optional<Duration> period() const { return period_; }
  void persist(auto& archive) { archive(block_, window_, burst_, period_, gap_); }

 private:
  struct Arrival {
    void persist(auto& archive) { archive(time, uncertainty); }

    PrintedTime time;
    PrintedTime::duration uncertainty;
  };

  std::optional<Arrival> block_;
  std::optional<Arrival> window_;  // the last block of the previous window
  /// The time of the first block of the current burst, and the uncertainty that its later ones get.
  Arrival burst_{};
  std::optional<Duration> period_;
  PrintedTime::duration gap_{};
};

}  // namespace fifomux
