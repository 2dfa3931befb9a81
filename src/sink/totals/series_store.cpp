#include "sink/totals/series_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "metric/cpu.hpp"
#include "metric/hash.hpp"
#include "sink/encode/line_format.hpp"

namespace fifomux {
namespace {

// Of one series. A key may have any number of parts, and every line of a histogram repeats them.
constexpr Bytes kLongestLabels = 24 * kKiB;
// The blocks of one tick are read within this time, and their windows have all come within that.
constexpr std::chrono::milliseconds kSameTick{5};
constexpr std::chrono::milliseconds kLongestTick{500};
// A window that is cut short has the time at which it would have ended. A sample that is an hour
// ahead has Prometheus 2 refuse those of every other host, and Prometheus 3 takes only ten minutes.
constexpr std::chrono::minutes kFarthestAhead{6};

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

}  // namespace

StoreSettings take_store_settings(SinkUrl& url) {
  const StoreSettings usual;
  return {url.take_count("series", usual.max_series), url.take_duration("expire", usual.expire)};
}

/// The family that keeps one of this type from having this name. A histogram's lines have names of
/// their own, which no other family may take.
SeriesStore::Families::iterator SeriesStore::conflicting_family(const std::string& name,
                                                                MetricType type) {
  if (const auto same = families_.find(name); same != families_.end()) {
    return same->second.type == type ? families_.end() : same;
  }
  for (const std::string_view suffix : naming_.histogram_suffixes()) {
    const auto line = families_.find(name + std::string(suffix));
    if (type == MetricType::kHistogram && line != families_.end()) return line;
    if (!name.ends_with(suffix)) continue;
    const auto stem = families_.find(name.substr(0, name.size() - suffix.size()));
    if (stem != families_.end() && stem->second.type == MetricType::kHistogram) return stem;
  }
  return families_.end();
}

/// Counts the point as dropped if it has not.
bool SeriesStore::has_room_for_series(const Quota& quota) {
  const std::size_t most = settings_.max_series;
  const std::size_t free = most - std::min(size_, most);
  const auto share = shares_.find(quota.zone());
  // A zone may have no more than it leaves to the others, and the last tenth is the host's.
  const std::size_t kept_free =
      quota.is_in_zone() ? most / 10 + (share != shares_.end() ? share->second : 0) : 0;
  if (free <= kept_free) {
    ledger_.refuse(Drop::kTooManySeries, 1,
                   quota.is_in_zone() ? "a zone has used up its share" : "");
    return false;
  }
  // Series outlive their keys here, and must not use up the memory that the other sinks need.
  if (quota.memory().pressure() < Pressure::kHigh) return true;
  ledger_.refuse(Drop::kNoMemory, 1);
  return false;
}

/// Counts the point as dropped if it finds none.
std::shared_ptr<SeriesStore::Series> SeriesStore::find_series(const SeriesCatalog& catalog,
                                                              std::span<const Tag> labels,
                                                              const Quantity& quantity,
                                                              MetricType type) {
  const std::string& input = catalog.origin().path;
  const std::string dotted = name_head(catalog.origin(), catalog.aggregation()) + quantity.suffix;
  const std::string name = naming_.metric_name(dotted, type);
  const auto clash_with = [&](const Family& other) {
    if (other.input == input && other.dotted == dotted) {
      return fmt::format("two aggregations of {} are called {}, and have the same labels", input,
                         name);
    }
    return other.input != input
               ? fmt::format("the inputs {} and {} both need the name {}", other.input, input, name)
               : fmt::format("{} and {} both need the name {}", other.dotted, dotted, name);
  };
  const std::string encoded = naming_.encode_labels(labels, type);
  if (encoded.size() > kLongestLabels) {
    ledger_.refuse(Drop::kTooLong, 1, input);
    return nullptr;
  }
  const Quota& quota = catalog.input().quota;
  for (auto conflict = conflicting_family(name, type); conflict != families_.end();
       conflict = conflicting_family(name, type)) {
    if (quota.is_in_zone() || conflict->second.is_of_host) {
      ledger_.refuse(Drop::kNameTaken, 1, clash_with(conflict->second));
      return nullptr;
    }
    // No zone keeps a name from the host by taking it first.
    for (const auto& entry : conflict->second.series) retire(*entry.second);
    families_.erase(conflict);
  }

  auto named = families_.find(name);
  if (named == families_.end()) {
    named = families_.emplace(name, Family{.type = type, .dotted = dotted, .input = input}).first;
    named->second.name = named->first;
  }
  Family& family = named->second;
  auto entry = family.series.lower_bound(encoded);
  if (entry == family.series.end() || entry->first != encoded) {
    if (!has_room_for_series(quota)) {
      if (family.series.empty()) families_.erase(named);
      return nullptr;
    }
    auto* share = quota.is_in_zone() ? &*shares_.try_emplace(quota.zone()).first : nullptr;
    entry = family.series.emplace_hint(entry, encoded, std::make_shared<Series>());
    *entry->second = {.family = &family, .labels = entry->first, .share = share};
    ++size_;
    if (share != nullptr) ++share->second;
  }
  family.is_of_host |= !quota.is_in_zone();
  Series& series = *entry->second;
  const std::uint64_t owner =
      combine_hashes(hash(dotted), hash(input + '/' + catalog.printed_name()));
  if (series.owner != owner && series.aggregation && series.aggregation->has_series) {
    ledger_.refuse(Drop::kNameTaken, 1, clash_with(family));
    return nullptr;
  }
  series.owner = owner;
  if ((family.dotted != dotted || family.input != input) &&
      !std::exchange(family.has_warned, true)) {
    log::warning("{}: {}, so a query mixes their series; rename one of them", ledger_.name(),
                 clash_with(family));
  }
  if (quantity.metadata) family.metadata = quantity.metadata;
  if (type == MetricType::kHistogram) share_bounds(family, series, catalog.origin(), quantity);
  return entry->second;
}

void SeriesStore::share_bounds(Family& family, Series& series, const Origin& origin,
                               const Quantity& quantity) {
  std::string input = fmt::format("{} {} {}", quantity.scale, origin.source, origin.path);
  for (const Tag& tag : origin.tags) input += ' ' + tag.value;
  if (quantity.metadata) input += fmt::format(" {}", fmt::join(quantity.metadata->bounds, ","));
  std::weak_ptr<SharedBounds>& shared = family.bounds[hash(input)];
  std::shared_ptr<SharedBounds> bounds = shared.lock();
  if (!bounds) shared = bounds = std::make_shared<SharedBounds>(quantity);
  if (!series.distribution) series.distribution = std::make_unique<Distribution>();
  // What was counted on another scale, or into other buckets, cannot be added to.
  if (std::exchange(series.distribution->bounds, bounds) != bounds) {
    series.distribution->histogram.clear();
    series.first_pushed = {};
  }
}

void SeriesStore::update(Series& series, const Point& point) {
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
    Histogram& histogram = series.distribution->histogram;
    histogram.add(*point.histogram);
    if (const Number* sum = point.histogram->sum()) {
      histogram.set_sum(Number(*histogram.sum()) += *sum);
    }
  } else {
    kind == Kind::kSum || is_twin ? series.value += point.value : series.value = point.value;
  }
  listener_.added(series, is_twin ? 0 : 1);
}

