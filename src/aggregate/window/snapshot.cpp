#include "aggregate/window/snapshot.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

namespace fifomux {
namespace {

std::optional<Number> sum_of_sibling(const Window& window, const SeriesTable& table,
                                     SeriesId series, std::optional<MeasureId> measure) {
  const SeriesId id = measure ? table.find_sibling(series, *measure) : kNoSeries;
  if (id == kNoSeries || !window.holds(id, table[id])) return std::nullopt;
  return window.sum(table[id].slot);
}

std::optional<Number> divide(const std::optional<Number>& dividend,
                             const std::optional<Number>& divisor, const Quotient& quotient) {
  if (!dividend || !divisor || *divisor == Number()) return std::nullopt;
  const bool truncates = quotient.truncates && dividend->is_integer() && divisor->is_integer();
  return (truncates ? Number(dividend->integer() / divisor->integer())
                    : dividend->over(divisor->to_double()))
      .times(quotient.scale);
}

}  // namespace

Quotients::Quotients(const Window& window, const Catalog& catalog) {
  for (std::size_t measure = 0; measure < catalog.measures.size(); ++measure) {
    for (const Quotient& quotient : catalog.measures[measure].quotients) {
      const std::size_t index = quotient.quantity;
      const auto dividend = catalog.find_measure(quotient.dividend);
      const auto divisor = catalog.find_measure(quotient.divisor);
      columns_.resize(std::max(columns_.size(), index + 1));
      columns_[index].resize(window.size());
      for (Window::Slot slot = 0; slot < window.size(); ++slot) {
        const SeriesId series = window.series()[slot];
        if (catalog.table[series].measure != measure) continue;
        columns_[index][slot] =
            divide(sum_of_sibling(window, catalog.table, series, dividend),
                   sum_of_sibling(window, catalog.table, series, divisor), quotient);
      }
    }
  }
}

namespace {

using Kind = Statistic::Kind;

bool is_finite(const Number& value) {
  return value.is_integer() || std::isfinite(value.to_double());
}

void add_point(std::vector<Point>& points, const Point& point) {
  if (is_finite(point.value)) points.push_back(point);
}

/// Nothing for those that come from a histogram's counts.
std::optional<Number> statistic_of(const Observations& events, const Number& sum,
                                   Statistic statistic) {
  switch (statistic.kind) {
    case Kind::kSum: return sum;
    case Kind::kMean: return sum.over(static_cast<double>(events.count()));
    case Kind::kMin: return Number::real(events.min());
    case Kind::kMax: return Number::real(events.max());
    case Kind::kLast: return Number::real(events.last());
    case Kind::kPercentile: return Number::real(events.percentile(statistic.percent));
    default: return std::nullopt;
  }
}

}  // namespace

/// Calls `use` with a function that works out one quantity for a slot, and returns false if the
/// slot has none. The formula is thus chosen once for all the series.
template <typename Use>
void Snapshot::with_formula(const Measure& measure, std::size_t quantity, Use use) const {
  using Slot = Window::Slot;
  const Window& window = contents_.window;
  Statistic statistic = measure.quantities[quantity].statistic;
  if (statistic.kind == Kind::kLevel) {
    statistic.kind = measure.merge == Samples::Merge::kLeast      ? Kind::kMin
                     : measure.merge == Samples::Merge::kGreatest ? Kind::kMax
                                                                  : Kind::kMean;
  }
  const double scale = statistic.kind == Kind::kCount ? 1 : measure.scale;
  const auto scaled = [=](Number& value) {
    if (scale != 1) value = value.times(scale);
    return is_finite(value);
  };
  if (std::ranges::count(measure.quotients, quantity, &Quotient::quantity) > 0) {
    use([&](Slot slot, Number& value) {
      const std::optional<Number> quotient = contents_.quotients.at(slot, quantity);
      return quotient && is_finite(value = *quotient);
    });
  } else if (statistic.kind == Kind::kSum && scale == 1 && !window.integer_sums().empty()) {
    use([sums = window.integer_sums().data()](Slot slot, Number& value) {
      value = Number(sums[slot]);
      return true;
    });
  } else if (statistic.kind == Kind::kSum) {
    use([&](Slot slot, Number& value) { return scaled(value = window.sum(slot)); });
  } else if (statistic.kind == Kind::kRate) {
    use([&](Slot slot, Number& value) {
      return contents_.span && !measure.is_mean &&
             scaled(value = window.sum(slot).over(contents_.span->count()));
    });
  } else if (statistic.kind == Kind::kMean) {
    use([&](Slot slot, Number& value) {
      const Samples* samples = window.find_samples(slot);
      if (samples == nullptr || samples->empty()) return false;
      value = window.sum(slot);
      if (samples->count() > 1) value = value.over(static_cast<double>(samples->count()));
      return scaled(value);
    });
  } else {
    use([&](Slot slot, Number& value) {
      const Samples* samples = window.find_samples(slot);
      return samples != nullptr && !samples->empty() &&
             scaled(value = samples->statistic(statistic));
    });
  }
}

void Snapshot::add_histogram_points(Window::Slot slot, const Measure& measure,
                                    std::vector<Point>& points) const {
  const Histogram& histogram = *contents_.window.find_histogram(slot);
  const Observations* events =
      measure.is_of_events() ? contents_.window.find_observations(slot) : nullptr;
  const Number sum = contents_.window.sum(slot);
  const Number count = events != nullptr ? Number(events->count()) : sum;
  for (const Quantity& quantity : measure.quantities) {
    const auto add = [&](const Number& value, std::uint32_t bucket = 0) {
      add_point(points, {series()[slot], bucket, &quantity, &histogram, value});
    };
    if (const auto value =
            events != nullptr ? statistic_of(*events, sum, quantity.statistic) : std::nullopt) {
      add(value->times(measure.scale));
      continue;
    }
    switch (quantity.statistic.kind) {
      case Kind::kRate:
        if (contents_.span) add(count.over(contents_.span->count()));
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

void Snapshot::add_number_points(Window::Slot first, Window::Slot end, const Measure& measure,
                                 std::vector<Point>& points) const {
  const std::size_t quantities = measure.quantities.size();
  const std::size_t start = points.size();
  points.resize(start + (end - first) * quantities);
  bool has_gaps = false;
  for (std::size_t index = 0; index < quantities; ++index) {
    with_formula(measure, index, [&](auto set_value) {
      Point* point = &points[start + index];
      const Quantity* const quantity = &measure.quantities[index];
      const SeriesId* const ids = series().data();
      for (Window::Slot slot = first; slot < end; ++slot, point += quantities) {
        point->series = ids[slot];
        point->quantity = quantity;
        if (set_value(slot, point->value)) continue;
        point->quantity = nullptr;
        has_gaps = true;
      }
    });
  }
  if (has_gaps) std::erase_if(points, [](const Point& point) { return point.quantity == nullptr; });
}

void Snapshot::add_zeros(Window::Slot slot, std::vector<Point>& points) const {
  const Measure& measure = catalog_->measure_of(series()[slot]);
  for (const Quantity& quantity : measure.quantities) {
    if (measure.has_zero(quantity) && (contents_.span || quantity.statistic.kind != Kind::kRate)) {
      points.push_back({.series = series()[slot], .quantity = &quantity});
    }
  }
}

void Snapshot::add_stack_point(Window::Slot slot, std::vector<Point>& points) const {
  const SeriesId id = series()[slot];
  const Measure& measure = catalog_->measure_of(id);
  const bool is_scaled = !measure.is_histogram() && !catalog_->table[id].is_synthetic();
  add_point(points, {.series = id,
                     .quantity = &Catalog::stack_quantity(),
                     .value = contents_.window.sum(slot).times(is_scaled ? measure.scale : 1)});
}

std::size_t Snapshot::make_points(std::size_t first, std::size_t count, std::vector<Point>& points,
                                  std::size_t enough) const {
  const auto end = static_cast<Window::Slot>(first + count);
  const Window::Slot end_of_series = std::min(end, contents_.first_zero);
  auto slot = static_cast<Window::Slot>(first);
  while (slot < end_of_series) {
    const Measure& measure = catalog_->measure_of(series()[slot]);
    if (measure.type != Measure::Type::kNumber) {
      add_histogram_points(slot++, measure, points);
      if (points.size() >= enough) return slot - first;
      continue;
    }
    Window::Slot next = catalog_->measures.size() == 1 ? end_of_series : slot + 1;
    while (next < end_of_series && &catalog_->measure_of(series()[next]) == &measure) ++next;
    add_number_points(std::exchange(slot, next), next, measure, points);
  }
  for (; slot < std::min(end, contents_.first_stack); ++slot) add_zeros(slot, points);
  for (; slot < end; ++slot) add_stack_point(slot, points);
  return count;
}

Bytes Snapshot::memory() const {
  // Series that earlier windows have forgotten still fill the table, and slow down every sweep of
  // it. Counting them again for each window that waits keeps their number small.
  const SeriesTable& table = catalog_->table;
  Bytes total = sizeof *this + contents_.window.memory() +
                contents_.quotients.count() * series().size() * sizeof(std::optional<Number>) +
                (table.forgotten_count() - forgotten().size()) * 2 * sizeof(Series);
  for (const SeriesId id : forgotten()) total += sizeof id + table.key(id).size();
  return total;
}

}  // namespace fifomux
