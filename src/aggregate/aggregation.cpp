#include "aggregate/aggregation.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "metric/key.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostMeasures = 256;
// Blocks that come closer together than this were waiting in the pipe.
constexpr auto kBacklogGap = 20ms;

}  // namespace

Aggregation::Aggregation(AggregateContext& context, std::string name)
    : context_(context),
      name_(std::move(name)),
      top_(context.settings.arithmetic(name_, {}).top),
      series_(context),
      window_(context, series_, measures_) {
  measure_of({}, false);
}

Aggregation::Aggregation(AggregateContext& context, const RatioRule& ratio)
    : Aggregation(context, ratio.name) {
  const Arithmetic arithmetic = context.settings.arithmetic(name_, {});
  if (top_ == 0) top_ = context.settings.arithmetic(ratio.of, {}).top;
  for (const char* operand : {"dividend", "divisor"}) {
    measures_.emplace_back(ValueName{operand}, false, Arithmetic{.drop = true}, false).is_operand =
        true;
  }
  if (!arithmetic.drop) {
    window_.add_quotient({kDividend, kDivisor, ratio.scale, {{Statistic::Kind::kLevel}}});
  }
}

void Aggregation::feed(Aggregation& ratio, MeasureId as) {
  feeds_.push_back({&ratio, as});
  measures_.front().is_operand = true;
}

std::optional<MeasureId> Aggregation::measure_of(ValueName name, bool of_histograms) {
  for (MeasureId id = 0; const Measure& measure : measures_) {
    if (measure.name == name.text && measure.is_histogram == of_histograms) return id;
    ++id;
  }
  if (measures_.size() == kMostMeasures) {
    context_.receiver.note(Note::kOverAggregations, 1);
    return std::nullopt;
  }
  measures_.emplace_back(name, of_histograms, context_.settings.arithmetic(name_, name.text),
                         top_ > 0);
  if (!of_histograms && !name.text.empty()) find_quotients();
  return static_cast<MeasureId>(measures_.size() - 1);
}

/// Sets up the ratios between named values that the newest measure completes.
void Aggregation::find_quotients() {
  const auto id_of = [&](const std::string& name) {
    return static_cast<MeasureId>(std::ranges::find(measures_, name, &Measure::name) -
                                  measures_.begin());
  };
  for (const RatioRule& ratio : context_.settings.ratios) {
    Measure& newest = measures_.back();
    if (newest.name != ratio.of && newest.name != ratio.per) continue;
    newest.is_operand = true;
    if (std::max(id_of(ratio.of), id_of(ratio.per)) == measures_.size()) continue;
    if (context_.settings.arithmetic(name_, ratio.name).drop) continue;
    window_.add_quotient({id_of(ratio.of),
                          id_of(ratio.per),
                          ratio.scale,
                          {{Statistic::Kind::kLevel}, name_suffix(ratio.name)}});
  }
}

bool Aggregation::open_block() {
  window_open_ = true;
  if (std::exchange(state_, State::kOpen) != State::kClosed) return false;
  if (keys_carried_over_ < keys_in_last_block_) context_.keys_lost = true;
  keys_in_last_block_ = std::exchange(keys_in_block_, 0);
  keys_carried_over_ = 0;
  ++block_;
  block_counted_ = false;
  block_arrived_ = context_.now.steady;
  return true;
}

void Aggregation::add(std::span<const Row> rows) {
  if (growth_.active() && !measures_.front().cumulative) {
    for (const Row& row : rows) growth_.see(row.key, static_cast<double>(row.value));
  }
  constexpr std::size_t kAtOnce = 128;
  SeriesTable& table = series_.table();
  std::array<SeriesId, kAtOnce> guesses;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (index % kAtOnce == 0) {
      table.guess(rows.subspan(index, std::min(kAtOnce, rows.size() - index)), guesses);
    }
    const Row& row = rows[index];
    SeriesId id = guesses[index % kAtOnce];
    if (id != kNoSeries && !table[id].has_key(row.key, row.digest, 0)) [[unlikely]] {
      id = table.find(row.key, row.digest, 0);
    }
    if (id == kNoSeries || !table[id].direct || !table[id].add_small(row.value)) [[unlikely]] {
      add_value(row.key, 0, Number(row.value));
    } else if (!table[id].in_window) {
      window_.enter(id);
    }
  }
}

