#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "metric/units.hpp"

namespace fifomux {

/// How fast an input's blocks usually come, and so when those of a backlog were printed.
class Rhythm {
 public:
  /// Bytes have come after a `gap`, when `blocks` had been read.
  void note_read(Instant now, Instant::duration gap, std::uint64_t blocks);
  /// The same for bytes that had waited, which say nothing of the pace.
  void note_backlog() { older_ = newer_ = std::nullopt; }

  /// Whether such a gap is too long to be the script's own.
  [[nodiscard]] bool is_unusual(Instant::duration gap) const;
  /// Whether the loop's own pacing could put two of its ticks in one read.
  [[nodiscard]] bool is_fast() const { return usual_gap_ < std::chrono::milliseconds(200); }

  /// What is known of the blocks of one read.
  struct Lump {
    std::size_t ticks;
    std::size_t blocks;
    Instant last_tick;  // before it
    std::optional<Instant> unread_since;
    bool is_buffered;
    Instant now;
  };
  struct Times {
    [[nodiscard]] Instant of(std::size_t tick) const {
      return start + step * static_cast<std::int64_t>(tick);
    }

    Instant start;
    Instant::duration step;
    Duration doubt;  // see Arrivals
  };
  /// Nothing unless there is reason to think that they had waited.
  [[nodiscard]] std::optional<Times> estimate(const Lump& lump) const;

  void persist(auto& archive) { archive(older_, newer_, reads_, usual_gap_, per_block_); }

 private:
  struct Reading {
    void persist(auto& archive) { archive(time, blocks); }

    Instant time;
    std::uint64_t blocks;
  };

  // The pace is the mean since the older of these, which takes out the jitter of single reads.
  std::optional<Reading> older_;
  std::optional<Reading> newer_;
  unsigned reads_ = 0;  // since the newer
  Instant::duration usual_gap_{};
  std::optional<Instant::duration> per_block_;
};

/// Watches for the mark of a tool that buffers: bursts of the size of a buffer, and not of a tick.
class BufferingHint {
 public:
  explicit BufferingHint(std::uint64_t blocks = 0) : blocks_(blocks) {}
  static bool is_full_buffer(Bytes size);

  void note_bytes(std::size_t size) { bytes_ += size; }
  /// `blocks` have been read in all.
  void end_burst(bool is_inside_line, std::uint64_t blocks);
  [[nodiscard]] bool is_sure() const { return lumps_ >= kLumpsToBeSure; }

  void persist(auto& archive) { archive(bytes_, blocks_, lumps_); }

 private:
  static constexpr unsigned kLumpsToBeSure = 2;

  Bytes bytes_ = 0;  // of this burst
  std::uint64_t blocks_;
  unsigned lumps_ = 0;  // in a row
};

}  // namespace fifomux
