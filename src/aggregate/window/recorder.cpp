#include "aggregate/window/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>

#include "metric/stack.hpp"

namespace fifomux {
namespace {

/// Adding anything to this, even 0, gives other bits.
constexpr double kNothing = -0.0;
constexpr History::TrackId kNoTrack = UINT32_MAX;
/// Of the bounds of a histogram of events, which may be fractions.
constexpr double kEventUnit = 0x1p-20;

/// `counts` are of negative values, of 0, and then of each power of two.
Histogram histogram_of(std::span<const std::uint32_t> counts) {
  Histogram histogram;
  for (std::size_t at = 0; at < counts.size(); ++at) {
    if (counts[at] == 0 && histogram.buckets().empty()) continue;
    const std::int64_t low = at < 2 ? 0 : std::int64_t{1} << (at - 2);
    histogram.add(at == 0 ? Bucket{.high = -1, .count = counts[at]}
                          : Bucket{low, low + std::max<std::int64_t>(low - 1, 0), counts[at]});
  }
  return histogram;
}

bool is_nothing(double sum) {
  return std::bit_cast<std::uint64_t>(sum) == std::bit_cast<std::uint64_t>(kNothing);
}

/// What the sinks call a series, without what all those of its input share.
std::string series_text(const Catalog& catalog, SeriesId id, std::string_view suffix) {
  SeriesName name;
  catalog.describe(id, name);
  std::string text = catalog.aggregation();
  text.append(text.empty() || name.path.empty() ? "" : ".").append(name.path);
  text += suffix.substr(text.empty() && !suffix.empty() ? 1 : 0);
  for_each_tag(catalog, name, [&](std::string_view tag, std::string_view value) {
    if (std::ranges::count(catalog.origin().tags, Tag{std::string(tag), std::string(value)}) == 0) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", tag, value);
    }
  });
  return text.empty() ? catalog.origin().path : text;
}

}  // namespace

void Recorder::give_up() {
  context_.history->miss(time_);
  gathered_ = {};
}

/// Returns whether the block that is being read is to be recorded.
bool Recorder::begin() {
  using namespace std::chrono_literals;
  const Tick& now = context_.now;
  // One time that is far ahead would hide all that came after it.
  const WallTime printed = std::min(now.wall, now.wall_now);
  // Its seconds begin a little before a tick, so that one that is early or late stays in its own.
  constexpr Duration kLead = 100ms;
  if (const Duration passed = printed + kLead - time_; passed >= 1s || passed < 0s) {
    flush();
    time_ = passed >= 1s && passed < 2s ? time_ + 1s : printed;
  }
  if (unit_ != context_.unit) {
    flush();
    gathered_.tracks.clear();
    unit_ = context_.unit;
  }
  arrived_ = now.now;
  History& history = *context_.history;
  if (history.is_recording(arrived_)) gathered_.sums.resize(catalog_.table.id_limit(), kNothing);
  gathered_.has_any = history.has_room(arrived_);
  if (!gathered_.has_any) give_up();
  return gathered_.has_any;
}

/// The caller must give it a value.
[[gnu::always_inline]] inline double& Recorder::sum_of(SeriesId id) {
  double& sum = gathered_.sums[id];
  if (is_nothing(sum)) gathered_.touched.push_back(id);
  return sum;
}

[[gnu::always_inline]] inline void Recorder::add_sum(Place place, double value) {
  if (place.key != kNoSeries) [[likely]] {
    sum_of(place.key) += value;
  } else if (place.series != kNoSeries) {
    sum_of(place.series) += value;
    const MeasureId measure = catalog_.table[place.series].measure;
    if (stack_measure_.value_or(measure) == measure) gathered_.of_unknown_keys += value;
  }
}

/// The rows of one block add up to one level.
[[gnu::always_inline]] inline void Recorder::add_level(SeriesId id, double value,
                                                       std::uint32_t block) {
  Weight& weight = gathered_.weights[id];
  weight.sum += std::exchange(weight.block, block) != block ? 1 : 0;
  sum_of(id) += value;
}

[[gnu::always_inline]] inline void Recorder::add_event(SeriesId id, double value) {
  const auto units = static_cast<std::uint64_t>(std::clamp(value / kEventUnit, 0.0, 0x1p62));
  const std::size_t bucket = value < 0 ? 0 : 1 + static_cast<std::size_t>(std::bit_width(units));
  Counts& counts = gathered_.events[id];
  if (bucket >= counts.size()) counts.resize(bucket + 1);
  ++counts[bucket];
  sum_of(id) = 0;
}

