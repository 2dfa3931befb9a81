#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "metric/histogram.hpp"
#include "metric/point.hpp"
#include "sink/totals/native.hpp"

namespace fifomux {

/// Where a bucket ends.
struct Bound {
  std::int64_t high;  // as the tracer counts
  double value;       // scaled
  std::string text;

  bool operator==(const Bound&) const = default;
};
/// In rising order, and all finite.
using BoundList = std::vector<Bound>;

/// Calls `take(bound, count)` with how many values lie at or below each bound.
template <typename Take>
void for_each_total(const Histogram& histogram, std::span<const Bound> bounds, Take take) {
  auto bucket = histogram.buckets().begin();
  Int128 total = 0;
  for (const Bound& bound : bounds) {
    for (; bucket != histogram.buckets().end() && bucket->high <= bound.high; ++bucket) {
      total += bucket->count;
    }
    take(bound, total);
  }
}

/// Calls `take(count)` with how many lie up to each bound from the one before, and then the rest.
template <typename Take>
void for_each_count(const Histogram& histogram, std::span<const Bound> bounds, Take take) {
  Int128 below = 0;
  for_each_total(histogram, bounds, [&](const Bound& /*bound*/, Int128 total) {
    take(total - std::exchange(below, total));
  });
  take(histogram.count() - below);
}

/// The upper bounds that all series of one histogram show.
///
/// A query adds up the buckets that have one bound, so a series that lacks a bound is missing from
/// that sum, and the quantile is false. A tracer prints only the buckets that it has used. So
/// unless a rule lists the bounds, the scale is inferred from those buckets, and extended in a way
/// that every host will agree on.
class SharedBounds {
 public:
  static constexpr std::size_t kMostBuckets = 8192;

  explicit SharedBounds(const Quantity& quantity);

  /// Notes its buckets. Returns false if that would make too many.
  bool learn(const Histogram& histogram);
  /// Returns the same object for as long as the bounds do not change.
  const std::shared_ptr<const BoundList>& list();
  /// Whether the histograms can do without the bounds, in the native form.
  [[nodiscard]] bool can_be_native() const {
    return !is_of_samples_ && !is_given_ && native_.fits();
  }
  [[nodiscard]] const NativeScale& native() const { return native_; }

 private:
  [[nodiscard]] std::vector<Int128> scale() const;
  [[nodiscard]] bool splits_bucket(std::int64_t bound) const;
  [[nodiscard]] std::vector<std::int64_t> highs() const;

  double factor_;
  bool is_of_samples_;  // a histogram of samples always gets 1, 2, 5, 10 and so on
  bool is_given_;       // by a rule
  NativeScale native_{factor_};
  std::map<std::int64_t, std::int64_t> lows_;  // of the buckets seen, by their highs
  std::shared_ptr<const BoundList> list_;
  bool is_out_of_date_ = true;
};

}  // namespace fifomux
