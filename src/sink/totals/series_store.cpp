#include "sink/totals/series_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "base/cpu.hpp"
#include "sink/encode/line_format.hpp"

namespace fifomux {
namespace {

std::optional<MetricType> type_of(const Quantity& quantity) {
  using Kind = Statistic::Kind;
  switch (quantity.statistic.kind) {
    case Kind::kSum:
    case Kind::kRunningTotal: return MetricType::kCounter;
    case Kind::kHistogram: return MetricType::kHistogram;
    case Kind::kBuckets:
    case Kind::kDistribution:
    case Kind::kStack: return std::nullopt;
    case Kind::kCount:
      return quantity.of_histogram ? std::nullopt : std::optional(MetricType::kGauge);
    default: return MetricType::kGauge;
  }
}

/// For the log.
std::string series_text(const SeriesCatalog& catalog, std::span<const Tag> labels,
                        const Point& point) {
  std::string text = name_head(catalog.origin(), catalog.aggregation()) + point.quantity->suffix;
  for (const auto& [name, value] : labels) text += fmt::format(" {}={}", name, log::excerpt(value));
  return text;
}

}  // namespace

/// A counter cannot fall, so what negative sums take away is counted in a second one.
std::shared_ptr<StoredSeries> SeriesStore::find_negative(const SeriesCatalog& catalog,
                                                         std::span<const Tag> labels,
                                                         const Point& point) {
  if (negatives_.add(1, std::chrono::steady_clock::now())) {
    log::warning(
        "{}: {} has a negative sum; those are counted apart, under its name with \"negative\" "
        "added, so subtract that; or if it is a level, use --stat last",
        ledger_.name(), series_text(catalog, labels, point));
  }
  Quantity negative = *point.quantity;
  negative.suffix += ".negative";
  return index_.find_or_add(catalog, labels, negative, MetricType::kCounter);
}

void SeriesStore::update(StoredSeries& series, const Point& point, const Number& value) {
  using Kind = Statistic::Kind;
  const Kind kind = point.quantity->statistic.kind;
  // Two keys of one window can have the same labels once those are legal.
  const bool is_twin =
      std::exchange(series.window, window_) == window_ && series.family->type == MetricType::kGauge;
  if (is_twin && kind != Kind::kRate) return ledger_.refuse(Drop::kTwin, 1);
  if (const auto all = surveyed_.extract(point.quantity)) {
    series.distribution->bounds->learn(all.mapped());
  }
  if (series.distribution && !series.distribution->bounds->learn(*point.histogram)) {
    return ledger_.refuse(Drop::kTooManySeries, 1);
  }
  // So that the sum, too, begins with a 0.
  if (series.distribution && point.histogram->sum() != nullptr &&
      series.distribution->histogram.sum() == nullptr) {
    series.distribution->histogram.set_sum({});
  }
  if (!listener_.adding(series)) return ledger_.refuse(Drop::kTooLong, 1, series.family->input);
  if (series.distribution) {
    series.distribution->histogram.add(*point.histogram);
  } else {
    kind == Kind::kSum || is_twin ? series.value += value : series.value = value;
  }
  listener_.added(series, is_twin ? 0 : 1);
}

void SeriesStore::begin_window(const ClosedWindow& window, const Targets& known, WallTime now) {
  current_ = known.aggregation;
  const Instant arrived = window.freshness().arrived;
  if (arrived != current_->arrived) {
    const auto gap =
        std::chrono::round<Duration>(arrived - std::exchange(current_->arrived, arrived));
    if (++current_->tick > 1 && (current_->tick == 2 || gap >= current_->period ||
                                 arrived - current_->period_ended > 2 * current_->period)) {
      current_->period = std::min(gap, expire_ / 3);
      current_->period_ended = arrived;
    }
  }
  const Timestamp time = window.time() - now > kFarthestAhead
                             ? std::chrono::floor<std::chrono::seconds>(now)
                             : window.time();
  if (time != current_->time) current_->earlier_time = std::exchange(current_->time, time);
}

void SeriesStore::survey(std::span<const Point> points) {
  for (const Point& point : points) {
    if (type_of(*point.quantity) != MetricType::kHistogram) continue;
    Histogram& all = surveyed_[point.quantity];
    if (all.buckets().size() <= SharedBounds::kMostBuckets) all.add(*point.histogram);
  }
}

/// Compressing a request evicts the series from the CPU's cache. Each pass fetches what the one
/// before has found the address of.
void SeriesStore::prefetch(const Targets& known, std::span<const Point> points) {
  const auto for_each_key = [&](auto fetch) {
    for (SeriesId last = kNoSeries; const Point& point : points) {
      if (std::exchange(last, point.series) != point.series && last < known.by_id.size()) {
        fetch(known.by_id[last]);
      }
    }
  };
  for_each_key([](const auto& targets) { prefetch_line(targets.data()); });
  for_each_key([](const auto& targets) {
    for (const Target& target : targets) prefetch_whole(*target.series);
  });
  for_each_key([](const auto& targets) {
    for (const Target& target : targets) prefetch_line(target.series->labels.data());
  });
}

void SeriesStore::add(const ClosedWindow& window, std::span<const Point> points, Moment now) {
  const Catalog catalog = window.catalog();
  const Duration lasts = window.freshness().lasts;
  Targets& known = targets_[catalog];
  if (current_ != known.aggregation) begin_window(window, known, now.wall);
  prefetch(known, points);
  std::vector<Tag> labels;
  SeriesId labelled = kNoSeries;
  for (const Point& point : points) {
    const auto type = type_of(*point.quantity);
    if (!type) continue;
    if (type == MetricType::kHistogram && point.histogram->has_negative_count()) {
      ledger_.refuse(Drop::kNegative, 1,
                     series_text(*catalog, naming_.labels_of(*catalog, point.series), point));
      continue;
    }
    const bool is_negative = type == MetricType::kCounter && point.value < Number();
    if (catalog->input().quota.memory().pressure() == Pressure::kOver) {
      ledger_.refuse(Drop::kNoMemory, 1);
      continue;
    }
    if (point.series >= known.by_id.size()) known.by_id.resize(point.series + 1);
    std::vector<Target>& targets = known.by_id[point.series];
    auto target = std::ranges::find_if(targets, [&](const Target& each) {
      return each.quantity == point.quantity && each.is_negative == is_negative;
    });
    if (target == targets.end() || target->series->family == nullptr) {
      if (std::exchange(labelled, point.series) != point.series) {
        labels = naming_.labels_of(*catalog, point.series);
      }
      std::shared_ptr<StoredSeries> found =
          is_negative ? find_negative(*catalog, labels, point)
                      : index_.find_or_add(*catalog, labels, *point.quantity, *type);
      if (!found) continue;
      if (targets.empty()) ++known.series;
      if (target == targets.end()) target = targets.insert(target, {point.quantity, is_negative});
      target->series = std::move(found);
    }
    StoredSeries& series = *target->series;
    if (series.aggregation != current_ || series.tick != current_->tick) {
      // A series' own gaps can be a little longer, if a tick has several blocks. They are all that
      // there is to go by after a reload.
      const Duration own = current_->tick > 1 ? current_->period * 5 / 4 : Duration::max();
      listener_.beginning_tick(
          series, series.aggregation ? std::min(own, expire_ / 3) : current_->period, now.steady);
    }
    if (series.aggregation != current_) series.aggregation = current_;
    series.tick = current_->tick;
    series.time = current_->time;
    series.updated = now.steady;
    series.lasts = lasts;
    update(series, point, is_negative ? Number() -= point.value : point.value);
  }
  if (known.series == 0) targets_.erase(catalog);
}

void SeriesStore::end_window(Instant now) {
  ++window_;
  surveyed_.clear();
  const std::shared_ptr<AggregationTimes> aggregation = std::move(current_);
  if (aggregation &&
      std::exchange(aggregation->ended_tick, aggregation->tick) != aggregation->tick) {
    aggregation->ended = now;
  }
}

void SeriesStore::forget(const Catalog& catalog, std::span<const SeriesId> series) {
  const auto found = targets_.find(catalog);
  if (found == targets_.end()) return;
  Targets& known = found->second;
  for (const SeriesId id : series) {
    if (id < known.by_id.size() && !std::exchange(known.by_id[id], {}).empty()) --known.series;
  }
  if (known.series > 0) return;
  known.aggregation->has_series = false;
  targets_.erase(found);
}

bool SeriesStore::has_expired(const StoredSeries& series, Instant now) const {
  return !series.aggregation || series.updated < now - expire_ ||
         (series.family->type == MetricType::kGauge && series.is_stale(now));
}

}  // namespace fifomux
