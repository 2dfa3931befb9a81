#include "sink/totals/totals_encoder.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using Shown = StoredSeries::Shown;

// How long before its first point a counter's 0 is dated. With no earlier window to go by, that is
// less than a second, since the previous daemon may have sent a sample one second earlier.
constexpr Duration kFirstLead = 900ms;
constexpr Duration kLongestLead = 1min;
// Repeats and ends are dated this far back. They must come before any window that is still on its
// way, even if the next daemon sends that.
constexpr Duration kLag = 5s;
// A histogram repeats its labels for each bucket.
constexpr Bytes kLargestReading = 256 * kKiB;

constexpr std::size_t kSeriesInStep = 2048;
constexpr Bytes kBytesInStep = 64 * kKiB;
// The pause between two walks, for each series. It is some hundred times what a visit takes.
constexpr std::chrono::microseconds kPausePerSeries{20};

/// The time for a repeat or an end. It follows the input's clock, which may be the tracer's own.
WallTime lagging_time(const StoredSeries& series, Moment now) {
  using std::chrono::floor;
  using std::chrono::seconds;
  return std::min(series.time + floor<seconds>(now.steady - series.updated),
                  floor<seconds>(now.wall)) -
         kLag;
}

bool has_new_bounds(const StoredSeries& series) {
  return series.distribution &&
         series.distribution->bounds->list() != series.distribution->bounds_pushed;
}

}  // namespace

TotalsEncoder::TotalsEncoder(std::unique_ptr<TotalsFormat> format, RecordReceiver& out,
                             Ledger& ledger, Clock clock, TotalsSettings settings)
    : format_(std::move(format)),
      out_(out),
      clock_(std::move(clock)),
      store_(*format_, *this, ledger, settings.store),
      repeat_(settings.repeat) {}

void TotalsEncoder::configure(const TotalsSettings& settings) {
  store_.configure(settings.store);
  repeat_ = settings.repeat;
}

void TotalsEncoder::send(const ClosedWindow& window, std::span<const Point> points) {
  store_.add(window, points, clock_());
  const auto shared = MemoryScope::uncharged();
  format_->flush(out_);
}

Bytes TotalsEncoder::size_of(const StoredSeries& series) const {
  const bool has_bounds = series.distribution && !store_.is_native(series);
  return format_->size_of(series, has_bounds ? series.distribution->bounds->list()->size() : 0);
}

bool TotalsEncoder::has_new_form(const StoredSeries& series) const {
  return series.distribution && series.distribution->was_pushed_native != store_.is_native(series);
}

/// increase() sees only what lies between two readings. So the old total goes first, if the series
/// or any of its buckets is new to the receiver, or has been missing for a while.
bool TotalsEncoder::adding(StoredSeries& series) {
  if (series.distribution && size_of(series) > kLargestReading) return false;
  if (series.family->type == MetricType::kGauge) return true;
  const Timestamp earlier = series.aggregation->earlier_time;
  const bool has_earlier = earlier != Timestamp() && earlier < series.time;
  if (series.shown != Shown::kValue || has_new_bounds(series) || has_new_form(series) ||
      (has_earlier && series.last_pushed < earlier) ||
      series.time - series.last_pushed > kLongestLead + repeat_) {
    const Duration lead =
        has_earlier ? std::min<Duration>(series.time - earlier, kLongestLead) : kFirstLead;
    push(series, series.time - lead, Reading::Kind::kValue);
  }
  return true;
}

void TotalsEncoder::added(StoredSeries& series, std::uint32_t points) {
  push(series, series.time, Reading::Kind::kValue, points);
}

