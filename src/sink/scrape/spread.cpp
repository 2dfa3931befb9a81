#include "sink/scrape/spread.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace fifomux {
namespace {

/// How much of its last tick a total shows.
double part_shown(const StoredSeries& series, Instant now) {
  const std::chrono::duration<double> passed = now - series.spread.began;
  const bool is_whole = series.family->type == MetricType::kGauge || passed >= series.spread.length;
  return is_whole ? 1 : passed / series.spread.length;
}

/// A count stays an integer, and its first event shows at once.
Number part_way(Number from, const Number& to, double part) {
  if (part == 1) return to;
  const Number growth = Number(to) -= from;
  if (!growth.is_integer()) return from += growth.times(part);
  const auto some = static_cast<Int128>(std::ceil(growth.to_double() * part));
  return std::min(from += Number(some), to);
}

/// The count up to each bound from the one before, and then the rest.
std::vector<Int128> counts_between(const Histogram& histogram, const BoundList& bounds) {
  std::vector<Int128> counts;
  counts.reserve(bounds.size() + 1);
  for_each_count(histogram, bounds, [&](Int128 count) { counts.push_back(count); });
  return counts;
}

}  // namespace

Number value_shown(const StoredSeries& series, Instant now) {
  if (series.shown == StoredSeries::Shown::kZeroIsDue) return {};
  return part_way(series.spread.before, series.value, part_shown(series, now));
}

Histogram histogram_shown(const StoredSeries& series, Instant now) {
  const Histogram& histogram = series.distribution->histogram;
  const Histogram& before = series.distribution->before;
  const BoundList& bounds = *series.distribution->bounds->list();
  const bool is_zero = series.shown == StoredSeries::Shown::kZeroIsDue;
  const double part = part_shown(series, now);
  const std::vector<Int128> from = counts_between(before, bounds);
  const std::vector<Int128> to = counts_between(histogram, bounds);
  Histogram shown;
  shown.reserve(to.size());
  // Each bucket is rounded by itself, so that none ever falls.
  for (std::size_t index = 0; index < to.size() && !is_zero; ++index) {
    shown.add({.high = index < bounds.size() ? bounds[index].high : Bucket::kNoHigh,
               .count = part_way(Number(from[index]), Number(to[index]), part).integer()});
  }
  if (const Number* sum = histogram.sum()) {
    const Number earlier = before.sum() != nullptr ? *before.sum() : Number();
    shown.set_sum(is_zero ? Number() : part_way(earlier, *sum, part));
  }
  return shown;
}

}  // namespace fifomux
