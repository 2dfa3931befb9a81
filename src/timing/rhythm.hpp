#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "metric/tick.hpp"

namespace fifomux {

/// How fast an input's blocks usually come, and so when those of a backlog were printed.
class Rhythm {
 public:
  /// Bytes have come after a `gap`, when `blocks` had been read.
  void note_read(PrintedTime now, PrintedTime::duration gap, std::uint64_t blocks);

  /// Whether such a gap is too long to be the script's own.
  [[nodiscard]] bool is_unusual(PrintedTime::duration gap) const;
  /// Whether the loop's own pacing could put two of its ticks in one read.
  [[nodiscard]] bool is_fast() const { return usual_gap_ < std::chrono::milliseconds(200); }

  /// What came in one read.
  struct BacklogSize {
    std::size_t ticks;
    std::size_t blocks;
  };
  /// Ticks have waited through a `gap`. If they fit the pace, it is kept: learnt afresh from a late
  /// read, it would be too fast.
  void note_backlog(BacklogSize backlog, PrintedTime::duration gap);
  /// When the ticks of a backlog were printed. They are numbered from 1.
  struct Times {
    [[nodiscard]] PrintedTime of(std::size_t tick) const {
      return start + step * static_cast<std::int64_t>(tick);
    }

    PrintedTime start;
    PrintedTime::duration step;
    Duration uncertainty;  // see Tick
  };
  /// Spreads the ticks evenly after `last_tick`, with the last of them at `now`.
  static Times evenly(BacklogSize backlog, PrintedTime last_tick, PrintedTime now);
  /// Times by the usual pace. Nothing unless there is reason to think that the ticks had waited.
  [[nodiscard]] std::optional<Times> estimate(BacklogSize backlog, PrintedTime last_tick,
                                              std::optional<PrintedTime> unread_since,
                                              PrintedTime now) const;

  void persist(auto& archive) {
    archive(older_, newer_, reads_, usual_gap_, per_read_, per_block_);
  }

 private:
  struct Reading {
    void persist(auto& archive) { archive(time, reads, blocks); }

    PrintedTime time;
    std::int64_t reads;
    std::uint64_t blocks;
  };

  // The pace is the mean since the older of these, which takes out the jitter of single reads.
  std::optional<Reading> older_;
  std::optional<Reading> newer_;
  std::int64_t reads_ = 0;
  PrintedTime::duration usual_gap_{};
  // Zero until they are known.
  PrintedTime::duration per_read_{};
  PrintedTime::duration per_block_{};
};

}  // namespace fifomux
