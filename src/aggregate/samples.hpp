#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "metric/number.hpp"
#include "metric/statistic.hpp"

namespace fifomux {

/// The values that a series had in the blocks of one window, in bounded memory.
class Samples {
 public:
  /// Percentiles are exact up to this many blocks, and within 1% beyond.
  static constexpr std::size_t kMostKept = 512;

  struct Sample {
    std::uint32_t block;
    double value;
  };

  /// Values with the same `block` add up. With `keep`, percentiles and kept() work.
  void add(std::uint32_t block, const Number& value, bool keep);
  /// Call after the last add() and before the rest.
  void finish();
  void clear();

  /// For all but the sum and the rate, which need no samples.
  [[nodiscard]] std::optional<Number> statistic(Statistic statistic, const Number& sum);
  /// Every block's value; nothing if there were too many.
  [[nodiscard]] std::optional<std::span<const Sample>> kept() const;

 private:
  void sketch(double value);
  [[nodiscard]] double percentile(double percent);

  std::optional<Sample> open_;  // the block that may still get rows; its value is in last_
  bool keep_ = false;
  std::uint64_t count_ = 0;
  Number min_;
  Number max_;
  Number last_;
  std::vector<Sample> kept_;
  std::map<int, std::uint64_t> sketch_;  // counts by the logarithm of the value
};

}  // namespace fifomux