void TotalsEncoder::push(StoredSeries& series, WallTime time, Reading::Kind kind,
                         std::uint32_t points) {
  const auto shared = MemoryScope::uncharged();
  const bool is_value = kind == Reading::Kind::kValue;
  if (is_value && has_new_form(series)) {
    // The two forms are different series to a receiver, which must not have both at once.
    if (series.shown == Shown::kValue) push(series, time, Reading::Kind::kEnd);
    series.distribution->was_pushed_native = store_.is_native(series);
  }
  // Samples must advance, unless the clock has been set back so far that the last was in the
  // future.
  if (series.last_pushed - time > kFarthestAhead &&
      series.last_pushed - clock_().wall > kFarthestAhead) {
    series.last_pushed = series.first_pushed = {};
  }
  time = series.last_pushed = std::max(time, series.last_pushed + 1ms);
  if (series.first_pushed == WallTime()) series.first_pushed = time;
  const Shown before = std::exchange(series.shown, is_value ? Shown::kValue : Shown::kEnd);
  if (!series.distribution) return format_->add({series, time, kind, {}, points}, out_);

  std::shared_ptr<const BoundList>& bounds = series.distribution->bounds_pushed;
  const bool is_native = series.distribution->was_pushed_native;
  if (is_value && has_new_bounds(series)) {
    const auto old = std::exchange(bounds, series.distribution->bounds->list());
    BoundList gone;
    if (before == Shown::kValue && !is_native) {
      std::ranges::set_difference(*old, *bounds, std::back_inserter(gone), {}, &Bound::value,
                                  &Bound::value);
    }
    if (!gone.empty()) format_->add({series, time, Reading::Kind::kEndOfBounds, gone, 0}, out_);
  }
  format_->add({series, time, kind, *bounds, points, is_native}, out_);
}

bool TotalsEncoder::has_ended(const StoredSeries& series, Instant now) const {
  // An aggregation also forgets its series at a reload, after which another may continue them. So
  // they end only once they are overdue.
  return phase_ == Phase::kEnding || store_.has_expired(series, now) ||
         (!series.aggregation->has_series && series.is_overdue(now));
}

/// Ends or repeats it, if that is due. Returns whether the store can let go of it.
bool TotalsEncoder::end_or_repeat(StoredSeries& series, Moment now, Backlog backlog) {
  if (series.shown == Shown::kNothing) return true;
  const WallTime time = lagging_time(series, now);
  // It is kept for a while, or the 0 of a new series with these labels could be dated before its
  // end.
  if (series.shown == Shown::kEnd) return time - series.last_pushed > kLongestLead;
  if (has_ended(series, now.steady)) {
    const bool is_gauge = series.family->type == MetricType::kGauge;
    push(series, is_gauge ? std::max<WallTime>(time, series.aggregation->time) : time,
         Reading::Kind::kEnd);
  } else if (backlog == Backlog::kNone && time - series.last_pushed >= repeat_ &&
             size_of(series) <= kLargestReading) {
    push(series, time - (time - series.last_pushed) % repeat_, Reading::Kind::kValue);
  } else {
    return false;
  }
  pushed_in_step_ += size_of(series);
  return false;
}

Instant TotalsEncoder::advance(Backlog backlog) {
  const Moment moment = clock_();
  const Instant now = moment.steady;
  if (phase_ == Phase::kEnded || (phase_ == Phase::kRunning && store_.index().size() == 0)) {
    return Instant::max();
  }
  if (now < next_step_) return next_step_;
  std::size_t left = kSeriesInStep;
  pushed_in_step_ = 0;
  const bool has_more = store_.index().walk(cursor_, [&](StoredSeries& series) {
    const bool is_done = end_or_repeat(series, moment, backlog);
    return SeriesIndex::Visit{is_done, --left == 0 || pushed_in_step_ >= kBytesInStep};
  });
  format_->flush(out_);
  if (has_more) return now;
  if (phase_ == Phase::kEnding) phase_ = Phase::kEnded;
  const auto series = static_cast<std::int64_t>(store_.index().size());
  return next_step_ = now + std::max<Instant::duration>(1s, kPausePerSeries * series);
}

void TotalsEncoder::set_ending(bool is_ending) {
  if (is_ending == (phase_ != Phase::kRunning)) return;
  phase_ = is_ending ? Phase::kEnding : Phase::kRunning;
  cursor_ = {};
  next_step_ = {};
}

}  // namespace fifomux
