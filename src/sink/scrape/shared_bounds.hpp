#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "metric/histogram.hpp"

namespace fifomux {

/// The upper bounds that all series of one histogram show.
///
/// A query adds up the buckets that have one bound, so a series that lacks a bound is missing from
/// that sum, and the quantile is false. A tracer prints only the buckets that it has used. So the
/// scale is told from those, and then continued in a way that every host will agree on.
class SharedBounds {
 public:
  /// The buckets of samples have a scale of their own.
  explicit SharedBounds(bool is_of_samples) : is_of_samples_(is_of_samples) {}

  /// Returns false if there are too many.
  bool learn(const Histogram& histogram);
  /// In rising order, and all finite.
  std::span<const std::int64_t> bounds();

 private:
  [[nodiscard]] std::vector<Int128> scale() const;
  [[nodiscard]] bool splits_bucket(std::int64_t bound) const;

  bool is_of_samples_;
  std::map<std::int64_t, std::int64_t> lows_;  // of the buckets seen, by their highs
  std::vector<std::int64_t> bounds_;           // empty after a change
};

}  // namespace fifomux
