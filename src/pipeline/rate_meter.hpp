#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "base/units.hpp"

namespace fifomux {

/// How fast a count has grown over the last five to ten seconds.
class RateMeter {
 public:
  explicit RateMeter(Instant now) : older_{now}, newer_{now} {}

  /// Call before the count grows.
  void observe(std::uint64_t count, Instant now) {
    if (now - newer_.time >= kSpan) older_ = std::exchange(newer_, {now, count});
  }

  [[nodiscard]] double per_second(std::uint64_t count, Instant now) const {
    const Reading& since = now - newer_.time >= kSpan ? newer_ : older_;
    const std::chrono::duration<double> elapsed = now - since.time;
    return static_cast<double>(count - since.count) / std::max(elapsed.count(), 1.0);
  }

 private:
  static constexpr std::chrono::seconds kSpan{5};

  struct Reading {
    Instant time;
    std::uint64_t count = 0;
  };

  Reading older_;
  Reading newer_;
};

}  // namespace fifomux
