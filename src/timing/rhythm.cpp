#include "timing/rhythm.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;

Rhythm::Times at_pace(PrintedTime last_tick, PrintedTime::duration step) {
  // If the next tick comes much sooner than a step after these, the estimate was too late, and must
  // give no rate.
  return {last_tick, step, floor<Duration>(step * 4 / 5)};
}

}  // namespace

bool Rhythm::is_unusual(PrintedTime::duration gap) const {
  return gap >= 2s && per_block_ > 0s && gap >= usual_gap_ * 5 / 2;
}

void Rhythm::note_read(PrintedTime now, PrintedTime::duration gap, std::uint64_t blocks) {
  constexpr std::int64_t kReadsInMean = 16;
  if (gap < kBurstGap && newer_) return;
  const Reading reading{now, ++reads_, blocks};
  if (!newer_ || is_unusual(gap)) {
    older_ = newer_ = reading;
  } else if (reads_ - newer_->reads >= kReadsInMean) {
    older_ = std::exchange(newer_, reading);
  }
  if (blocks > 0) usual_gap_ = std::max(gap, usual_gap_ / 2);
  if (older_ && blocks > older_->blocks) {
    per_read_ = (now - older_->time) / (reads_ - older_->reads);
    per_block_ = (now - older_->time) / static_cast<std::int64_t>(blocks - older_->blocks);
  }
}

void Rhythm::note_backlog(BacklogSize backlog, PrintedTime::duration gap) {
  reads_ += static_cast<std::int64_t>(backlog.ticks);
  const auto printing = per_block_ * static_cast<std::int64_t>(backlog.blocks);
  if (gap < printing || gap >= printing + per_read_) older_ = newer_ = std::nullopt;
}

Rhythm::Times Rhythm::evenly(BacklogSize backlog, PrintedTime last_tick, PrintedTime now) {
  return at_pace(last_tick, (now - last_tick) / static_cast<std::int64_t>(backlog.ticks));
}

std::optional<Rhythm::Times> Rhythm::estimate(BacklogSize backlog, PrintedTime last_tick,
                                              std::optional<PrintedTime> unread_since,
                                              PrintedTime now) const {
  if (backlog.ticks < 2 && !unread_since) return std::nullopt;
  const auto ticks = static_cast<std::int64_t>(std::max<std::size_t>(backlog.ticks, 1));
  const PrintedTime::duration most = (now - last_tick) / ticks;
  // Most scripts print one tick for each read. Of the others, the blocks give the pace.
  const bool is_tick_a_read = per_read_ <= most * 5 / 4 && per_read_ * (ticks + 1) >= most * ticks;
  const PrintedTime::duration step =
      is_tick_a_read ? per_read_ : per_block_ * static_cast<std::int64_t>(backlog.blocks) / ticks;
  // Too few ticks for the gap still fit the pace if the script was ticking when we stopped reading:
  // it may have stopped since.
  const bool was_ticking = unread_since && last_tick + 2 * step >= *unread_since;
  if (step > 0s && step <= most * 2 && (step >= most / 2 || was_ticking)) {
    return at_pace(last_tick, std::min(step, most));
  }
  if (!unread_since) return std::nullopt;
  // Each may be off by the whole absence, so a rate needs a span that is much longer.
  const PrintedTime::duration absence = now - *unread_since;
  return Times{*unread_since - absence / ticks / 2, absence / ticks, floor<Duration>(absence * 4)};
}

}  // namespace fifomux
