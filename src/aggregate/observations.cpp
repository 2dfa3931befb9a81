#include "aggregate/observations.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "aggregate/samples.hpp"

namespace fifomux {
namespace {

// A decade has a bin for each of 101 to 1000, times a power of ten.
constexpr int kBinsPerDecade = 900;
constexpr int kDecades = 40;
constexpr int kZeroBin = kDecades * kBinsPerDecade + 1;
// The bottom of each decade, from 1e-18.
constexpr auto kBottoms = [] {
  std::array<double, kDecades> bottoms{};
  long double power = 1e-18L;
  for (double& bottom : bottoms) bottom = static_cast<double>(std::exchange(power, power * 10));
  return bottoms;
}();

/// How many bins lie between zero and `size`, which is above it.
int bins_up_to(double size) {
  // 1233 / 4096 is the logarithm of 2, so this is the decade or the one after it.
  const int estimate = ((std::ilogb(size) + 1) * 1233 >> 12) + 18;
  auto decade = static_cast<std::size_t>(std::clamp(estimate, 0, kDecades - 1));
  if (decade > 0 && size <= kBottoms[decade]) --decade;
  // 0.07 over 0.0001 comes out a hair above 700.
  constexpr double kAlmostOne = 1 - 1e-9;
  const double digits = std::clamp(size / kBottoms[decade] * 100 + kAlmostOne, 101.0, 1000.0);
  return static_cast<int>(decade) * kBinsPerDecade + static_cast<int>(digits) - 100;
}

int bin_for(double value) {
  if (value == 0) return kZeroBin;
  return value > 0 ? kZeroBin + bins_up_to(value) : kZeroBin - bins_up_to(-value);
}

double value_of(int bin) {
  if (bin == kZeroBin) return 0;
  const int index = std::abs(bin - kZeroBin) - 1;
  const double bottom = kBottoms[static_cast<std::size_t>(index / kBinsPerDecade)];
  return std::copysign((index % kBinsPerDecade + 101) * bottom / 100, bin - kZeroBin);
}

Bucket bucket_for(double value) {
  if (value <= 0) return {Bucket::kNoLow, 0};
  constexpr double kAlmostOne = 1 - 1e-9;
  const double units = value / Observations::kBoundUnit * kAlmostOne;
  std::int64_t below = 0;
  for (std::int64_t power = 1;; power *= 10) {
    for (const std::int64_t high : {power, 2 * power, 5 * power}) {
      if (units <= static_cast<double>(high)) return {below + 1, high};
      below = high;
    }
    if (power > Bucket::kNoHigh / 50) return {below + 1, Bucket::kNoHigh};
  }
}

}  // namespace

void Observations::count_in_bin(int bin, std::uint64_t count) {
  std::unique_ptr<Page>& page = pages_[bin / kBinsPerPage];
  if (!page) page = std::make_unique<Page>();
  (*page)[static_cast<std::size_t>(bin % kBinsPerPage)] += count;
}

void Observations::stop_keeping() {
  for (const double value : std::exchange(kept_, {})) count_in_bin(bin_for(value), 1);
}

template <typename Visit>
void Observations::for_each_bin(Visit visit) const {
  for (const auto& [number, page] : pages_) {
    for (int bin = number * kBinsPerPage; const std::uint64_t count : *page) {
      if (count > 0) visit(bin, count);
      ++bin;
    }
  }
}

void Observations::add(double value) {
  min_ = count_ == 0 ? value : std::min(min_, value);
  max_ = count_ == 0 ? value : std::max(max_, value);
  last_ = value;
  if (++count_ <= kMostKept) return kept_.push_back(value);
  if (!kept_.empty()) stop_keeping();
  count_in_bin(bin_for(value), 1);
}

void Observations::add(const Observations& other) {
  for (const double value : other.kept_) add(value);
  if (other.pages_.empty()) return;
  stop_keeping();
  other.for_each_bin([this](int bin, std::uint64_t count) { count_in_bin(bin, count); });
  min_ = count_ == 0 ? other.min_ : std::min(min_, other.min_);
  max_ = count_ == 0 ? other.max_ : std::max(max_, other.max_);
  last_ = other.last_;
  count_ += other.count_;
}

double Observations::percentile(double percent) const {
  const std::uint64_t rank = nearest_rank(percent, count_);
  if (pages_.empty()) {
    std::array<double, kMostKept> values;
    auto* const end = std::ranges::copy(kept_, values.begin()).out;
    std::nth_element(values.begin(), values.begin() + (rank - 1), end);
    return values[rank - 1];
  }
  int found = 0;
  std::uint64_t below = 0;
  for_each_bin([&](int bin, std::uint64_t count) {
    if (std::exchange(below, below + count) < rank) found = bin;
  });
  return std::clamp(value_of(found), min_, max_);
}

Histogram Observations::histogram() const {
  Histogram histogram;
  const auto count_at = [&](double value, std::uint64_t count) {
    Bucket bucket = bucket_for(value);
    bucket.count = count;
    histogram.add(bucket);
  };
  for (const double value : kept_) count_at(value, 1);
  for_each_bin([&](int bin, std::uint64_t count) { count_at(value_of(bin), count); });
  return histogram;
}

Bytes Observations::memory() const {
  return sizeof *this + kept_.capacity() * sizeof(double) + pages_.size() * sizeof(Page);
}

}  // namespace fifomux