void Recorder::add_other(SeriesId id, double value, double weight) {
  const Measure& measure = catalog_.measure_of(id);
  double& sum = sum_of(id);
  if (measure.over_time == Track::Kind::kMean) {
    gathered_.weights[id].sum += weight;
    sum += value * weight + 0.0;  // which is never kNothing
  } else if (is_nothing(sum) || (value < sum) == (measure.over_time == Track::Kind::kMinimum)) {
    sum = value;
  }
}

void Recorder::add(std::span<const Place> places, const Values& values,
                   std::span<const ValueName> row, std::uint32_t block) {
  const MemoryScope scope = context_.history->charged();
  if (!begin()) return;
  const auto is_sum = [](const Measure& each) { return each.over_time == Track::Kind::kSum; };
  values.visit([&]<typename Value>(std::span<const Value> each) {
    const auto value_at = [each](std::size_t index) {
      if constexpr (std::is_same_v<Value, Number>) {
        return each[index].to_double();
      } else {
        return static_cast<double>(each[index]);
      }
    };
    if (std::ranges::all_of(catalog_.measures, is_sum)) {
      for (std::size_t index = 0; index < places.size(); ++index) {
        add_sum(places[index], value_at(index));
      }
      return;
    }
    gathered_.weights.resize(gathered_.sums.size());
    // A column is of one measure. The growth of running totals has no `row`, and so no columns.
    const std::size_t width = row.empty() ? places.size() : row.size();
    for (std::size_t column = 0; column < width; ++column) {
      std::size_t first = column;
      while (first < places.size() && places[first].series == kNoSeries) first += width;
      if (first >= places.size()) continue;
      const auto for_each_row = [&](auto take) {
        for (std::size_t at = first; at < places.size(); at += width) {
          if (places[at].series != kNoSeries) take(at);
        }
      };
      const Measure& measure = catalog_.measure_of(places[first].series);
      if (is_sum(measure)) {
        for_each_row([&](std::size_t at) { add_sum(places[at], value_at(at)); });
      } else if (measure.is_of_events()) {
        gathered_.events.resize(gathered_.sums.size());
        for_each_row([&](std::size_t at) { add_event(places[at].series, value_at(at)); });
      } else if (measure.over_time == Track::Kind::kMean && measure.merge == Samples::Merge::kSum) {
        for_each_row([&](std::size_t at) { add_level(places[at].series, value_at(at), block); });
      } else {
        const bool is_mean = measure.merge == Samples::Merge::kMean;
        for_each_row([&](std::size_t at) {
          add_other(places[at].series, value_at(at), is_mean ? weight_of(each, at, row) : 1);
        });
      }
    }
  });
}

void Recorder::add(Place place, const Histogram& histogram) {
  const MemoryScope scope = context_.history->charged();
  if (!begin()) return;
  gathered_.histograms[place.series].add(histogram);
  add_sum(place, static_cast<double>(histogram.count()));
}

History::TrackId Recorder::stack_track(History& history, Key key) {
  const Measure& measure = catalog_.measures[*stack_measure_];
  // A profile has the tracer's own numbers, which a rule's unit is not of if it scales them.
  std::string_view unit = measure.unit.empty() || measure.scale != 1 ? unit_ : measure.unit;
  if (measure.is_histogram() || measure.unit == "count") unit = "count";
  const std::string_view folded = key.folded_stack();
  const std::uint64_t identity =
      combine_hashes(folded.empty() ? ~key.hash() : hash(folded), hash(unit));
  if (const auto known = history.find(identity)) return *known;
  return history.define(identity, Track::Kind::kStack, unit, 1,
                        key.empty() ? Frames{kOtherKey} : frames_for_profile(key));
}

History::TrackId Recorder::series_track(History& history, SeriesId id) {
  const Measure& measure = catalog_.measure_of(id);
  const Track::Kind kind = measure.is_histogram() ? Track::Kind::kHistogram
                           : measure.is_mean      ? Track::Kind::kMean
                                                  : measure.over_time;
  const std::string_view unit = measure.unit.empty() && measure.scale == 1 ? unit_ : measure.unit;
  const double scale = measure.scale * (measure.is_of_events() ? kEventUnit : 1);
  const std::string text = series_text(catalog_, id, measure.suffix);
  const std::uint64_t identity =
      combine_hashes(hash(text), combine_hashes(hash(unit), std::bit_cast<std::uint64_t>(scale) +
                                                                static_cast<std::uint64_t>(kind)));
  if (const auto known = history.find(identity)) return *known;
  const std::string_view name = text;
  return history.define(identity, kind, unit, scale, {&name, 1});
}

