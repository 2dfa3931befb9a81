#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/number.hpp"

namespace fifomux {

/// How many values lay from `low` to `high`, both included.
struct Bucket {
  static constexpr std::int64_t kNoLow = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t kNoHigh = std::numeric_limits<std::int64_t>::max();

  std::int64_t low = kNoLow;
  std::int64_t high = kNoHigh;
  Int128 count = 0;

  /// The value that lies `share` (0 to 1) of the way through; if open-ended, the finite bound.
  [[nodiscard]] double value_at(double share) const;
  bool operator==(const Bucket&) const = default;
  void persist(auto& archive) { archive(low, high, count); }
};

/// The greatest whole number that, times `scale`, does not pass `bound`.
std::int64_t highest_within(double bound, double scale);

/// Buckets in rising order, whichever tracer drew them.
class Histogram {
 public:
  void add(const Bucket& bucket) {
    if (buckets_.empty() || buckets_.back().high < bucket.high) {
      buckets_.push_back(bucket);
    } else {
      insert(bucket);
    }
  }
  void add(const Histogram& other);
  void clear() {
    buckets_.clear();
    sum_.reset();
  }
  void set_sum(const Number& sum) { sum_ = std::make_shared<const Number>(sum); }
  void reserve(std::size_t buckets) { buckets_.reserve(buckets); }

  [[nodiscard]] std::span<const Bucket> buckets() const { return buckets_; }
  [[nodiscard]] Int128 count() const;
  /// The sum of all the values, or null. Tracers print none, unless fifomux-run asks them to.
  [[nodiscard]] const Number* sum() const { return sum_.get(); }
  [[nodiscard]] bool has_negative_count() const;

  /// Nothing if the histogram is empty or has a negative count.
  [[nodiscard]] std::optional<double> percentile(double percent) const;

  /// What was added since `earlier`; nothing if any bucket fell.
  [[nodiscard]] std::optional<Histogram> growth_since(const Histogram& earlier) const;

  void persist(auto& archive) {
    archive(buckets_);
    if (archive.is_of_release_2()) return;
    if (const auto sum = archive.pass(sum_ ? std::optional(*sum_) : std::nullopt)) set_sum(*sum);
  }

 private:
  void insert(const Bucket& bucket);

  std::vector<Bucket> buckets_;
  std::shared_ptr<const Number> sum_;
};

}  // namespace fifomux
