#include "pipeline/printed_clock.hpp"

#include <algorithm>

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// A backlog comes as fast as it is read, so after this much silence it is over.
constexpr Duration kEndOfBacklog = 1s;
// fifomux-run marks many times a second. Bytes that come this long after are another writer's.
constexpr Duration kLongestUnmarked = 10s;

}  // namespace

void PrintedClock::set(WallTime printed, Moment now, WallTime earliest) {
  const Instant time = now.steady - std::max(now.wall - printed, Duration::zero());
  // A state from before a reboot can have any steady time.
  if (!printed_ || *printed_ < time || *printed_ > now.steady) printed_ = time;
  is_marked_ = true;
  last_mark_ = now.steady;
  go_on(now, earliest);
}

void PrintedClock::go_on(Moment now, WallTime earliest) {
  last_bytes_ = now.steady;
  is_marked_ &= now.steady - last_mark_ < kLongestUnmarked;
  const auto waited = std::chrono::floor<Duration>(now.steady - printed_.value_or(now.steady));
  lag_ = is_marked_ ? std::max(std::min(waited, now.wall - earliest), 0ms) : 0ms;
}

void PrintedClock::pass_silence(Instant now) {
  if (now - last_bytes_ >= kEndOfBacklog) lag_ = std::min(lag_, usual_delay_);
}

Instant PrintedClock::deadline() const {
  return lag_ - kEndOfBacklog > usual_delay_ ? last_bytes_ + kEndOfBacklog : Instant::max();
}

}  // namespace fifomux
