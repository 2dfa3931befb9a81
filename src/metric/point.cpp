#include "metric/point.hpp"

namespace fifomux {

std::string Point::suffix() const {
  if (quantity->statistic.kind != Statistic::Kind::kBuckets) return quantity->suffix;
  const std::int64_t high = histogram->buckets()[bucket].high;
  std::string bound =
      high == Bucket::kNoHigh ? "inf" : Number(high).times(quantity->bound_unit).text();
  std::ranges::replace(bound, '.', '_');
  std::erase(bound, '+');
  return quantity->suffix + kBucketInfix + bound;
}

}  // namespace fifomux
