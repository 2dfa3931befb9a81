#include "metric/histogram.hpp"

#include <algorithm>
#include <cmath>

namespace fifomux {

std::int64_t highest_within(double bound, double scale) {
  // 0.003 over 0.001 may come out a hair below 3.
  constexpr double kRounding = 1e-14;
  constexpr double kLargest = 0x1p62;
  const double quotient = std::clamp(bound / scale, -kLargest, kLargest);
  return static_cast<std::int64_t>(std::floor(quotient + std::abs(quotient) * kRounding));
}

double Bucket::value_at(double share) const {
  if (low == kNoLow) return static_cast<double>(high);
  if (high == kNoHigh) return static_cast<double>(low);
  return static_cast<double>(low) + share * static_cast<double>(Int128{high} - low);
}

void Histogram::insert(const Bucket& bucket) {
  const auto place = std::ranges::lower_bound(buckets_, bucket.high, {}, &Bucket::high);
  if (place->high != bucket.high) {
    buckets_.insert(place, bucket);
    return;
  }
  // The bounds of an empty bucket may be a guess, so they must not widen a counted one.
  if (place->count == 0) {
    place->low = bucket.low;
  } else if (bucket.count != 0) {
    place->low = std::min(place->low, bucket.low);
  }
  place->count += bucket.count;
}

void Histogram::add(const Histogram& other) {
  if (other.sum_) set_sum(Number(sum_ ? *sum_ : Number()) += *other.sum_);
  buckets_.reserve(other.buckets_.size());
  // Successive printings mostly share their buckets, which spares the search.
  auto mine = buckets_.begin();
  auto theirs = other.buckets_.begin();
  for (; mine != buckets_.end() && theirs != other.buckets_.end() && mine->high == theirs->high &&
         mine->low == theirs->low;
       ++mine, ++theirs) {
    mine->count += theirs->count;
  }
  for (; theirs != other.buckets_.end(); ++theirs) add(*theirs);
}

Int128 Histogram::count() const {
  Int128 total = 0;
  for (const Bucket& bucket : buckets_) total += bucket.count;
  return total;
}

bool Histogram::has_negative_count() const {
  return std::ranges::any_of(buckets_, [](const Bucket& bucket) { return bucket.count < 0; });
}

std::optional<double> Histogram::percentile(double percent) const {
  const Int128 total = count();
  if (total == 0 || has_negative_count()) return std::nullopt;
  // In hundredths, so that a whole percentage is exact and its result shows no rounding.
  const double rank = static_cast<double>(total) * percent;
  Int128 below = 0;
  for (const Bucket& bucket : buckets_) {
    if (bucket.count == 0) continue;
    const Int128 through = below + bucket.count;
    if (static_cast<double>(through) * 100 >= rank || through == total) {
      const double share =
          (rank - static_cast<double>(below) * 100) / (static_cast<double>(bucket.count) * 100);
      return bucket.value_at(std::min(share, 1.0));
    }
    below = through;
  }
  return std::nullopt;
}

std::optional<Histogram> Histogram::growth_since(const Histogram& earlier) const {
  Histogram growth = *this;
  for (const Bucket& bucket : earlier.buckets_) {
    if (bucket.count != 0) growth.add({bucket.low, bucket.high, -bucket.count});
  }
  if (growth.has_negative_count()) return std::nullopt;
  if (sum_ && earlier.sum_) growth.set_sum(Number(*sum_) -= *earlier.sum_);
  return growth;
}

}  // namespace fifomux