void SeriesStore::begin_window(const ClosedWindow& window, const Targets& known, WallTime now) {
  current_ = known.aggregation;
  const Instant arrived = window.freshness().arrived;
  if (std::chrono::abs(arrived - current_->arrived) >= kSameTick) {
    current_->arrived = arrived;
    ++current_->tick;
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

/// Compressing empties the cache, and each of these is found only by way of the one before.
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
    if (type == MetricType::kHistogram ? point.histogram->has_negative_count()
                                       : type == MetricType::kCounter && point.value < Number()) {
      ledger_.refuse(Drop::kNegative, 1);
      continue;
    }
    if (catalog->input().quota.memory().pressure() == Pressure::kOver) {
      ledger_.refuse(Drop::kNoMemory, 1);
      continue;
    }
    if (point.series >= known.by_id.size()) known.by_id.resize(point.series + 1);
    std::vector<Target>& targets = known.by_id[point.series];
    auto target = std::ranges::find(targets, point.quantity, &Target::quantity);
    if (target == targets.end() || target->series->family == nullptr) {
      if (std::exchange(labelled, point.series) != point.series) {
        labels = naming_.labels_of(*catalog, point.series);
      }
      std::shared_ptr<Series> found = find_series(*catalog, labels, *point.quantity, *type);
      if (!found) continue;
      if (targets.empty()) ++known.series;
      if (target == targets.end()) target = targets.insert(target, {point.quantity});
      target->series = std::move(found);
    }
    Series& series = *target->series;
    if (series.aggregation != current_) series.aggregation = current_;
    series.tick = current_->tick;
    series.time = current_->time;
    series.updated = now.steady;
    series.lasts = lasts;
    update(series, point);
  }
  if (known.series == 0) targets_.erase(catalog);
}

void SeriesStore::end_window(Instant now) {
  ++window_;
  surveyed_.clear();
  const std::shared_ptr<Aggregation> aggregation = std::move(current_);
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

bool SeriesStore::Series::is_stale(Instant now) const {
  if (!aggregation) return true;  // there was no memory for its first point
  const bool is_missing =
      tick + 1 < aggregation->ended_tick ||
      (tick < aggregation->ended_tick && now - aggregation->ended >= kLongestTick);
  return is_missing || is_overdue(now);
}

bool SeriesStore::has_expired(const Series& series, Instant now) const {
  return !series.aggregation || series.updated < now - settings_.expire ||
         (series.family->type == MetricType::kGauge && series.is_stale(now));
}

/// Its family must then let go of it.
void SeriesStore::retire(Series& series) {
  --size_;
  if (series.share != nullptr && --series.share->second == 0) {
    shares_.erase(shares_.find(series.share->first));
  }
  series = {};
}

/// Returns the next.
SeriesStore::Families::iterator SeriesStore::tidy(Families::iterator family) {
  std::erase_if(family->second.bounds, [](const auto& entry) { return entry.second.expired(); });
  return family->second.series.empty() ? families_.erase(family) : std::next(family);
}

}  // namespace fifomux
