#include "aggregate/window/accumulator.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "aggregate/window/snapshot.hpp"
#include "aggregate/window/top.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kLongSilenceInBlocks = 60;

}  // namespace

Accumulator::Accumulator(AggregateContext& context, std::shared_ptr<Catalog> catalog,
                         std::size_t top)
    : context_(context), catalog_(std::move(catalog)), series_(context, *catalog_), top_(top) {}

void Accumulator::record_as(const std::string& name) {
  if (context_.history != nullptr) {
    recorder_ = std::make_unique<Recorder>(context_, *catalog_, name);
  }
}

MeasureId Accumulator::add_measure(Measure measure) {
  needs_samples_ |= measure.samples != Samples::Need::kNone || measure.is_of_events();
  sends_zeros_ |= measure.sends_zeros;
  catalog_->measures.push_back(std::move(measure));
  return static_cast<MeasureId>(catalog_->measures.size() - 1);
}

void Accumulator::note_block(PrintedTime time) {
  arrivals_.note_block(time, context_.now.uncertainty);
  last_tick_ = context_.now.number;
  arrived_ = context_.now.arrived;
}

bool Accumulator::open_block() {
  window_is_open_ = true;
  if (block_ == Block::kPaused) block_ = Block::kContinued;
  if (block_ != Block::kClosed) return false;
  block_ = Block::kOpen;
  ++block_number_;
  note_block(context_.now.time);
  seen_before_at_ = std::exchange(last_seen_at_, context_.blocks);
  return true;
}

void Accumulator::pause_block() {
  if (!is_reading()) return;
  const bool is_counted = std::exchange(block_, Block::kPaused) == Block::kContinued;
  const WindowSettings& settings = context_.settings;
  if (settings.has_intervals()) return send_if_due(context_.now.second());
  if (!is_counted) ++blocks_in_window_;
  if (turn_.waits_for || (!is_counted && blocks_in_window_ >= settings.chunks)) {
    close_window(context_.now.second());
  } else if (is_counted && settings.chunks == 1) {
    send_rest();
  }
}

/// Whether the window can have a time that others have had, and overwrite none of their points.
bool Accumulator::can_share(Timestamp time) const {
  if (time > turn_.latest) return true;
  // The table cannot tell if a series was forgotten meanwhile, or is yet to be added as _other or
  // as a zero, or if a sink gives two values of a tag the same name.
  const bool is_unsure =
      time <= forgotten_until_ || is_ranked() || sends_zeros_ || !catalog_->tag_names().empty();
  if (is_unsure && context_.settings.same_second != SameSecond::kShare) return false;
  return std::ranges::none_of(window_.series(), [&](SeriesId id) {
    return catalog_->table.last_sent()[id] >= SeriesTable::second_of(time);
  });
}

void Accumulator::forget_times() {
  const Timestamp now = context_.now.second();
  if (turn_.latest > now) turn_.latest = turn_.last = forgotten_until_ = now - 1s;
  if (turn_.waits_for) context_.stamps.wait_for(turn_, now);
}

/// Sends rows that continued a block after its window was sent. They get that window's timestamp,
/// unless they would overwrite a point.
void Accumulator::send_rest() {
  if (can_share(turn_.last)) return send_window(turn_.last, Sweep::kNo);
  if (context_.settings.same_second != SameSecond::kShare) {
    return close_window(context_.now.second());
  }
  send_window(context_.stamps.of_cut(turn_, context_.now.second(), true, {}), Sweep::kNo);
}

void Accumulator::end_block() {
  pause_block();
  block_ = Block::kClosed;
}

void Accumulator::complete_tick() {
  if (last_tick_ == context_.now.number || !sends_zeros_ || is_reading() ||
      catalog_->table.live_count() == 0) {
    return;
  }
  window_is_open_ = true;
  note_block(context_.now.last_block);
  context_.stamps.note_block();
  const Block before = std::exchange(block_, Block::kOpen);
  pause_block();
  block_ = before;
}

template <typename Value>
void Accumulator::add_samples(std::span<const Place> places, std::span<const Value> values,
                              std::span<const ValueName> row) {
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (places[index].series == kNoSeries) continue;
    const Series& series = catalog_->table[places[index].series];
    const Measure& measure = catalog_->measures[series.measure];
    if (measure.is_of_events()) {
      window_.observations(series.slot).add(Number(values[index]).to_double());
    } else if (measure.samples == Samples::Need::kNone) {
      continue;
    } else if (measure.merge == Samples::Merge::kSum) {
      window_.samples(series.slot).add(block_number_, values[index], measure.samples);
    } else {
      const auto excess = window_.samples(series.slot)
                              .merge(block_number_, Number(values[index]),
                                     weight_of(values, index, row), measure.merge, measure.samples);
      if (excess) window_.add(series.slot, Number() -= *excess);
    }
  }
}

