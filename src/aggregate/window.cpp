#include "aggregate/window.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "metric/key.hpp"

namespace fifomux {
namespace {

using Kind = Statistic::Kind;

// Points go out in batches of about this many, which stay in the cache on their way to the sinks.
constexpr std::size_t kBatchSize = 128;

// One window is sent at a time, so all share this.
std::vector<Point>& points() {
  static thread_local std::vector<Point> shared;
  return shared;
}

std::uint32_t second_of(Timestamp time) {
  return static_cast<std::uint32_t>(time.time_since_epoch().count());
}

void add_point(Point point, const Quantity& quantity, const Number& value) {
  if (!value.is_exact() && !std::isfinite(value.to_double())) return;
  point.quantity = &quantity;
  point.value = value;
  points().push_back(point);
}

}  // namespace

void Window::add(SeriesId id, std::uint32_t block, const Number& value) {
  Series& series = table_[id];
  if (!series.in_window) enter(id);
  series.add(value);
  const Measure& measure = measures_[series.measure];
  if (!measure.needs_samples) return;
  std::unique_ptr<Samples>& samples = series.extra().samples;
  if (!samples) samples = std::make_unique<Samples>();
  samples->add(block, value, measure.keeps_samples);
}

void Window::add(SeriesId id, const Histogram& histogram) {
  Series& series = table_[id];
  Histogram& merged = series.extra().histogram;
  if (std::max(merged.buckets().size(), histogram.buckets().size()) >
      context_.settings.max_buckets) {
    return context_.receiver.note(Note::kOverBuckets, 1);
  }
  if (!series.in_window) enter(id);
  merged.add(histogram);
  series.add(Number(histogram.count()));
}

void Window::add_to_stack(SeriesId key, const Number& value) {
  if (key == kNoSeries) {
    if (!unlisted_stacks_) unlisted_stacks_.emplace();
    *unlisted_stacks_ += value;
    return;
  }
  if (!std::exchange(table_[key].in_window, true)) stacks_.push_back(key);
  table_[key].add(value);
}

bool Window::repeats(Timestamp time) const {
  return std::ranges::any_of(
      order_, [&](SeriesId id) { return table_[id].last_second == second_of(time); });
}

void Window::reset(Series& series) {
  series.in_window = false;
  series.small_sum = 0;
  if (!series.extra_if_any) return;
  Series::Extra& extra = series.extra();
  extra.other_sum = {};
  extra.histogram.clear();
  if (extra.samples) extra.samples->clear();
}

void Window::keep_top(std::size_t count, std::uint32_t number) {
  if (order_.size() <= count) return;
  // A row's values stay together: its key is ranked by the first of them.
  const MeasureId lead = table_[order_.front()].measure;
  const auto is_keyed = [&](SeriesId id) {
    return table_[id].role == Series::Role::kSeries && !table_[id].key().empty();
  };
  std::vector<SeriesId> ranked;
  std::ranges::copy_if(order_, std::back_inserter(ranked),
                       [&](SeriesId id) { return is_keyed(id) && table_[id].measure == lead; });
  if (ranked.size() <= count) return;
  std::ranges::nth_element(
      ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count), [&](SeriesId a, SeriesId b) {
        const auto order = table_[a].sum() <=> table_[b].sum();
        return std::is_eq(order) ? table_[a].key() < table_[b].key() : std::is_gt(order);
      });
  ranked.resize(count);
  std::ranges::sort(ranked);

  std::vector<SeriesId> losers;
  std::erase_if(order_, [&](SeriesId id) {
    const bool stays =
        !is_keyed(id) || std::ranges::binary_search(ranked, table_.find(table_[id].key(), lead));
    if (!stays) losers.push_back(id);
    return !stays;
  });
  std::map<SeriesId, std::vector<SeriesId>> merged;
  for (const SeriesId id : losers) merge_into_remainder(id, merged);
  for (const auto& [remainder, parts] : merged) merge_samples(remainder, parts);
  for (const SeriesId id : losers) {
    table_[id].last_window = number;
    reset(table_[id]);
  }
}

void Window::merge_into_remainder(SeriesId id, std::map<SeriesId, std::vector<SeriesId>>& merged) {
  const SeriesId remainder = series_.remainder(std::string(table_[id].key()), table_[id].measure);
  Series& series = table_[id];
  const Measure& measure = measures_[series.measure];
  if (measure.is_histogram) return add(remainder, series.extra().histogram);
  if (!table_[remainder].in_window) enter(remainder);
  table_[remainder].add(series.sum());
  if (measure.needs_samples) merged[remainder].push_back(id);
}