void Aggregation::add(std::string_view key, ValueName name, const Number& value) {
  if (const auto measure = measure_of(name, false)) add_value(key, *measure, value);
}

void Aggregation::add_value(std::string_view key, MeasureId id, const Number& value) {
  const Measure& measure = measures_[id];
  if (!measure.is_wanted()) return;
  const SeriesSet::Place place = series_.place(key, id, window_number_);
  if (place.series == kNoSeries) return;
  if (measure.cumulative) {
    Amount* total = running_total(place);
    if (total != nullptr && !measure.is_average) total->value += value;
    return;
  }
  if (place.key == place.series) {
    series_.table()[place.key].direct = !measure.needs_samples && feeds_.empty();
  }
  count(place, value);
}

void Aggregation::add(std::string_view key, ValueName name, const Histogram& histogram) {
  const auto id = measure_of(name, true);
  if (!id || !measures_[*id].is_wanted()) return;
  const SeriesSet::Place place = series_.place(key, *id, window_number_);
  if (place.series == kNoSeries) return;
  if (!measures_[*id].cumulative) {
    if (growth_.active()) growth_.see(key, static_cast<double>(histogram.count()));
    return count(place, histogram);
  }
  Amount* total = running_total(place);
  if (total == nullptr) return;
  if (total->histogram.buckets().size() > context_.settings.max_buckets) {
    return context_.receiver.note(Note::kOverBuckets, 1);
  }
  total->histogram.add(histogram);
}

void Aggregation::count(SeriesSet::Place place, const Number& value) {
  window_.add(place.series, block_, value);
  count_stack(place, value);
  const Series& series = series_.table()[place.key == kNoSeries ? place.series : place.key];
  if (series.measure != 0 || series.role == Series::Role::kRemainder) return;
  for (const Feed& feed : feeds_) {
    feed.ratio->open_block();
    feed.ratio->add_value(without_detail(series.key()), feed.as, value);
  }
}

void Aggregation::count(SeriesSet::Place place, const Histogram& histogram) {
  window_.add(place.series, histogram);
  count_stack(place, Number(histogram.count()));
}

void Aggregation::count_stack(SeriesSet::Place place, const Number& value) {
  if (!context_.settings.whole_stacks || place.key == place.series) return;
  SeriesTable& table = series_.table();
  // A flame graph has one width for each stack: the first of the row's values.
  const auto lead = std::ranges::find_if(measures_, &Measure::has_stacks);
  Measure& measure = measures_[table[place.series].measure];
  if ((lead != measures_.end() && &*lead != &measure) || measure.quantities.empty()) return;
  if (place.key == kNoSeries ? !measure.has_stacks : folded_stack(table[place.key].key()).empty()) {
    return;
  }
  measure.has_stacks = true;
  window_.add_to_stack(place.key, value);
}

/// Where a running total is to be added; nothing if its key cannot be remembered.
Amount* Aggregation::running_total(SeriesSet::Place place) {
  if (place.key == kNoSeries) {
    context_.receiver.note(Note::kOverKeys, 1);
    return nullptr;
  }
  std::unique_ptr<Baseline>& baseline = series_.table()[place.key].extra().baseline;
  if (!baseline) baseline = std::make_unique<Baseline>();
  // More of a total whose difference was taken at a pause. It can only mend the baseline.
  if (baseline->previous_block == block_) return &baseline->previous;
  if (std::exchange(baseline->current_block, block_) != block_) {
    baseline->current.value = {};
    baseline->current.histogram.clear();
    totals_.push_back(place.key);
    ++keys_in_block_;
    if (baseline->previous_block != 0 && baseline->previous_block + 1 == block_) {
      ++keys_carried_over_;
    }
  }
  return &baseline->current;
}

