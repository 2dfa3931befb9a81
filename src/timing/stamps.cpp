#include "timing/stamps.hpp"

#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;
using std::chrono::seconds;

// How far ahead SameSecond::kShift goes before it merges windows instead.
constexpr seconds kLongestShift = 100s;
// How far ahead a file's window may go, and the most that a window of chunks takes for itself.
constexpr seconds kLongestLead = 5min;

}  // namespace

Timestamp TakenSeconds::first_free(Timestamp time) const {
  time = std::max(time, through + 1s);
  while (ahead.contains(time)) time += 1s;
  return time;
}

void TakenSeconds::take(Timestamp time, Timestamp now) {
  if (time > now) ahead.insert(time);
  for (; !ahead.empty() && *ahead.begin() <= now; ahead.erase(ahead.begin())) {
    through = std::max(through, *ahead.begin());
  }
  if (time <= now) through = std::max(through, time);
}

void TakenSeconds::add(const TakenSeconds& other) {
  if (other.latest() >= latest()) window_length = other.window_length;
  last_block = std::max(last_block, other.last_block);
  through = std::max(through, other.through);
  ahead.insert(other.ahead.begin(), other.ahead.end());
}

void TakenSeconds::persist(Archive& archive) {
  if (archive.is_of_release_2()) return Release2::load(archive, *this);
  archive(last_block, through, ahead, window_length);
}

bool Stamps::follow_clock() {
  // What a predecessor took may be by the tracer's clock, which has not been seen yet.
  if (timing_.clock == Clock::kInput && now_.number == 0 && !now_.is_tracers_time) return false;
  // Only blocks count: during a silence the time may run on past a backlog that is still to come.
  if (now_.wall >= taken_.last_block - kSmallClockStep) return false;
  taken_ = inherited_ = {.last_block = now_.second()};
  last_interval_end_.reset();
  // The open interval would end far in the future. The tracer's own times are kept as they are.
  if (!now_.is_tracers_time && std::exchange(interval_end_, std::nullopt)) open_interval();
  return true;
}

void Stamps::note_block() {
  taken_.last_block = now_.second();
  open_interval();
}

WallTime Stamps::end_of_interval_at(WallTime time) const {
  return WallTime((time.time_since_epoch() / timing_.interval + 1) * timing_.interval);
}

void Stamps::open_interval() {
  if (!interval_end_ && timing_.has_intervals()) interval_end_ = next_interval_end();
}

WallTime Stamps::next_interval_end() const {
  // A row that comes late must not reopen a window that has gone.
  WallTime after = std::max<WallTime>(now_.wall, inherited_.through + 1s - 1ms);
  if (last_interval_end_ && !now_.is_tracers_time) after = std::max(after, *last_interval_end_);
  WallTime end = end_of_interval_at(after);
  while (inherited_.has(floor<seconds>(end))) end += timing_.interval;
  return end;
}

WallTime Stamps::interval_deadline(bool is_in_block) const {
  constexpr Duration kLongestBlock = 2s;
  if (!interval_end_ || !is_in_block) return interval_end_.value_or(WallTime::max());
  return *interval_end_ + std::max(timing_.settle, std::min(kLongestBlock, timing_.interval / 2));
}

std::optional<Timestamp> Stamps::end_interval_if_due(bool is_in_block) {
  if (!interval_end_) return std::nullopt;
  const WallTime start = *interval_end_ - timing_.interval;
  const bool went_back =
      now_.is_tracers_time && now_.wall < start && !inherited_.has(floor<seconds>(start));
  return now_.wall >= interval_deadline(is_in_block) || went_back ? end_interval() : std::nullopt;
}

std::optional<Timestamp> Stamps::end_interval() {
  const auto end = std::exchange(interval_end_, std::nullopt);
  if (!end) return std::nullopt;
  last_interval_end_ = end;
  return floor<seconds>(*end);
}

std::optional<Timestamp> Stamps::take_due(bool clock_went_back) {
  if (!next_due_) return std::nullopt;
  if (now_.is_tracers_time && timing_.live && !patience_ends_) patience_ends_ = now_.now + 1s;
  const bool gives_up = now_.is_tracers_time &&
                        (clock_went_back || now_.now >= patience_ends_.value_or(Instant::max()));
  if (now_.wall < *next_due_ && !gives_up) return std::nullopt;
  next_due_.reset();
  patience_ends_.reset();
  return gives_up ? Timestamp::max() : now_.second();
}

Instant Stamps::deadline(Moment now, bool is_in_block) const {
  // The wall clock can be stepped, so a far deadline is looked at again on the way.
  constexpr Duration kLongestWait = 10s;
  if (now_.is_tracers_time) {
    return next_due_ && timing_.live ? patience_ends_.value_or(now.steady) : Instant::max();
  }
  WallTime next = interval_deadline(is_in_block);
  if (next_due_) next = std::min<WallTime>(next, *next_due_);
  return next == WallTime::max() ? Instant::max()
                                 : now.steady + std::min(next - now.wall, kLongestWait);
}

/// The first time from `time` on at which the window overwrites nothing.
Timestamp Stamps::free_time(const Turn& turn, Timestamp time, bool can_share) const {
  if (timing_.same_second == SameSecond::kShare) return time;
  return inherited_.first_free(can_share ? time : std::max(time, turn.latest + 1s));
}

/// When to send a window with this time. That of a live input goes as its second begins. That of a
/// file, or with a printed time, goes as its second ends, so that it has all that second's blocks.
Timestamp Stamps::due_time(Timestamp time) const {
  const bool is_prompt = timing_.live && timing_.clock == Clock::kNow;
  return is_prompt || timing_.has_intervals() ? time : time + 1s;
}

