#include "aggregate/snapshot.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fifomux {
namespace {

using Kind = Statistic::Kind;

bool is_finite(const Number& value) {
  return value.is_integer() || std::isfinite(value.to_double());
}

void add_point(std::vector<Point>& points, const Point& point) {
  if (is_finite(point.value)) points.push_back(point);
}

}  // namespace

std::optional<Number> Snapshot::statistic_of(Window::Slot slot, const Measure& measure,
                                             std::size_t quantity) const {
  if (measure.quotients[quantity]) return contents_.quotients.at(slot, quantity);
  const Statistic statistic = measure.quantities[quantity].statistic;
  const Number sum = contents_.window.sum(slot);
  std::optional<Number> value;
  if (statistic.kind == Kind::kSum) {
    value = sum;
  } else if (statistic.kind == Kind::kRate) {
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

/// A quantity at a time, so that what it takes to work one out is decided once for all the series.
void Snapshot::add_number_points(Window::Slot first, Window::Slot end, const Measure& measure,
                                 std::vector<Point>& points) const {
  const Window& window = contents_.window;
  const std::size_t quantities = measure.quantities.size();
  const std::size_t start = points.size();
  points.resize(start + (end - first) * quantities);
  bool has_gaps = false;
  for (std::size_t index = 0; index < quantities; ++index) {
    const Quantity& quantity = measure.quantities[index];
    const auto fill = [&](auto set_value) {
      Point* point = &points[start + index];
      const SeriesId* const ids = window.series().data();
      for (Window::Slot slot = first; slot < end; ++slot, point += quantities) {
        point->series = ids[slot];
        point->quantity = &quantity;
        if (set_value(slot, point->value)) continue;
        point->quantity = nullptr;
        has_gaps = true;
      }
    };
    if (quantity.statistic.kind == Kind::kSum && measure.scale == 1 &&
        !window.integer_sums().empty()) {
      fill([sums = window.integer_sums().data()](Window::Slot slot, Number& value) {
        value = Number(sums[slot]);
        return true;
      });
    } else {
      fill([&](Window::Slot slot, Number& value) {
        const std::optional<Number> found = statistic_of(slot, measure, index);
        if (found) value = *found;
        return found && is_finite(value);
      });
    }
  }
  if (has_gaps) std::erase_if(points, [](const Point& point) { return point.quantity == nullptr; });
}

void Snapshot::add_stack_point(Window::Slot slot, std::vector<Point>& points) const {
  const SeriesId id = series()[slot];
  const Measure& measure = catalog_->measure_of(id);
  const bool is_scaled = !measure.is_histogram() && !catalog_->table[id].is_made_up();
  add_point(points, {.series = id,
                     .quantity = &Catalog::stack_quantity(),
                     .value = contents_.window.sum(slot).times(is_scaled ? measure.scale : 1)});
}

void Snapshot::make_points(std::size_t first, std::size_t count, std::vector<Point>& points) const {
  const auto end = static_cast<Window::Slot>(first + count);
  const Window::Slot end_of_series = std::min(end, contents_.first_stack);
  auto slot = static_cast<Window::Slot>(first);
  while (slot < end_of_series) {
    const Measure& measure = catalog_->measure_of(series()[slot]);
    if (measure.is_histogram()) {
      add_histogram_points(slot++, measure, points);
      continue;
    }
    Window::Slot next = catalog_->measures.size() == 1 ? end_of_series : slot + 1;
    while (next < end_of_series && &catalog_->measure_of(series()[next]) == &measure) ++next;
    add_number_points(std::exchange(slot, next), next, measure, points);
  }
  for (; slot < end; ++slot) add_stack_point(slot, points);
}

Bytes Snapshot::memory() const {
  // Series that earlier windows have forgotten still fill the table, and slow down every sweep of
  // it. Counting them again for each window that waits keeps their number small.
  const SeriesTable& table = catalog_->table;
  Bytes total = sizeof *this + contents_.window.memory() + contents_.quotients.memory() +
                (table.forgotten_count() - forgotten().size()) * 2 * sizeof(Series);
  for (const SeriesId id : forgotten()) total += sizeof id + table.key(id).size();
  return total;
}

}  // namespace fifomux