void Accumulator::add(std::span<const Place> places, const Values& values,
                      std::span<const ValueName> row) {
  values.visit([&](auto each) {
    window_.add_all(places, each, catalog_->table);
    if (needs_samples_) add_samples(places, each, row);
  });
  if (recorder_) recorder_->add(places, values, row, block_number_);
}

void Accumulator::update_history() {
  if (recorder_ && !is_reading()) recorder_->flush();
}

void Accumulator::add(Place place, const Histogram& histogram) {
  const SeriesId id = place.series;
  Series& series = catalog_->table[id];
  const std::size_t merged =
      window_.holds(id, series) ? window_.histogram(series.slot).buckets().size() : 0;
  if (std::max(merged, histogram.buckets().size()) > context_.settings.max_buckets) {
    return context_.warn(Warning::kOverBuckets, 1);
  }
  const Window::Slot slot = window_.enter(id, series);
  window_.histogram(slot).add(histogram);
  window_.add(slot, Number(histogram.count()));
  if (recorder_) recorder_->add(place, histogram);
}

void Accumulator::add_to_stack(SeriesId key, MeasureId measure, const Number& value) {
  if (key == kNoSeries) key = series_.other_stacks(measure);
  catalog_->table[key].last_window = window_number_;
  if (!stacks_) stacks_ = std::make_unique<Window>();
  stacks_->add(stacks_->enter(key, catalog_->table[key]), value);
}

void Accumulator::stamp_series(Timestamp time) {
  const std::uint32_t second = SeriesTable::second_of(time);
  const std::uint32_t window = window_number_;
  std::uint32_t* const last_sent = catalog_->table.last_sent().data();
  for (Series* const all = catalog_->table.data(); const SeriesId id : window_.series()) {
    last_sent[id] = second;
    all[id].last_window = window;
    // Only for speed: with a stale slot, a branch of Window::add_all() would be mispredicted.
    all[id].slot = Series::kNoSlot;
  }
}

/// Call after stamp_series(): a series that is sent as 0 must not count as seen, or it would never
/// be forgotten.
void Accumulator::add_zeros(Timestamp time) {
  for (const SeriesId id : series_.absent_from(window_number_)) {
    window_.enter(id, catalog_->table[id]);
    catalog_->table.last_sent()[id] = SeriesTable::second_of(time);
  }
}

void Accumulator::warn_of_negative_counts() const {
  const auto needs_shape = [](const Quantity& quantity) {
    return quantity.statistic.kind == Statistic::Kind::kPercentile ||
           quantity.statistic.kind == Statistic::Kind::kDistribution;
  };
  for (Window::Slot slot = 0; const Histogram* histogram = window_.find_histogram(slot); ++slot) {
    if (histogram->has_negative_count() &&
        std::ranges::any_of(catalog_->measure_of(window_.series()[slot]).quantities, needs_shape)) {
      context_.warn(Warning::kNegativeCounts, 1);
    }
  }
}

/// How long a window's gauges stay valid, if no other window follows.
Duration Accumulator::lifetime() const {
  const WindowSettings& settings = context_.settings;
  const std::optional<Duration> period = arrivals_.period();
  const Duration by_blocks = period ? std::max<Duration>(3 * *period, 10s) : settings.chunks * 1min;
  return std::max(by_blocks, 3 * settings.interval);
}

