#pragma once

#include <chrono>
#include <cstdint>

#include "base/units.hpp"
#include "metric/blocks.hpp"

namespace fifomux {

/// A time in the life of one input. It measures how long apart blocks were printed, and goes on
/// across a restart, a reboot and a step of the wall clock.
struct InputLife {
  using duration = std::chrono::nanoseconds;  // NOLINT(readability-identifier-naming)
};
using PrintedTime = std::chrono::time_point<InputLife>;

/// What comes closer together than this came at one go, and may have waited somewhere.
inline constexpr PrintedTime::duration kBurstGap = std::chrono::milliseconds(20);

/// One round of a script's printing, and the time that it has reached.
struct Tick {
  [[nodiscard]] Timestamp second() const { return std::chrono::floor<std::chrono::seconds>(wall); }
  void persist(auto& archive) {
    archive(number, time, wall, uncertainty, last_block, is_tracers_time);
  }

  std::uint64_t number = 0;  // 0 before the first
  PrintedTime time;
  WallTime wall;
  /// If the time is an estimate, no span that is shorter than this may be measured from it.
  Duration uncertainty{};
  PrintedTime last_block;  // when its latest entries came
  /// The tracer printed the time, which stands still until it prints another.
  bool is_tracers_time = false;

  // By the daemon's own clock.
  Instant now;
  WallTime wall_now;
  Instant arrived;     // the same for all the blocks that came at one go
  Duration silence{};  // since the last bytes
};

/// Takes blocks, which are of the Tick that their input's clock shows.
class TickReceiver : public BlockReceiver {
 public:
  /// The time has changed.
  virtual void advance() = 0;
  /// The tick has had all its blocks.
  virtual void complete_tick() = 0;
  /// Ticks have been lost, or the time between two is not known.
  virtual void miss_ticks() = 0;
};

}  // namespace fifomux