/// Gives `_other` one sample for each block: the sum of its parts in that block.
void Window::merge_samples(SeriesId remainder, const std::vector<SeriesId>& parts) {
  std::map<std::uint32_t, double> by_block;
  bool complete = true;
  const auto gather = [&](SeriesId id) {
    Samples* samples = table_[id].extra().samples.get();
    if (samples == nullptr) return;
    samples->finish();
    const auto kept = samples->kept();
    complete &= kept.has_value();
    if (!kept) return;
    for (const auto& [block, value] : *kept) by_block[block] += value;
  };
  gather(remainder);
  std::ranges::for_each(parts, gather);
  auto samples = std::make_unique<Samples>();
  if (!complete) by_block.clear();
  for (const auto& [block, value] : by_block) samples->add(block, Number::real(value), true);
  table_[remainder].extra().samples = std::move(samples);
}

std::optional<Number> Window::sum_of(const Series& series, MeasureId measure) const {
  const SeriesId id = table_.find(series.key(), measure);
  if (id == kNoSeries || !table_[id].in_window) return std::nullopt;
  return table_[id].sum();
}

std::optional<Number> Window::average_of(const Series& series) const {
  const auto sum_named = [&](std::string_view name) {
    const auto found = std::ranges::find(measures_, name, &Measure::name);
    return sum_of(series, static_cast<MeasureId>(found - measures_.begin()));
  };
  const auto count = sum_named("count");
  const auto total = sum_named("total");
  if (!count || !total || count->integer() == 0) return std::nullopt;
  return Number(total->integer() / count->integer());  // it truncates, as bpftrace does
}

void Window::add_row_points(Series& series, Point point, std::optional<double> seconds) {
  const Measure& measure = measures_[series.measure];
  const Number sum = series.sum();
  Samples* samples = measure.needs_samples ? series.extra().samples.get() : nullptr;
  if (samples != nullptr) samples->finish();
  for (const Quantity& quantity : measure.quantities) {
    const Kind kind = quantity.statistic.kind;
    std::optional<Number> value;
    if (measure.is_average && (kind == Kind::kLevel || measure.cumulative)) {
      value = average_of(series);
    } else if (kind == Kind::kSum) {
      value = sum;
    } else if (kind == Kind::kRate) {
      if (seconds && !measure.is_average) value = sum.over(*seconds);
    } else if (samples != nullptr) {
      value = samples->statistic(quantity.statistic, sum);
    }
    if (value) {
      add_point(point, quantity, kind == Kind::kCount ? *value : value->times(measure.scale));
    }
  }
  for (const Quotient& quotient : quotients_) {
    const auto divisor =
        quotient.of == series.measure ? sum_of(series, quotient.per) : std::nullopt;
    if (!divisor || *divisor == Number()) continue;
    add_point(point, quotient.quantity, sum.over(divisor->to_double()).times(quotient.scale));
  }
}

const Quantity& Window::bucket_quantity(const Quantity& buckets, std::int64_t high) {
  const auto [entry, is_new] = bucket_quantities_.try_emplace({&buckets, high}, buckets);
  if (is_new) {
    entry->second.suffix +=
        ".bucket.le_" + (high == Bucket::kNoHigh ? "inf" : std::to_string(high));
  }
  return entry->second;
}

void Window::add_histogram_points(Series& series, Point point, std::optional<double> seconds) {
  const Measure& measure = measures_[series.measure];
  const Histogram& histogram = series.extra().histogram;
  const Number count = series.sum();
  point.histogram = &histogram;
  const auto needs_shape = [](const Quantity& quantity) {
    return quantity.statistic.kind == Kind::kPercentile ||
           quantity.statistic.kind == Kind::kDistribution;
  };
  if (histogram.has_negative_count() && std::ranges::any_of(measure.quantities, needs_shape)) {
    context_.receiver.note(Note::kNegativeCounts, 1);
  }
  for (const Quantity& quantity : measure.quantities) {
    switch (quantity.statistic.kind) {
      case Kind::kRate:
        if (seconds) add_point(point, quantity, count.over(*seconds));
        break;
      case Kind::kPercentile:
        if (const auto value = histogram.percentile(quantity.statistic.percent)) {
          add_point(point, quantity, Number::real(*value * measure.scale));
        }
        break;
      case Kind::kBuckets:
        for (const Bucket& bucket : histogram.buckets()) {
          add_point(point, bucket_quantity(quantity, bucket.high), Number(bucket.count));
        }
        break;
      case Kind::kDistribution:
        if (count.integer() > 0 && !histogram.has_negative_count()) {
          add_point(point, quantity, count);
        }
        break;
      default: add_point(point, quantity, count);
    }
  }
}

