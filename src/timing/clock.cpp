#include "timing/clock.hpp"

#include <chrono>
#include <ctime>
#include <functional>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// A backlog comes as fast as it is read, so after this much silence it is over.
constexpr Duration kEndOfBacklog = 1s;
// fifomux-run marks many times a second. Bytes that come this long after are another writer's.
constexpr Duration kLongestUnmarked = 10s;
// The printa()s of one tick come closer together than `settle` plus this.
constexpr Duration kSameTick = 100ms;
// An input whose names never repeat must not grow for ever.
constexpr std::size_t kMostInTick = 4096;

/// Whether this host's clocks will show the same again in an hour, as summer time ends.
bool comes_twice(Timestamp time) {
  const auto hour_at = [](Timestamp at) {
    const std::time_t since_1970 = at.time_since_epoch().count();
    std::tm local{};
    ::localtime_r(&since_1970, &local);
    return local.tm_hour;
  };
  return hour_at(time) == hour_at(time + 1h);
}

}  // namespace

InputClock::InputClock(const Timing& timing, Duration usual_delay, Moment now)
    : timing_(&timing),
      now_(now),
      origin_(now.wall.time_since_epoch() - now.steady.time_since_epoch()),
      flow_(own_time(now.steady)),
      usual_delay_(usual_delay) {
  publish();
}

void InputClock::set_now(Moment now) {
  // When the wall clock is stepped, the marks follow a little sooner or later.
  const auto step = (now.wall - now_.wall) - (now.steady - now_.steady);
  if (is_marked_ && std::chrono::abs(step) > kSmallClockStep) miss_ticks();
  now_ = now;
}

void InputClock::connect(Receivers receivers) {
  receivers_ = std::move(receivers);
  backlog_.reset();
}

void InputClock::tell(void (TickReceiver::*call)()) {
  for (TickReceiver* receiver : receivers_) std::invoke(call, *receiver);
}

void InputClock::publish() { publish(printed_now(), {}); }

void InputClock::publish(PrintedTime time, Duration uncertainty) {
  tick_.now = now_.steady;
  tick_.wall_now = now_.wall;
  tick_.silence = silence(now_);
  if (!tick_.is_tracers_time) {
    tick_.time = time;
    tick_.wall = now_.wall - std::chrono::ceil<Duration>(own_time(now_.steady) - time);
    tick_.uncertainty = uncertainty;
  }
  tell(&TickReceiver::advance);
}

void InputClock::mark(WallTime printed) {
  const PrintedTime now = own_time(now_.steady);
  if (now - last_bytes_ >= kEndOfBacklog) waited_before_ = waited_;
  waited_ = std::max(now_.wall - printed, Duration::zero());
  const PrintedTime time = now - waited_;
  const bool was_set_back = marked_ && *marked_ - time > kSmallClockStep;
  if (was_set_back) {
    miss_ticks();
    waited_before_ = waited_;
  }
  if (marked_ < time || was_set_back) marked_ = time;
  is_marked_ = true;
  last_mark_ = now;
  note_bytes();
  flow_.forget_unread();
}

void InputClock::note_bytes() {
  last_bytes_ = own_time(now_.steady);
  is_marked_ &= last_bytes_ - last_mark_ < kLongestUnmarked;
  const auto waited = std::chrono::floor<Duration>(last_bytes_ - marked_.value_or(last_bytes_));
  lag_ = is_marked_ ? std::max(waited, 0ms) : 0ms;
}

