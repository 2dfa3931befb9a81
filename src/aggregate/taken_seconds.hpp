#pragma once

#include <algorithm>
#include <chrono>

#include "base/units.hpp"

namespace fifomux {

/// A clock that goes back further than this has been set, and its times are free again.
inline constexpr std::chrono::seconds kSmallClockStep{10};

/// A run of timestamps that earlier windows may have had, which a later one would overwrite. The
/// last can lie in the future.
class TakenSeconds {
 public:
  [[nodiscard]] bool has(Timestamp time) const {
    return time <= last_ && time >= since_ - kSmallClockStep;
  }
  [[nodiscard]] Timestamp first_free(Timestamp time) const {
    return has(time) ? last_ + std::chrono::seconds(1) : time;
  }
  [[nodiscard]] Timestamp last() const { return last_; }
  /// The full length of the last window that was cut short; zero if there was none, or it is not
  /// known.
  [[nodiscard]] std::chrono::seconds window_length() const { return window_length_; }
  /// Without the seconds that lead up to the last.
  [[nodiscard]] TakenSeconds only_last() const {
    TakenSeconds some;
    some.take(last_, last_);
    return some;
  }

  void take(Timestamp time, Timestamp now) {
    if (!has(time)) last_ = time;
    since_ = std::min(time, now);
  }
  void set_window_length(std::chrono::seconds length) { window_length_ = length; }

  void persist(auto& archive) { archive(since_, last_, window_length_); }

 private:
  Timestamp since_{std::chrono::seconds(-1)};
  Timestamp last_{std::chrono::seconds(-1)};
  std::chrono::seconds window_length_{};
};

}  // namespace fifomux
