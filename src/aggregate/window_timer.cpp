#include "aggregate/window_timer.hpp"

#include <algorithm>
#include <chrono>

#include "aggregate/accumulator.hpp"
#include "aggregate/timestamper.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;
using std::chrono::seconds;

}  // namespace

void WindowTimer::open_block(Aggregation& aggregation) {
  rows_arriving_ = true;
  absences_.note_rows(aggregation.sums());
  aggregations_.open_block(aggregation);
  intervals_.open(kind_of_time());
}

void WindowTimer::blocks_paused() {
  rows_arriving_ = false;
  close_interval_if_due();
}

void WindowTimer::fall_silent(bool was_tracing, Instant last_bytes) {
  if (!follows_input()) end_printing(was_tracing, last_bytes);
}

void WindowTimer::end_printing(bool was_tracing, Instant last_printed) {
  if (absences_.end_printing(was_tracing, last_printed)) intervals_.open(kind_of_time());
}

void WindowTimer::close_interval_if_due() {
  const auto end = intervals_.close_if_due(kind_of_time(), rows_arriving_);
  if (!end) return;
  absences_.end_tick();
  aggregations_.close_windows(*end);
}

void WindowTimer::send_due_windows(Timestamp now) {
  context_.next_due.reset();
  input_time_ends_.reset();
  aggregations_.for_each_accumulator([=](Accumulator& sums) { sums.send_if_due(now); });
}

void WindowTimer::advance(Moment now, Duration uncertainty) {
  if (follows_input()) {
    // The tracer may not print another time for long, so a window waits for that a second at most.
    if (!context_.next_due || !context_.settings.live) return;
    if (!input_time_ends_) input_time_ends_ = now.wall + 1s;
    if (now.wall >= *input_time_ends_) send_due_windows(Timestamp::max());
    return;
  }
  const bool went_back = now.wall < context_.now.wall;
  context_.now = now;
  context_.uncertainty = uncertainty;
  close_interval_if_due();
  if (context_.next_due && (now.wall >= *context_.next_due || went_back)) {
    send_due_windows(context_.this_second());
  }
  aggregations_.release_idle_series();
}

void WindowTimer::set_printed_time(Timestamp time) {
  end_printing(follows_input(), context_.now.steady);
  // If the time has gone back, the windows that wait would never become due, so they all go now.
  if (context_.next_due) send_due_windows(input_time_ < time ? time : Timestamp::max());
  input_time_ = time;
  // Nanoseconds since 1970 overflow in 2262, and a capture can claim any year.
  const seconds elapsed = std::clamp<seconds>(time.time_since_epoch(), 0s, 4'000'000'000s);
  context_.now = {time, Instant(elapsed)};
  close_interval_if_due();
}

WallTime WindowTimer::earliest_time() const {
  return follows_input() ? WallTime() : intervals_.last_end().value_or(WallTime());
}

std::optional<WallTime> WindowTimer::deadline() const {
  if (follows_input()) return input_time_ends_;
  const std::optional<WallTime> end = intervals_.deadline(rows_arriving_);
  if (!end) return context_.next_due;
  return context_.next_due ? std::min<WallTime>(*context_.next_due, *end) : end;
}

void WindowTimer::cut_windows() {
  const WindowSettings& settings = context_.settings;
  Timestamp cut = context_.this_second();
  // A file that was read within one interval is stamped with the present, not with that one's end.
  const bool is_periodic = settings.live || follows_input() || intervals_.last_end();
  const std::optional<WallTime> end = intervals_.end();
  if (end && is_periodic && settings.same_second != SameSecond::kShare) {
    // A receiver may keep one point per interval. An earlier time could then overwrite the last
    // whole window.
    cut = floor<seconds>(*end);
    context_.taken.set_window_length(floor<seconds>(settings.interval));
  } else if (end) {
    cut = context_.taken.first_free(cut);
  }
  intervals_.cut();
  aggregations_.cut_windows(cut);
  context_.inherited = context_.taken;
}

void WindowTimer::restart_interval(bool has_open_window) {
  intervals_.cut();
  if (has_open_window) intervals_.open(kind_of_time());
}

void WindowTimer::keep_clear_of(const TakenSeconds& taken) {
  const WindowSettings& settings = context_.settings;
  const bool is_as_long =
      settings.interval != Duration::zero()
          ? taken.window_length() == floor<seconds>(settings.interval)
          : settings.chunks > 1 && taken.window_length() <= Timestamper::kLongestLead;
  // A window of an hour that was cut short has a timestamp up to an hour ahead. If windows are now
  // much shorter, they skip only that second, instead of waiting for it.
  const bool waits_for_all = is_as_long || settings.same_second == SameSecond::kShift ||
                             taken.last() - context_.now.wall <= kSmallClockStep;
  context_.taken = context_.inherited = waits_for_all ? taken : taken.only_last();
  aggregations_.for_each_accumulator(
      [&](Accumulator& sums) { sums.keep_clear_of(context_.inherited); });
}

bool WindowTimer::is_just_after_cut() const {
  const TakenSeconds& cut = context_.inherited;
  // A cut window of chunks has taken every second of its length; one of an interval only its end.
  const Timestamp end =
      cut.last() + (context_.settings.interval != Duration::zero() ? cut.window_length() : 1s);
  return cut.window_length() > 0s && context_.now.wall < end;
}

}  // namespace fifomux
