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

  /// A step that is being ridden out, as it was when the system's clock `showed` that time.
  struct Ride {
    void persist(auto& archive) { archive(showed, boot, step, ridden); }

    WallTime showed;
    WallTime boot;  // by that clock; it changes at another step, and at a reboot
    Duration step{};
    Duration ridden{};
  };

  /// It goes on with a predecessor's `ride`, unless that is over.
  explicit WallClock(Moment shown, std::optional<Ride> ride = {}) : last_(shown) {
    if (!ride || std::chrono::abs(boot_of(shown) - ride->boot) >= kLeastStep) return;
    const Duration ridden = ride->ridden + (shown.wall - ride->showed);
    if (ridden >= kLongestRide) return;
    last_.wall = now_.wall -= step_ = ride->step;
    stepped_since_ = shown.steady - ridden;
  }

  /// Takes what the system's clocks show. Returns the step, if it now follows one.
  std::optional<Duration> set(Moment shown) {
    now_ = {last_.wall + std::chrono::floor<Duration>(shown.steady - last_.steady), shown.steady};
    step_ = shown.wall - now_.wall;
    const bool is_stepped = std::chrono::abs(step_) >= kLeastStep;
    stepped_since_ = stepped_since_.value_or(shown.steady);
    if (is_stepped && shown.steady - *stepped_since_ < kLongestRide) return std::nullopt;
    stepped_since_.reset();
    last_ = now_ = shown;
    return is_stepped ? std::optional(step_) : std::nullopt;
  }

  [[nodiscard]] std::optional<Ride> ride() const {
    if (!stepped_since_) return std::nullopt;
    return Ride{now_.wall + step_, boot_of(now_) + step_, step_,
                std::chrono::floor<Duration>(now_.steady - *stepped_since_)};
  }
  [[nodiscard]] Moment now() const { return now_; }

 private:
  /// Slewing moves the two clocks apart far more slowly than this.
  static constexpr std::chrono::seconds kLeastStep{1};

  static WallTime boot_of(Moment time) {
    return time.wall - std::chrono::floor<Duration>(time.steady.time_since_epoch());
  }

  Moment last_;  // when the system's wall clock was last believed
  Moment now_ = last_;
  Duration step_{};
  std::optional<Instant> stepped_since_;
};

}  // namespace fifomux
