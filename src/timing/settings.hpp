#pragma once

#include <chrono>
#include <cstdint>

#include "base/units.hpp"

namespace fifomux {

enum class Clock : std::uint8_t { kNow, kInput, kMaxValue = kInput };

/// What becomes of a window that would get the same second as an earlier one. Many receivers would
/// keep only one of the two.
enum class SameSecond : std::uint8_t {
  kShare,  // it keeps that second; for when there is no network sink
  kMerge,  // it waits for the next second, and takes in the blocks that come until then
  kShift,  // it goes at once with the next free second, unless the pace cannot be kept
  kMaxValue = kShift,
};

/// A clock that goes back further than this has been set, and its times are free again.
inline constexpr std::chrono::seconds kSmallClockStep{10};

/// When an input's windows end, and by which clock.
struct Timing {
  std::uint32_t chunks = 1;
  Duration interval{};  // if not zero, it closes the windows instead
  Duration settle{};
  SameSecond same_second = SameSecond::kShare;
  Clock clock = Clock::kNow;
  /// False for a file, whose blocks arrive at a speed that means nothing.
  bool live = true;

  [[nodiscard]] bool has_intervals() const { return interval != Duration::zero(); }

  bool operator==(const Timing&) const = default;
};

}  // namespace fifomux
