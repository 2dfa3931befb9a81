#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/number.hpp"
#include "metric/point.hpp"
#include "base/units.hpp"

namespace fifomux {

/// Which of `count` values, from 1, is the least that `percent` of them do not exceed.
std::uint64_t nearest_rank(double percent, std::uint64_t count);

/// The values that a series had in the blocks of one window, in bounded memory.
class Samples {
 public:
  /// Percentiles are exact up to this many blocks, and within 1% beyond.
  static constexpr std::size_t kMostKept = 512;

  enum class Need : std::uint8_t {
    kNone,
    kCount,
    kSummary,     // count, least, greatest and last
    kEveryValue,  // for percentiles and kept() as well
    kMaxValue = kEveryValue,
  };

  /// What becomes of two values of one block.
  enum class Merge : std::uint8_t { kSum, kMean, kLeast, kGreatest };

  struct Sample {
    void persist(auto& archive) { archive(block, value); }

    std::uint32_t block;
    double value;
  };

  // With `= default`, GCC clears the whole object by `rep stos`, which is slow to start.
  Samples() noexcept {}

  /// Values with the same `block` add up to one sample.
  template <typename Value>
  void add(std::uint32_t block, const Value& value, Need need) {
    if (is_open_ && block_ == block) {
      last_ += Number(value);
      return;
    }
    if (is_open_) finish();
    last_ = Number(value);
    block_ = block;
    need_ = need;
    is_open_ = true;
  }
  /// Like add(), but values of one block are merged as `how` says. The caller has added `value` to
  /// the window's sum, so unless it is its block's first, this returns how much to take off again.
  std::optional<Number> merge(std::uint32_t block, const Number& value, double weight, Merge how,
                              Need need);
  /// Call after the last add(), and before reading any result.
  void finish();

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// There must be a sample. The sum, the mean and the rate come from the window instead.
  [[nodiscard, gnu::always_inline]] Number statistic(Statistic statistic) const {
    using Kind = Statistic::Kind;
    switch (statistic.kind) {
      case Kind::kMin: return min_;
      case Kind::kMax: return max_;
      case Kind::kLast: return last_;
      case Kind::kCount: return Number(count_);
      default: return Number::real(percentile(statistic.percent));
    }
  }
  /// Every block's value; nothing if there were too many.
  [[nodiscard]] std::optional<std::span<const Sample>> kept() const;
  [[nodiscard]] Bytes memory() const;
  void persist(auto& archive) {
    archive(min_, max_, last_, count_, weight_, block_, is_open_, need_, kept_, sketch_);
  }

 private:
  using Sketch = std::map<int, std::uint64_t>;  // counts by the logarithm of the value

  void keep(Sample sample);
  [[nodiscard]] double percentile(double percent) const;

  Number min_;
  Number max_;
  Number last_;
  std::uint64_t count_ = 0;
  double weight_ = 0;        // of last_, if it is a mean
  std::uint32_t block_ = 0;  // of last_
  bool is_open_ = false;     // that block may still get rows, and is not counted yet
  Need need_ = Need::kNone;
  std::vector<Sample> kept_;
  std::unique_ptr<Sketch> sketch_;  // in place of kept_, once that is full
};

}  // namespace fifomux