void Accumulator::send_window(Timestamp time, Sweep sweep, Zeros zeros) {
  // No allocation may fail here, since the sinks must hear of every series that is forgotten.
  const auto lenient = MemoryScope::lenient();
  Window next(window_.size());  // one window is mostly like the last
  window_.finish_samples();
  if (is_ranked()) keep_top(top_, window_, *catalog_, series_);
  window_.build_histograms(*catalog_);
  warn_of_negative_counts();

  Snapshot::Contents contents{.first_zero = window_.size(),
                              .quotients = {window_, *catalog_},
                              .time = time,
                              .span = last_span_,
                              .freshness = {arrived_, lifetime()}};
  stamp_series(time);  // after the quotients, which need the slots that this clears
  if (zeros == Zeros::kYes) add_zeros(time);
  contents.first_stack = window_.size();
  if (const auto stacks = std::move(stacks_)) {
    for (Window::Slot slot = 0; slot < stacks->size(); ++slot) {
      window_.take(*stacks, slot, catalog_->table[stacks->series()[slot]]);
    }
  }
  contents.window = std::exchange(window_, std::move(next));
  if (sweep == Sweep::kYes) contents.forgotten = series_.forget_stale(window_number_);
  if (recorder_) recorder_->forget(contents.forgotten);
  for (const SeriesId id : contents.forgotten) {
    const Timestamp sent{std::chrono::seconds(catalog_->table.last_sent()[id])};
    forgotten_until_ = std::max(forgotten_until_, sent);
  }
  window_is_open_ = is_reading();
  context_.receiver.send(std::make_shared<Snapshot>(catalog_, std::move(contents)),
                         context_.audience);
}

void Accumulator::finish_window(Timestamp time, Sweep sweep) {
  const bool is_timed = context_.settings.live || context_.settings.clock == Clock::kInput;
  last_span_ = is_timed ? arrivals_.close_window() : std::nullopt;
  blocks_in_span_ = std::exchange(blocks_in_window_, 0);
  send_window(time, sweep, sends_zeros_ ? Zeros::kYes : Zeros::kNo);
  ++window_number_;
}

void Accumulator::close_window(Timestamp time, Sweep sweep) {
  if (!window_is_open_) return;
  const auto stamp =
      context_.stamps.of_closed(turn_, time, can_share(time), series_.is_filling_up());
  if (!stamp) return;
  if (context_.settings.same_second == SameSecond::kShift && *stamp - time > kSmallClockStep) {
    context_.warn(Warning::kSameSecond, 1);
  }
  finish_window(*stamp, sweep);
}

void Accumulator::send_if_due(Timestamp now) {
  if (is_reading()) return;
  if (const auto stamp = context_.stamps.of_waiting(turn_, now)) finish_window(*stamp, Sweep::kYes);
}

void Accumulator::cut_window(Timestamp time, Sweep sweep) {
  if (!window_is_open_) return;
  const auto per_block =
      last_span_ && blocks_in_span_ > 0 ? *last_span_ / blocks_in_span_ : arrivals_.last_gap();
  if (is_reading()) arrivals_.split_block();
  finish_window(
      context_.stamps.of_cut(turn_, time, can_share(time), per_block * context_.settings.chunks),
      sweep);
}

void Accumulator::release_series() {
  const auto lenient = MemoryScope::lenient();
  window_is_open_ = false;
  turn_.waits_for.reset();
  forgotten_until_ = turn_.latest;
  stacks_.reset();
  window_ = Window();
  if (recorder_) recorder_->flush();
  Snapshot::Contents contents{.forgotten = series_.forget_all()};
  if (recorder_) recorder_->forget(contents.forgotten);
  if (contents.forgotten.empty()) return;
  context_.receiver.send(std::make_shared<Snapshot>(catalog_, std::move(contents)),
                         context_.audience);
}

bool Accumulator::should_make_room_for(const Accumulator& other, bool has_baselines) const {
  // Silence is measured in the input's blocks, so that it means the same in a file.
  const std::uint64_t silence = context_.blocks - last_seen_at_;
  const std::uint64_t usual_gap = seen_before_at_ == 0 ? 0 : last_seen_at_ - seen_before_at_;
  if (last_seen_at_ >= other.seen_before_at_ || silence <= 2 * usual_gap) return false;
  // This one may just print less often, and would never get its room back from `other`. So it gives
  // way only to one with at most half as many keys, not counting the series _other.
  const std::size_t other_keys = std::max<std::size_t>(other.catalog_->table.live_count(), 2) - 1;
  if (catalog_->table.live_count() < 2 * other_keys) return false;
  const bool loses_nothing = !has_baselines && !window_is_open_;
  return loses_nothing || silence >= kLongSilenceInBlocks;
}

void Accumulator::persist(Archive& archive) {
  archive(series_, window_, stacks_, block_, block_number_, arrivals_, last_seen_at_,
          seen_before_at_, window_is_open_, window_number_, blocks_in_window_);
  if (archive.is_of_release_2()) return Release2::load(archive, *this);
  archive(turn_, forgotten_until_, last_span_, blocks_in_span_, last_tick_);
}

}  // namespace fifomux
