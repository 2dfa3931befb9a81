#include "aggregate/accumulator.hpp"

#include <algorithm>
#include <utility>

#include "aggregate/snapshot.hpp"
#include "aggregate/top.hpp"
#include "base/memory.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kLongSilenceInBlocks = 60;

}  // namespace

Accumulator::Accumulator(AggregateContext& context, std::shared_ptr<Catalog> catalog,
                         std::size_t top)
    : context_(context),
      catalog_(std::move(catalog)),
      series_(context, *catalog_),
      top_(top),
      timestamper_(context, *catalog_, window_) {
  if (is_ranked()) timestamper_.expect_late_series();
}

MeasureId Accumulator::add_measure(Measure measure) {
  needs_samples_ |= measure.samples != Samples::Need::kNone || measure.is_of_events();
  sends_zeros_ |= measure.sends_zeros;
  if (sends_zeros_) timestamper_.expect_late_series();
  catalog_->measures.push_back(std::move(measure));
  return static_cast<MeasureId>(catalog_->measures.size() - 1);
}

bool Accumulator::open_block() {
  window_is_open_ = true;
  if (block_ == Block::kPaused) block_ = Block::kContinued;
  if (block_ != Block::kClosed) return false;
  block_ = Block::kOpen;
  ++block_number_;
  arrivals_.note_block(context_.now.steady, context_.uncertainty);
  seen_before_at_ = std::exchange(last_seen_at_, context_.blocks);
  return true;
}

void Accumulator::pause_block() {
  if (!is_reading()) return;
  const bool is_counted = std::exchange(block_, Block::kPaused) == Block::kContinued;
  const WindowSettings& settings = context_.settings;
  if (settings.interval != Duration::zero()) return send_if_due(context_.this_second());
  if (timestamper_.is_waiting() || (!is_counted && ++blocks_in_window_ >= settings.chunks)) {
    close_window(context_.this_second());
  } else if (is_counted && settings.chunks == 1) {
    send_rest();
  }
}

/// Sends rows that continued a block after its window was sent. They get that window's timestamp,
/// unless they would overwrite a point.
void Accumulator::send_rest() {
  const Timestamp last = timestamper_.last_time();
  if (timestamper_.can_share(last)) return send_window(last, Sweep::kNo);
  if (context_.settings.same_second != SameSecond::kShare) {
    return close_window(context_.this_second());
  }
  send_window(context_.this_second(), Sweep::kNo);
}

void Accumulator::end_block() {
  pause_block();
  block_ = Block::kClosed;
}

bool Accumulator::add_empty_block(Instant time) {
  if (!sends_zeros_ || is_reading() || catalog_->table.live_count() == 0) return false;
  window_is_open_ = true;
  arrivals_.note_block(time, context_.uncertainty);
  const Block before = std::exchange(block_, Block::kOpen);
  pause_block();
  block_ = before;
  return true;
}

template <typename Value>
void Accumulator::add_samples(std::span<const Place> places, std::span<const Value> values,
                              std::span<const ValueName> row) {
  const auto weight_of = [&](std::size_t index) {
    const auto count = std::ranges::find(row, ValueName::Kind::kCount, &ValueName::kind);
    if (count == row.end()) return 1.0;
    const auto column = static_cast<std::size_t>(count - row.begin());
    return std::max(Number(values[index - index % row.size() + column]).to_double(), 0.0);
  };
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
                              .merge(block_number_, Number(values[index]), weight_of(index),
                                     measure.merge, measure.samples);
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
}

void Accumulator::add(SeriesId id, const Histogram& histogram) {
  Series& series = catalog_->table[id];
  const std::size_t merged =
      window_.holds(id, series) ? window_.histogram(series.slot).buckets().size() : 0;
  if (std::max(merged, histogram.buckets().size()) > context_.settings.max_buckets) {
    return context_.receiver.warn(Warning::kOverBuckets, 1);
  }
  const Window::Slot slot = window_.enter(id, series);
  window_.histogram(slot).add(histogram);
  window_.add(slot, Number(histogram.count()));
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
      context_.receiver.warn(Warning::kNegativeCounts, 1);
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
                              .freshness = {arrivals_.last_block() + context_.lag, lifetime()}};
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
  timestamper_.note_sent(time, contents.forgotten);
  window_is_open_ = is_reading();
  context_.receiver.send(std::make_shared<Snapshot>(catalog_, std::move(contents)));
}

void Accumulator::finish_window(Timestamp time, Sweep sweep) {
  const bool is_timed = context_.settings.live || context_.settings.clock == Clock::kInput;
  last_span_ = is_timed ? arrivals_.close_window() : std::nullopt;
  timestamper_.stop_waiting();
  send_window(time, sweep, sends_zeros_ ? Zeros::kYes : Zeros::kNo);
  blocks_in_window_ = 0;
  ++window_number_;
}

void Accumulator::close_window(Timestamp time, Sweep sweep) {
  if (!window_is_open_) return;
  if (const auto stamp = timestamper_.time_of_closed(time, series_.is_filling_up())) {
    finish_window(*stamp, sweep);
  }
}

void Accumulator::send_if_due(Timestamp now) {
  if (is_reading()) return;
  if (const auto stamp = timestamper_.time_if_due(now)) finish_window(*stamp, Sweep::kYes);
}

/// How long a whole window takes; zero if that is not known.
std::chrono::seconds Accumulator::length_by_chunks() const {
  const Instant::duration length =
      last_span_.value_or(arrivals_.last_gap() * context_.settings.chunks);
  const auto whole = std::chrono::round<std::chrono::seconds>(length);
  return std::min<std::chrono::seconds>(whole > 0s ? whole : context_.inherited.window_length(),
                                        Timestamper::kLongestLead);
}

void Accumulator::cut_window(Timestamp time, Sweep sweep) {
  if (!window_is_open_) return;
  const WindowSettings& settings = context_.settings;
  const bool is_partial = settings.same_second != SameSecond::kShare && settings.live &&
                          settings.interval == Duration::zero() && settings.chunks > 1;
  const std::chrono::seconds length = is_partial ? length_by_chunks() : 0s;
  if (is_reading()) arrivals_.split_block();
  finish_window(timestamper_.time_of_cut(time, length), sweep);
  timestamper_.reserve_after_cut(length);
}

void Accumulator::release_series() {
  const auto lenient = MemoryScope::lenient();
  window_is_open_ = false;
  timestamper_.stop_waiting();
  timestamper_.note_all_forgotten();
  stacks_.reset();
  window_ = Window();
  Snapshot::Contents contents{.forgotten = series_.forget_all()};
  if (contents.forgotten.empty()) return;
  context_.receiver.send(std::make_shared<Snapshot>(catalog_, std::move(contents)));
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
          seen_before_at_, window_is_open_, window_number_, blocks_in_window_, timestamper_,
          last_span_);
}

}  // namespace fifomux
