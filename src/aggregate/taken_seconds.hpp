#pragma once

#include <algorithm>
#include <chrono>

#include "metric/units.hpp"

namespace fifomux {

/// The timestamps that earlier windows may have had, which a later one would overwrite. The last
/// can lie in the future.
class TakenSeconds {
 public:
  /// A time from well before they were taken means that the clock was set back, and is free.
  [[nodiscard]] bool has(Timestamp time) const {
    constexpr std::chrono::seconds kSmallStep{10};
    return time <= last_ && time >= since_ - kSmallStep;
  }
  [[nodiscard]] Timestamp first_free(Timestamp time) const {
    return has(time) ? last_ + std::chrono::seconds(1) : time;
  }
  [[nodiscard]] Timestamp last() const { return last_; }

  void take(Timestamp time, Timestamp now) {
    if (!has(time)) last_ = time;
    since_ = std::min(time, now);
  }

  void persist(auto& archive) { archive(since_, last_); }

 private:
  Timestamp since_{std::chrono::seconds(-1)};
  Timestamp last_{std::chrono::seconds(-1)};
};

}  // namespace fifomux
