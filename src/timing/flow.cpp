#include "timing/flow.hpp"

#include <chrono>
#include <utility>

namespace fifomux {

/// stdio writes a buffer that is just full. Python writes at the print() that fills its own.
bool BufferingHint::is_full_buffer(Bytes size) {
  constexpr Bytes kLinuxBuffer = 4096;
  constexpr Bytes kIllumosBuffer = 5120;
  constexpr Bytes kPythonBuffer = 8192;
  constexpr Bytes kLongestPrint = 256;
  return size % kLinuxBuffer == 0 || size % kIllumosBuffer == 0 ||
         (size > kPythonBuffer - kLongestPrint && size < kPythonBuffer + kLongestPrint);
}

void BufferingHint::end_burst(PrintedTime time, bool is_inside_line, std::uint64_t blocks) {
  const std::uint64_t new_blocks = blocks - std::exchange(blocks_, blocks);
  if (!is_full_buffer(std::exchange(bytes_, 0)) || (!is_inside_line && new_blocks <= 3)) {
    *this = BufferingHint(blocks);
    return;
  }
  // One large tick is written in full buffers too, but is soon over.
  is_sure_ |= first_full_buffer_ &&
              (new_blocks > 1 || time - *first_full_buffer_ >= std::chrono::seconds(1));
  if (!first_full_buffer_) first_full_buffer_ = time;
}

namespace {

using namespace std::chrono_literals;

// Tracers tick about once a second or more slowly, and seldom stall this long within a tick.
constexpr auto kLongSilence = 700ms;
// DTrace has been seen to stop in mid-line for a fifth of a second.
constexpr Duration kLongestStall = 2s;
constexpr Duration kLongestBuffering = 10min;

}  // namespace

bool Flow::begin_read(Bytes size, PrintedTime now) {
  const State before = std::exchange(state_, State::kArriving);
  if (before != State::kArriving) burst_began_ = now;
  buffering_.note_bytes(size);
  return before == State::kSettled && unread_since_.value_or(now) - last_bytes_ >= kLongSilence;
}

bool Flow::may_have_waited(PrintedTime now) const {
  const PrintedTime::duration gap = now - last_bytes_;
  return unread_since_ || rhythm_.is_unusual(gap) || (is_buffered() && gap >= 1s);
}

void Flow::end_read(PrintedTime now, std::uint64_t blocks) {
  rhythm_.note_read(now, now - last_bytes_, blocks);
  last_bytes_ = last_tick_ = now;
  unread_since_.reset();
}

std::optional<Rhythm::Times> Flow::end_backlog(Rhythm::BacklogSize backlog, PrintedTime now,
                                               std::uint64_t blocks) {
  const auto times = is_buffered() && backlog.ticks > 0
                         ? Rhythm::evenly(backlog, last_tick_, now)
                         : rhythm_.estimate(backlog, last_tick_, unread_since_, now);
  if (!times) {
    end_read(now, blocks);
    return std::nullopt;
  }
  rhythm_.note_backlog(backlog, now - last_tick_);
  last_bytes_ = now;
  if (backlog.ticks > 0) last_tick_ = times->of(backlog.ticks);
  unread_since_.reset();
  return times;
}

bool Flow::take_long_burst(PrintedTime now) {
  if (now - burst_began_ < 1s) return false;
  burst_began_ = now;
  return true;
}

PrintedTime Flow::end_of_state(Duration settle) const {
  if (state_ == State::kSettled) return PrintedTime::max();
  if (state_ == State::kArriving) return last_bytes_ + settle;
  return last_bytes_ + (is_buffered() ? kLongestBuffering : kLongestStall);
}

void Flow::stall(bool is_inside_line, std::uint64_t blocks) {
  state_ = State::kStalled;
  buffering_.end_burst(last_bytes_, is_inside_line, blocks);
}

void Flow::end_of_writer(std::uint64_t blocks) {
  settle();
  buffering_ = BufferingHint(blocks);
}

}  // namespace fifomux
