#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace fifomux {

/// Counts one kind of loss, and says when it is time to log it again: at once, then after a
/// minute, and then ever more rarely, down to once an hour.
class Tally {
 public:
  /// Returns whether to log.
  bool add(std::uint64_t count, Instant now) {
    total_ += count;
    if (count == 0 || (logged_ != 0 && now < next_)) return false;
    logged_ = total_;
    next_ = now + gap_;
    gap_ = std::min<std::chrono::minutes>(gap_ * 2, std::chrono::hours(1));
    return true;
  }
  [[nodiscard]] std::uint64_t total() const { return total_; }
  void mark_logged() { logged_ = total_; }
  /// Some of the total has not been logged.
  [[nodiscard]] bool behind() const { return logged_ != total_; }

 private:
  std::uint64_t total_ = 0;
  std::uint64_t logged_ = 0;
  Instant next_;
  std::chrono::minutes gap_{1};
};

/// Why something was lost, in words.
struct Reason {
  std::string_view name;  // in metrics and JSON
  std::string_view why;   // with the remedy
};

struct ReasonCount {
  std::string_view reason;
  std::uint64_t count;
};

/// A tally for each value of an enum that has a kMaxValue and a reason_for().
template <typename Kind>
class Tallies {
 public:
  static constexpr std::size_t kSize = static_cast<std::size_t>(Kind::kMaxValue) + 1;

  Tally& operator[](Kind kind) { return each_[static_cast<std::size_t>(kind)]; }
  const Tally& operator[](Kind kind) const { return each_[static_cast<std::size_t>(kind)]; }

  /// Calls `visit(kind, tally)` for each that is not zero.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::size_t index = 0; index < kSize; ++index) {
      if (each_[index].total() > 0) visit(static_cast<Kind>(index), each_[index]);
    }
  }

  [[nodiscard]] std::vector<ReasonCount> counts() const {
    std::vector<ReasonCount> all;
    for_each([&](Kind kind, const Tally& tally) {
      all.push_back({reason_for(kind).name, tally.total()});
    });
    return all;
  }

 private:
  std::array<Tally, kSize> each_;
};

}  // namespace fifomux