/// When to send it if no more blocks come. The first window of chunks after a cut waits longer, to
/// be closed by a block: the next one is then a whole window later.
Timestamp Stamps::deadline_of(Timestamp time) const {
  const bool follows_cut = timing_.chunks > 1 && time - 1s == inherited_.through;
  return due_time(time) + (follows_cut ? inherited_.window_length : 0s);
}

std::nullopt_t Stamps::wait_for(Turn& turn, Timestamp time) {
  turn.waits_for = time = inherited_.first_free(time);
  next_due_ = std::min(next_due_.value_or(Timestamp::max()), deadline_of(time));
  return std::nullopt;
}

Timestamp Stamps::give(Turn& turn, Timestamp time) {
  turn = {.last = time, .latest = std::max(turn.latest, time)};
  taken_.take(time, now_.second());
  return time;
}

std::optional<Timestamp> Stamps::of_closed(Turn& turn, Timestamp time, bool can_share,
                                           bool needs_room) {
  const Timestamp free = free_time(turn, time, can_share);
  const seconds lead = free - time;
  // Once it has run too far ahead, it merges until a window finds its own second free.
  is_merging_ = timing_.same_second == SameSecond::kShift &&
                (lead > kLongestShift || (is_merging_ && (lead > 0s || turn.waits_for)));
  const bool merges = timing_.same_second == SameSecond::kMerge || is_merging_;
  const bool goes_early = needs_room && lead <= (timing_.live ? 1s : kLongestLead);
  if (merges && due_time(free) > time && !goes_early) return wait_for(turn, free);
  return give(turn, free);
}

std::optional<Timestamp> Stamps::of_waiting(Turn& turn, Timestamp due_through) {
  if (!turn.waits_for) return std::nullopt;
  const Timestamp time = *turn.waits_for;
  if (due_through < deadline_of(time)) return wait_for(turn, time);
  return give(turn, time);
}

Timestamp Stamps::of_cut(Turn& turn, Timestamp time, bool can_share, PrintedTime::duration length) {
  if (timing_.same_second == SameSecond::kShare || !timing_.live || timing_.has_intervals() ||
      timing_.chunks == 1) {
    return give(turn, free_time(turn, time, can_share));
  }
  // A receiver may keep only one point for each window length. So this window gets the time that it
  // would have had if it had been whole, and keeps successors out of the next length.
  const seconds known = std::chrono::round<seconds>(length);
  const seconds whole = std::min(known > 0s ? known : inherited_.window_length, kLongestLead);
  time = std::clamp(turn.last + whole, time, time + whole);
  time = give(turn, free_time(turn, time, can_share));
  if (whole > 1s) {
    taken_.through = std::max(taken_.through, time + whole - 1s);
    taken_.window_length = whole;
  }
  return time;
}

Timestamp Stamps::begin_cut() {
  // A file that was read within one interval is stamped with the present, not with that one's end.
  const bool is_periodic = timing_.live || now_.is_tracers_time || last_interval_end_;
  const auto end = std::exchange(interval_end_, std::nullopt);
  if (!end) return now_.second();
  // A receiver may keep one point per interval, so an earlier time could overwrite the last window.
  return is_periodic && timing_.same_second != SameSecond::kShare
             ? floor<seconds>(*end)
             : taken_.first_free(now_.second());
}

std::optional<Stamps::PutOff> Stamps::put_off(WallTime daemons_time) const {
  const bool has_intervals = timing_.has_intervals();
  if (!timing_.live || (!has_intervals && timing_.same_second != SameSecond::kMerge)) {
    return std::nullopt;
  }
  const WallTime end = has_intervals && timing_.same_second != SameSecond::kShare
                           ? interval_end_.value_or(next_interval_end())
                           : now_.wall;
  const Timestamp time = taken_.first_free(floor<seconds>(end));
  const Duration length = timing_.has_intervals() ? timing_.interval : taken_.window_length;
  // A tracer's own time stands still, and may be that of an old capture.
  const Duration lead =
      time - (now_.is_tracers_time ? std::max(now_.wall, daemons_time) : now_.wall);
  const Duration excess = lead - std::max<Duration>(length, 1s);
  return excess > 0s ? std::optional(PutOff{excess, lead}) : std::nullopt;
}

void Stamps::keep_clear_of(TakenSeconds taken, bool has_open_window) {
  // Windows of another kind pass over just the second of one that was cut, and not its length.
  const bool is_alike =
      timing_.chunks > 1 && !timing_.has_intervals() && taken.window_length <= kLongestLead;
  if (taken.window_length > 0s && !is_alike) {
    taken.through = std::min(taken.through, now_.second());
    taken.window_length = {};
  }
  taken_ = inherited_ = std::move(taken);
  interval_end_.reset();
  follow_clock();
  if (has_open_window) open_interval();
}

TakenSeconds Stamps::taken_if_stopped(WallTime stopped, bool may_have_cut) const {
  TakenSeconds taken = taken_;
  const Timestamp second = floor<seconds>(stopped);
  taken.last_block = std::max(taken.last_block, second);
  taken.take(second, second);
  if (may_have_cut && timing_.same_second != SameSecond::kShare) {
    taken.take(timing_.has_intervals() ? floor<seconds>(end_of_interval_at(stopped)) : second + 1s,
               now_.second());
  }
  return taken;
}

void Stamps::persist(Archive& archive) {
  archive(taken_, inherited_, interval_end_, last_interval_end_, next_due_, is_merging_);
  const auto patience =
      archive.pass(patience_ends_ ? std::optional(*patience_ends_ - now_.now) : std::nullopt);
  if (patience) patience_ends_ = now_.now + *patience;
}

}  // namespace fifomux