void InputClock::time_printed(Timestamp time, bool is_local) {
  if (last_printed() == time) return;
  end_blocks();
  end_printing(tick_.is_tracers_time, tick_.time);
  in_tick_.clear();
  // Nothing can be measured from one of our times to the first of the tracer's.
  if (!tick_.is_tracers_time) miss_ticks();
  const Duration step = tick_.is_tracers_time ? time - tick_.wall : Duration::zero();
  local_step_ = is_local ? std::optional(step) : std::nullopt;
  tick_.is_tracers_time = true;
  tick_.wall = time;
  // Nanoseconds since 1970 overflow in 2262, and a capture can claim any year.
  tick_.time =
      PrintedTime(std::clamp<std::chrono::seconds>(time.time_since_epoch(), 0s, 4'000'000'000s));
  tell(&TickReceiver::advance);
}

void InputClock::forget_printed_time() {
  tick_.is_tracers_time = false;
  local_step_.reset();
}

bool InputClock::note_text(Bytes size, bool silence_counts) {
  if (now_.steady - tick_.arrived >= kBurstGap) tick_.arrived = now_.steady;
  note_bytes();
  return flow_.begin_read(size, printed_now()) && (is_marked_ || silence_counts);
}

void InputClock::begin_text(bool silence_counts) {
  if (!is_marked_ && silence_counts && timing_->clock == Clock::kNow &&
      flow_.may_have_waited(printed_now())) {
    backlog_ = std::make_unique<Backlog>();
    return;
  }
  // Rows that are an hour apart print the same time twice when summer time ends.
  if (local_step_ && printed_now() - flow_.last_bytes() > 59min) local_step_ = 1h;
  flow_.end_read(printed_now(), blocks_);
  publish();
}

bool InputClock::holds_backlog() const {
  return backlog_ && (flow_.unread_since() || backlog_->size.ticks > 1);
}

void InputClock::end_text() {
  const std::unique_ptr<Backlog> backlog = std::move(backlog_);
  if (!backlog) return;
  const auto times =
      flow_.end_backlog(backlog->size, printed_now(), blocks_ - backlog->size.blocks);
  if (!times) publish();
  for (std::size_t ticks = 0; const auto& call : backlog->calls) {
    if (const auto* entries = std::get_if<StoredEntries>(&call)) {
      tick_.last_block = tick_.time;
      entries->replay([this](const auto&... arguments) {
        for (TickReceiver* receiver : receivers_) receiver->add(arguments...);
      });
    } else if (const auto* plain = std::get_if<Call>(&call)) {
      pass_on(*plain);
    } else {
      if (times) publish(std::max(times->of(++ticks), tick_.time), times->uncertainty);
      begin_tick();
    }
  }
  publish();
}

void InputClock::pass_on(Call call) {
  backlog_ ? void(backlog_->calls.emplace_back(call)) : tell(call);
}

void InputClock::end_blocks() {
  ++block_number_;
  pass_on(&BlockReceiver::end_blocks);
}

std::uint64_t InputClock::identity_of(const Description& description) {
  return (description.name.empty() ? 0 : stable_hash(description.name)) +
         description.table_id().value_or(0);
}

template <typename... Entries>
void InputClock::take(const Description& description, const Entries&... entries) {
  const std::uint64_t identity = identity_of(description);
  if (const auto known = in_tick_.find(identity);
      known == in_tick_.end() || known->second != block_number_) {
    begin_block(known != in_tick_.end());
    in_tick_[identity] = block_number_;
  }
  has_entries_ = true;
  if (backlog_) {
    backlog_->calls.emplace_back(StoredEntries(description, entries...));
    return;
  }
  tick_.last_block = tick_.time;
  for (TickReceiver* receiver : receivers_) receiver->add(description, entries...);
}

void InputClock::begin_block(bool is_repeat) {
  ++blocks_;
  if (is_repeat && local_step_ >= 1h && comes_twice(tick_.second())) {
    time_printed(tick_.second() + 1h, true);
  }
  if (std::exchange(tick_is_over_, false) || is_repeat || in_tick_.size() == kMostInTick) {
    in_tick_.clear();
    if (backlog_) ++backlog_->size.ticks;
    backlog_ ? void(backlog_->calls.emplace_back(NextTick{})) : begin_tick();
  }
  if (backlog_ && backlog_->size.ticks > 0) ++backlog_->size.blocks;
}

void InputClock::begin_tick() {
  tell(&TickReceiver::complete_tick);
  if (tick_.time - tick_.last_block > timing_->settle + kSameTick) part_blocks();
  ++tick_.number;
}

void InputClock::end_burst(bool was_tracing) {
  if (!tick_.is_tracers_time) end_printing(was_tracing, flow_.last_bytes());
}

void InputClock::end_printing(bool was_tracing, PrintedTime last_printed) {
  if (!std::exchange(has_entries_, false) && was_tracing) {
    begin_tick();
    tick_.last_block = last_printed;
  }
  tell(&TickReceiver::complete_tick);
  tick_is_over_ = true;
}

bool InputClock::pass_silence() {
  if (own_time(now_.steady) - last_bytes_ < kEndOfBacklog) return false;
  lag_ = std::min(lag_, least_lag());
  return true;
}

bool InputClock::has_fallen_silent() const {
  return printed_now() >= flow_.end_of_state(timing_->settle);
}

Instant InputClock::deadline(bool silence_counts) const {
  PrintedTime next = silence_counts ? flow_.end_of_state(timing_->settle) : PrintedTime::max();
  if (next != PrintedTime::max()) next += lag_;
  if (lag_ - kEndOfBacklog > least_lag()) next = std::min(next, last_bytes_ + kEndOfBacklog);
  return next == PrintedTime::max() ? Instant::max() : steady_of(next);
}

Duration InputClock::silence(Moment now) const {
  return std::chrono::floor<Duration>(own_time(now.steady) - lag_ - flow_.last_bytes());
}

void InputClock::ignore_silence() {
  last_bytes_ = last_mark_ = own_time(now_.steady);
  if (!is_marked_) flow_.ignore_silence(last_bytes_);
}

void InputClock::expect_backlog(Moment stopped, bool has_state) {
  const PrintedTime since = own_time(stopped.steady);
  flow_.set_unread_since(since);
  last_bytes_ = last_mark_ = own_time(now_.steady);
  if (has_state) return;
  flow_.ignore_silence(since);
  publish(since, {});
}

void InputClock::persist(Archive& archive) {
  origin_ = archive.pass(own_time(now_.steady)).time_since_epoch() - now_.steady.time_since_epoch();
  tick_.now = now_.steady;
  tick_.wall_now = now_.wall;
  archive(tick_, flow_, in_tick_, block_number_, blocks_, tick_is_over_, has_entries_, lag_,
          waited_, waited_before_, marked_, is_marked_, last_bytes_, last_mark_, local_step_);
}

}  // namespace fifomux
