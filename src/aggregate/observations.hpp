#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "metric/histogram.hpp"
#include "base/units.hpp"

namespace fifomux {

/// What the events of one series measured in one window, such as their latencies.
///
/// The first few thousand are kept as they are. Beyond that each is rounded up to three digits and
/// counted, so a percentile is at most 1% high, and the buckets of histogram() are exact.
class Observations {
 public:
  /// The unit of the bounds of histogram().
  static constexpr double kBoundUnit = 1e-6;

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
  [[nodiscard]] Bytes memory() const;

  void persist(auto& archive) { archive(count_, min_, max_, last_, kept_, pages_, first_page_); }

 private:
  // This many values take as much room as the bins of a few decades would.
  static constexpr std::size_t kMostKept = 4096;
  static constexpr int kBinsPerPage = 100;
  using Page = std::array<std::uint64_t, kBinsPerPage>;

  void count_in_bin(int bin, std::uint64_t count);
  void stop_keeping();
  /// Calls `visit(bin, count)` in rising order.
  template <typename Visit>
  void for_each_bin(Visit visit) const;

  std::uint64_t count_ = 0;
  double min_ = 0;
  double max_ = 0;
  double last_ = 0;
  mutable std::vector<double> kept_;
  std::vector<std::unique_ptr<Page>> pages_;  // once there are too many to keep
  int first_page_ = 0;
};

}  // namespace fifomux
