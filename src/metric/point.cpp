#include "metric/point.hpp"

namespace fifomux {

std::string Point::suffix() const {
  if (quantity->statistic.kind != Statistic::Kind::kBuckets) return quantity->suffix;
  const std::int64_t high = histogram->buckets()[bucket].high;
  return quantity->suffix + kBucketInfix + (high == Bucket::kNoHigh ? "inf" : std::to_string(high));
}

}  // namespace fifomux