void Aggregation::take_difference(SeriesId key, bool new_keys_count) {
  const Series& series = series_.table()[key];
  const SeriesSet::Place place{key, series.target};
  Baseline& baseline = *series.extra_if_any->baseline;
  // After an absence, a key may have been cleared or may have grown unseen: it starts afresh.
  const bool has_base =
      baseline.previous_block == 0 ? new_keys_count : baseline.previous_block + 1 == block_;
  if (!has_base) {
    // Only a baseline.
  } else if (measures_[series.measure].is_histogram) {
    const auto growth = baseline.current.histogram.growth_since(baseline.previous.histogram);
    growth ? count(place, *growth) : context_.receiver.note(Note::kFall, 1);
  } else {
    const Number growth = baseline.current.value - baseline.previous.value;
    growth >= Number() ? count(place, growth) : context_.receiver.note(Note::kFall, 1);
  }
  std::swap(baseline.previous, baseline.current);
  baseline.previous_block = block_;
}

void Aggregation::take_differences() {
  const bool after_whole_block = block_ > (context_.first_block_whole ? 1 : 2);
  // Where one key has left, as under trunc(), the one in its place has a past.
  const bool new_keys_count =
      after_whole_block && !context_.keys_lost && keys_carried_over_ == keys_in_last_block_;
  for (const SeriesId key : totals_) take_difference(key, new_keys_count);
  totals_.clear();
}

void Aggregation::pause_block() {
  if (state_ != State::kOpen) return;
  state_ = State::kPaused;
  take_differences();
  const bool is_rest = std::exchange(block_counted_, true);
  if (!is_rest && growth_.active() && growth_.end_block()) {
    const std::vector<Quantity>& sent = measures_.back().quantities;
    const auto adds_up = [](const Quantity& quantity) {
      return quantity.of_histogram || quantity.statistic.kind == Statistic::Kind::kSum ||
             quantity.statistic.kind == Statistic::Kind::kRate;
    };
    if (std::ranges::any_of(sent, adds_up)) context_.receiver.note(Note::kLooksCumulative, 1);
  }
  if (context_.settings.interval != Duration::zero()) return;

  const Timestamp now = std::chrono::floor<std::chrono::seconds>(context_.now.wall);
  if (!is_rest) {
    if (++blocks_in_window_ >= context_.settings.chunks) close(now);
  } else if (context_.settings.chunks == 1) {
    send_window(window_.repeats(last_time_) ? now : last_time_);
  }
}

void Aggregation::end_block() {
  pause_block();
  state_ = State::kClosed;
}

void Aggregation::send_window(Timestamp time) {
  if (top_ > 0) window_.keep_top(top_, window_number_);
  window_.send({name_, time, seconds_, window_number_});
  window_open_ = state_ == State::kOpen;
  last_time_ = time;
}

void Aggregation::close(Timestamp time) {
  if (!window_open_) return;
  const auto earlier = std::exchange(last_window_arrived_, block_arrived_);
  const bool timed = context_.settings.live || context_.settings.clock == Clock::kInput;
  seconds_.reset();
  if (timed && earlier && block_arrived_ - *earlier >= kBacklogGap) {
    seconds_ = std::chrono::duration<double>(block_arrived_ - *earlier).count();
  }
  send_window(time);
  blocks_in_window_ = 0;
  if (totals_.empty()) series_.tidy(window_number_);
  ++window_number_;
}

void Aggregation::forget() {
  if (!window_open_ && std::ranges::none_of(measures_, &Measure::cumulative)) {
    series_.forget_before(window_number_ + 1);
  }
}

}  // namespace fifomux
