#include "sink/twins.hpp"

#include <unordered_map>

#include "metric/hash.hpp"

namespace fifomux {
namespace {

bool adds_up(const Quantity& quantity) {
  using Kind = Statistic::Kind;
  const Kind kind = quantity.statistic.kind;
  return kind == Kind::kSum || kind == Kind::kRate || kind == Kind::kBuckets ||
         kind == Kind::kStack || (kind == Kind::kCount && quantity.of_histogram);
}

}  // namespace

std::vector<Point> merge_twins(std::span<const Point> points,
                               const std::function<std::string(const Point&)>& identity,
                               Ledger& ledger) {
  std::vector<Point> merged;
  std::unordered_map<std::string, std::size_t, SeededHash> places(points.size());
  for (const Point& point : points) {
    std::string name = identity(point);
    if (!name.empty()) {
      const auto [place, is_new] = places.try_emplace(std::move(name), merged.size());
      if (!is_new) {
        Point& first = merged[place->second];
        if (adds_up(*point.quantity) && first.quantity->statistic == point.quantity->statistic) {
          first.value += point.value;
        } else {
          ledger.refuse(Drop::kTwin, 1);
        }
        continue;
      }
    }
    merged.push_back(point);
  }
  return merged;
}

}  // namespace fifomux
