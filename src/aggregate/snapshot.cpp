#include "aggregate/snapshot.hpp"

#include <cmath>

namespace fifomux {
namespace {

using Kind = Statistic::Kind;

[[gnu::always_inline]] inline void add_point(std::vector<Point>& points, const Point& point) {
  if (point.value.is_integer() || std::isfinite(point.value.to_double())) points.push_back(point);
}

}  // namespace

/// Any quantity of a number but its sum.
std::optional<Number> Snapshot::statistic_of(Window::Slot slot, const Measure& measure,
                                             std::size_t quantity) const {
  if (measure.quotients[quantity]) return contents_.quotients.at(slot, quantity);
  const Statistic statistic = measure.quantities[quantity].statistic;
  const Number sum = contents_.window.sum(slot);
  std::optional<Number> value;
  if (statistic.kind == Kind::kRate) {
    if (contents_.seconds && !measure.is_mean) value = sum.over(*contents_.seconds);
  } else if (const Samples* samples = contents_.window.find_samples(slot)) {
    value = samples->statistic(statistic, sum);
  }
  return value && statistic.kind != Kind::kCount ? value->times(measure.scale) : value;
}

void Snapshot::add_histogram_points(Window::Slot slot, const Measure& measure,
                                    std::vector<Point>& points) const {
  const Histogram& histogram = *contents_.window.find_histogram(slot);
  const Number count = contents_.window.sum(slot);
  for (const Quantity& quantity : measure.quantities) {
    const auto add = [&](const Number& value, std::uint32_t bucket = 0) {
      add_point(points, {series()[slot], bucket, &quantity, &histogram, value});
    };
    switch (quantity.statistic.kind) {
      case Kind::kRate:
        if (contents_.seconds) add(count.over(*contents_.seconds));
        break;
      case Kind::kPercentile:
        if (const auto value = histogram.percentile(quantity.statistic.percent)) {
          add(Number::real(*value * measure.scale));
        }
        break;
      case Kind::kBuckets:
        for (std::uint32_t index = 0; const Bucket& bucket : histogram.buckets()) {
          add(Number(bucket.count), index++);
        }
        break;
      case Kind::kDistribution:
        if (count.integer() > 0 && !histogram.has_negative_count()) add(count);
        break;
      default: add(count);
    }
  }
}

void Snapshot::make_points(std::size_t first, std::size_t count, std::vector<Point>& points) const {
  const Window& window = contents_.window;
  for (auto slot = static_cast<Window::Slot>(first); slot < first + count; ++slot) {
    const SeriesId id = window.series()[slot];
    const Measure& measure = catalog_->measure_of(id);
    if (slot >= contents_.first_stack) {
      const bool is_scaled = !measure.is_histogram() && !catalog_->table[id].is_made_up();
      add_point(points, {id, 0, &Catalog::stack_quantity(), nullptr,
                         window.sum(slot).times(is_scaled ? measure.scale : 1)});
    } else if (measure.is_histogram()) {
      add_histogram_points(slot, measure, points);
    } else {
      for (std::size_t index = 0; const Quantity& quantity : measure.quantities) {
        if (quantity.statistic.kind == Kind::kSum) {
          add_point(points, {id, 0, &quantity, nullptr, window.sum(slot).times(measure.scale)});
        } else if (const auto value = statistic_of(slot, measure, index)) {
          add_point(points, {id, 0, &quantity, nullptr, *value});
        }
        ++index;
      }
    }
  }
}

Bytes Snapshot::memory() const {
  return sizeof *this + contents_.window.memory() + contents_.quotients.memory() +
         forgotten().size_bytes();
}

}  // namespace fifomux
