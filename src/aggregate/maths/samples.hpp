#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/archive.hpp"
#include "metric/point.hpp"

namespace fifomux {

/// Counts values, each rounded up to three digits, so that a percentile is at most 1% high.
class Sketch {
 public:
  void add(double value, std::uint64_t count = 1);
  void add(const Sketch& other);

  [[nodiscard]] bool empty() const { return pages_.empty(); }
  /// The least that `percent` of its `count` values do not exceed.
  [[nodiscard]] double percentile(double percent, std::uint64_t count) const;
  /// Calls `visit(bin, count)` in rising order.
  template <typename Visit>
  void for_each_bin(Visit visit) const;

  void persist(auto& archive) { archive(pages_, first_page_); }

 private:
  static constexpr int kBinsPerPage = 100;
  using Page = std::array<std::uint64_t, kBinsPerPage>;

  void count_in_bin(int bin, std::uint64_t count);

  std::vector<std::unique_ptr<Page>> pages_;
  int first_page_ = 0;
};

/// What the events of one series measured in one window, such as their latencies.
///
/// The first few thousand are kept as they are. Beyond that they go into a sketch, in which the
/// buckets of histogram() are still exact.
class Observations {
 public:
  /// The unit of the bounds of histogram().
  static constexpr double kBoundUnit = 1e-6;

  // This many values take as much room as the bins of a few decades would.
  static constexpr std::size_t kMostKept = 4096;

  void add(double value);
  void add(const Observations& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  // The rest are for observations that are not empty.
  [[nodiscard]] double min() const { return min_; }
  [[nodiscard]] double max() const { return max_; }
  [[nodiscard]] double last() const { return last_; }
  [[nodiscard]] double percentile(double percent) const;
  /// The buckets end at `highs`, or if that is empty, at 1, 2 and 5 times each power of ten.
  [[nodiscard]] Histogram histogram(std::span<const std::int64_t> highs = {}) const;

  void persist(auto& archive) { archive(count_, min_, max_, last_, kept_, sketch_); }

 private:
  void stop_keeping();

  std::uint64_t count_ = 0;
  double min_ = 0;
  double max_ = 0;
  double last_ = 0;
  mutable std::vector<double> kept_;
  Sketch sketch_;  // once there are too many to keep
};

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
  void persist(Archive& archive);

 private:
  friend Release2;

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
