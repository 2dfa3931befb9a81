#include "sink/totals/shared_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace fifomux {
namespace {

using Bounds = std::vector<Int128>;

bool is_power_of_two(Int128 value) { return value > 0 && (value & (value - 1)) == 0; }
Int128 width_of(const Bucket& bucket) { return Int128{bucket.high} - bucket.low + 1; }

/// Below zero only as far as `lowest`: a series that lacks those bounds has nothing under them.
Bounds powers_of_two(std::int64_t lowest) {
  Bounds bounds;
  for (Int128 power = 1; power < Bucket::kNoHigh; power *= 2) {
    bounds.push_back(power - 1);
    if (-power >= lowest) bounds.push_back(-power);
  }
  return bounds;
}

/// Calls `take` with each of `digits` times each power of ten below `limit`.
template <typename Take>
void for_round_numbers(std::initializer_list<int> digits, Int128 limit, Take take) {
  for (Int128 power = 1; power < limit; power *= 10) {
    for (const int digit : digits) take(digit * power);
  }
}
constexpr std::initializer_list<int> kEveryDigit{1, 2, 3, 4, 5, 6, 7, 8, 9};

/// For a linear scale, whose end the output does not show. It gives the first 100 steps, or every
/// step up to the next hundred above those in use. Beyond that it gives only round numbers of
/// steps.
Bounds even_steps(const Bucket& first, const Bucket& last) {
  constexpr Int128 kHundred = 100;
  constexpr Int128 kMostSteps = 1000;    // of bpftrace's lhist()
  constexpr Int128 kFarthest = 100'000;  // beyond the most of DTrace's lquantize()
  const Int128 step = width_of(first);
  const Int128 offset = (first.low % step + step) % step;
  const Int128 top = ((last.low - offset) / step / kHundred + 1) * kHundred;
  Bounds bounds;
  const auto add = [&](Int128 steps) { bounds.push_back(offset + steps * step - 1); };
  for (Int128 steps = std::clamp<Int128>((first.low - offset) / step, -kMostSteps, 0);
       steps <= std::clamp(top, kHundred, kMostSteps); ++steps) {
    add(steps);
  }
  for_round_numbers(kEveryDigit, kFarthest, add);
  return bounds;
}

}  // namespace

SharedBounds::SharedBounds(const Quantity& quantity)
    : factor_(quantity.scale),
      is_of_samples_(quantity.bound_unit != 1),
      is_given_(quantity.metadata && !quantity.metadata->bounds.empty()) {
  if (!is_given_) return;
  BoundList given;
  for (const double bound : quantity.metadata->bounds) {
    given.push_back({highest_within(bound, factor_), bound, Number::real(bound).text()});
    if (given.size() > 1 && given.back().text == given[given.size() - 2].text) given.pop_back();
  }
  list_ = std::make_shared<const BoundList>(std::move(given));
}

bool SharedBounds::learn(const Histogram& histogram) {
  for (const Bucket& bucket : histogram.buckets()) {
    native_.learn(bucket);
    auto known = lows_.find(bucket.high);
    if (known == lows_.end()) {
      if (lows_.size() == kMostBuckets) return false;
      known = lows_.emplace(bucket.high, bucket.low).first;
    } else if (bucket.count == 0 || known->second == bucket.low) {
      continue;  // the bounds of an empty bucket may be a guess
    }
    known->second = bucket.low;
    is_out_of_date_ = true;
  }
  return true;
}

std::vector<Int128> SharedBounds::scale() const {
  Bounds bounds;
  if (is_of_samples_) {
    for_round_numbers({1, 2, 5}, Bucket::kNoHigh, [&](Int128 bound) { bounds.push_back(bound); });
    bounds.push_back(0);
    return bounds;
  }
  std::vector<Bucket> closed;
  for (const auto& [high, low] : lows_) {
    if (low != Bucket::kNoLow && high != Bucket::kNoHigh) closed.push_back({low, high});
  }
  const auto doubles = [](const Bucket& bucket) {
    const Int128 width = width_of(bucket);
    const bool is_first = bucket.low == 0 && width <= 2;
    return is_power_of_two(width) && (is_first || bucket.low == width || bucket.high == -width);
  };
  const auto is_as_wide = [&](const Bucket& bucket) {
    return width_of(bucket) == width_of(closed.front());
  };
  if (!std::ranges::all_of(closed, doubles) && std::ranges::all_of(closed, is_as_wide)) {
    return even_steps(closed.front(), closed.back());
  }
  if (std::ranges::all_of(closed, is_power_of_two, width_of)) {
    return powers_of_two(closed.empty() ? 0 : closed.front().low);
  }
  constexpr Int128 kLargestDecade = 10'000'000'000'000;
  for_round_numbers(kEveryDigit, kLargestDecade, [&](Int128 low) { bounds.push_back(low - 1); });
  return bounds;
}

bool SharedBounds::splits_bucket(std::int64_t bound) const {
  const auto above = lows_.upper_bound(bound);
  return above != lows_.end() && above->second <= bound;
}

std::vector<std::int64_t> SharedBounds::highs() const {
  std::vector<std::int64_t> highs;
  for (const Int128 bound : scale()) {
    const auto fitted = static_cast<std::int64_t>(bound);
    if (fitted == bound && !splits_bucket(fitted)) highs.push_back(fitted);
  }
  for (const auto& [high, low] : lows_) {
    highs.push_back(high);
    // Prometheus takes a bucket to begin where the one before ends.
    if (low != Bucket::kNoLow && !splits_bucket(low - 1)) highs.push_back(low - 1);
  }
  std::erase(highs, Bucket::kNoHigh);
  std::ranges::sort(highs);
  return highs;
}

const std::shared_ptr<const BoundList>& SharedBounds::list() {
  if (is_given_ || !is_out_of_date_) return list_;
  BoundList bounds;
  for (const std::int64_t high : highs()) {
    std::string text = Number(high).times(factor_).text();
    const double value = std::strtod(text.c_str(), nullptr);
    if (!std::isfinite(value)) continue;
    // Receivers read bounds as doubles, in which two huge ones can be the same.
    if (!bounds.empty() && bounds.back().value == value) bounds.pop_back();
    bounds.push_back({high, value, std::move(text)});
  }
  if (!list_ || *list_ != bounds) list_ = std::make_shared<const BoundList>(std::move(bounds));
  is_out_of_date_ = false;
  return list_;
}

}  // namespace fifomux