void Window::add_stack_points() {
  static const Quantity stack_sum{{Kind::kStack}};
  for (const SeriesId id : stacks_) {
    const Series& key = table_[id];
    const Measure& measure = measures_[key.measure];
    add_point({.path = folded_stack(key.key())}, stack_sum,
              key.sum().times(measure.is_histogram ? 1 : measure.scale));
  }
  if (unlisted_stacks_) add_point({.path = kRemainderKey}, stack_sum, *unlisted_stacks_);
}

/// The fast path: makes points of the series at the start of `ids` that are nothing but a small
/// sum, and empties them. Returns how many.
std::size_t Window::add_plain_sums(std::span<const SeriesId> ids, Stamp& stamp) {
  constexpr std::size_t kFetchAhead = 12;
  const Measure& measure = measures_.front();
  if (!quotients_.empty() || measure.scale != 1 || measure.quantities.size() != 1 ||
      measure.quantities[0].statistic.kind != Kind::kSum) {
    return 0;
  }
  // Copying this is far quicker than the `rep stos` with which a new one would be cleared.
  const Point plain{.quantity = measure.quantities.data(), .path_is_padded = true};
  Series* const all = table_.all().data();
  std::vector<Point>& pending = points();
  Stamp local = stamp;
  std::size_t count = 0;
  for (; count < std::min(ids.size(), kBatchSize); ++count) {
    __builtin_prefetch(&all[ids[std::min(count + kFetchAhead, ids.size() - 1)]], 1);
    Series& series = all[ids[count]];
    if (series.measure != 0 || series.extra_if_any) break;
    local.put_on(series);
    Point& point = pending.emplace_back(plain);
    point.path = series.key();
    point.value = Number(std::exchange(series.small_sum, 0));
    series.in_window = false;
  }
  stamp = local;
  return count;
}

void Window::send(const Closing& closing) {
  Batch batch{&context_.origin, closing.aggregation, context_.tag_names, closing.time};
  batch.has_stacks = !stacks_.empty() || unlisted_stacks_;
  batch.has_histograms = std::ranges::any_of(measures_, &Measure::is_histogram);
  batch.may_collide = batch.has_stacks || !context_.tag_names.empty() || series_.is_ragged();
  std::vector<Point>& pending = points();
  const auto flush = [&] {
    batch.points = pending;
    if (pending.empty()) return;
    context_.receiver.send(batch);
    batch.is_continued = true;
    pending.clear();
  };

  Stamp stamp{closing.number, second_of(closing.time)};
  std::vector<SeriesId> unreset;  // points refer to their histograms, and averages to their sums
  for (std::span<const SeriesId> ids = order_; !ids.empty();) {
    const std::size_t plain = add_plain_sums(ids, stamp);
    if (plain == 0) {
      Series& series = table_[unreset.emplace_back(ids.front())];
      stamp.put_on(series);
      const Point point =
          series.plain_name ? Point{series.key()} : Point{series.extra().path, series.extra().tags};
      measures_[series.measure].is_histogram ? add_histogram_points(series, point, closing.seconds)
                                             : add_row_points(series, point, closing.seconds);
    }
    ids = ids.subspan(std::max<std::size_t>(plain, 1));
    if (pending.size() >= kBatchSize && !batch.may_collide) flush();
  }
  add_stack_points();
  flush();
  if (pending.capacity() > kBatchSize * 64) pending.shrink_to_fit();
  if (stamp.repeats > 0) context_.receiver.note(Note::kSameSecond, stamp.repeats);

  for (const SeriesId id : unreset) reset(table_[id]);
  for (const SeriesId id : stacks_) reset(table_[id]);
  order_.clear();
  stacks_.clear();
  unlisted_stacks_.reset();
  bucket_quantities_.clear();
}

}  // namespace fifomux
