#pragma once

#include <chrono>
#include <optional>

#include "base/units.hpp"

namespace fifomux {

/// The wall clock, without its brief excursions. A clock that is stepped is often stepped back at
/// once, and points that were stamped meanwhile would overwrite others or be refused. So the time
/// goes on by the steady clock, and follows a step only once it has lasted.
class WallClock {
 public:
  static constexpr std::chrono::minutes kLongestRide{1};

  explicit WallClock(Moment shown) : last_(shown) {}

  /// Takes what the system's clocks show. Returns the step, if it now follows one.
  std::optional<Duration> set(Moment shown) {
    // Slewing moves the two clocks apart far more slowly than this.
    constexpr std::chrono::seconds kLeastStep{1};
    now_ = {last_.wall + std::chrono::floor<Duration>(shown.steady - last_.steady), shown.steady};
    const Duration step = shown.wall - now_.wall;
    const bool is_stepped = std::chrono::abs(step) >= kLeastStep;
    if (is_stepped && !stepped_since_) stepped_since_ = shown.steady;
    if (is_stepped && shown.steady - stepped_since_.value_or(shown.steady) < kLongestRide)
      return std::nullopt;
    stepped_since_.reset();
    last_ = now_ = shown;
    return is_stepped ? std::optional(step) : std::nullopt;
  }

  [[nodiscard]] Moment now() const { return now_; }

 private:
  Moment last_;  // when the system's wall clock was last believed
  Moment now_ = last_;
  std::optional<Instant> stepped_since_;
};

}  // namespace fifomux