void Recorder::write_stack(History& history, SeriesId id) {
  const Series& series = catalog_.table[id];
  // Only a tag can be empty in a key that is its own series, and its track is then the series'.
  const bool is_alias = series.target != id;
  if (!is_alias && catalog_.tag_names().empty()) return;
  History::TrackId track = is_alias ? gathered_.tracks[id] : kNoTrack;
  if (track == kNoTrack) {
    // A profile has one number for each stack: the first of the row's values that adds up.
    const Measure& measure = catalog_.measure_of(id);
    if (!measure.is_sent || measure.is_mean || measure.over_time != Track::Kind::kSum ||
        stack_measure_.value_or(series.measure) != series.measure ||
        !may_have_stack(catalog_.table.key(id))) {
      return;
    }
    stack_measure_ = series.measure;
    track = stack_track(history, catalog_.table.key(id));
    if (is_alias) gathered_.tracks[id] = track;
  }
  if (gathered_.sums[id] != 0) history.add(track, Amount{gathered_.sums[id]});
}

double Recorder::sum_of_sibling(SeriesId id, const std::string& measure) const {
  const auto found = catalog_.find_measure(measure);
  const SeriesId sibling = found ? catalog_.table.find_sibling(id, *found) : kNoSeries;
  return sibling < gathered_.sums.size() ? gathered_.sums[sibling] : kNothing;
}

void Recorder::write_series(History& history, SeriesId id) {
  const Measure& measure = catalog_.measure_of(id);
  if (!measure.is_sent || (measure.is_mean && measure.quotients.empty())) return;
  History::TrackId& track = gathered_.tracks[id];
  if (track == kNoTrack) track = series_track(history, id);
  const Amount sum{gathered_.sums[id]};
  if (measure.is_mean) {
    const Quotient& mean = measure.quotients.front();
    history.add(track, Amount{sum_of_sibling(id, mean.dividend)},
                Amount{sum_of_sibling(id, mean.divisor)});
  } else if (measure.is_of_events()) {
    history.add(track, histogram_of(std::exchange(gathered_.events[id], {})));
  } else if (measure.is_histogram()) {
    history.add(track, gathered_.histograms[id]);
  } else if (measure.over_time == Track::Kind::kMean) {
    history.add(track, sum, Amount{std::exchange(gathered_.weights[id].sum, 0)});
  } else {
    history.add(track, sum);
  }
}

void Recorder::flush() {
  History& history = *context_.history;
  if (!std::exchange(gathered_.has_any, false)) return;
  if (!history.is_recording(arrived_)) return give_up();
  const MemoryScope scope = history.charged();
  gathered_.tracks.resize(gathered_.sums.size(), kNoTrack);
  const std::int64_t segment = history.begin_record(name_, time_, arrived_);
  if (std::exchange(gathered_.segment, segment) != segment) {
    std::ranges::fill(gathered_.tracks, kNoTrack);
  }
  std::vector<SeriesId>& touched = gathered_.touched;
  const std::size_t keys = touched.size();
  for (std::size_t at = 0; at < keys; ++at) {
    write_stack(history, touched[at]);
    if (!history.has_room(arrived_)) return;
  }
  for (std::size_t at = 0; at < keys; ++at) {
    const SeriesId id = touched[at];
    const SeriesId target = catalog_.table[id].target;
    if (target != id) sum_of(target) += gathered_.sums[id];
  }
  for (const SeriesId id : touched) {
    if (catalog_.table[id].target == id) write_series(history, id);
    if (!history.has_room(arrived_)) return;
  }
  if (const double sum = std::exchange(gathered_.of_unknown_keys, 0); sum != 0 && stack_measure_) {
    history.add(stack_track(history, {}), Amount{sum});
  }
  for (const SeriesId id : touched) gathered_.sums[id] = kNothing;
  touched.clear();
  gathered_.histograms.clear();
  history.end_record();
}

void Recorder::forget(std::span<const SeriesId> ids) {
  const auto is_touched = [this](SeriesId id) {
    return id < gathered_.sums.size() && !is_nothing(gathered_.sums[id]);
  };
  if (std::ranges::any_of(ids, is_touched)) flush();
  for (const SeriesId id : ids) {
    if (id < gathered_.tracks.size()) gathered_.tracks[id] = kNoTrack;
    if (id < gathered_.weights.size()) gathered_.weights[id] = {};
  }
  if (catalog_.table.live_count() > 0) return;
  flush();
  gathered_ = {};
}

}  // namespace fifomux
