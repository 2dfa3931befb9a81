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
  if (now.steady - last_bytes_ >= kEndOfBacklog) waited_before_ = waited_;
  waited_ = std::max(now.wall - printed, Duration::zero());
  const Instant time = now.steady - waited_;
  // A state from before a reboot can have any steady time.
  if (!printed_ || *printed_ < time || *printed_ > now.steady) printed_ = time;
  is_marked_ = true;
  last_mark_ = now.steady;
  note_bytes(now, earliest);
}

void PrintedClock::note_bytes(Moment now, WallTime earliest) {
  last_bytes_ = now.steady;
  is_marked_ &= now.steady - last_mark_ < kLongestUnmarked;
  const auto waited = std::chrono::floor<Duration>(now.steady - printed_.value_or(now.steady));
  lag_ = is_marked_ ? std::max(std::min(waited, now.wall - earliest), 0ms) : 0ms;
}

bool PrintedClock::pass_silence(Instant now) {
  if (now - last_bytes_ < kEndOfBacklog) return false;
  lag_ = std::min(lag_, std::max(usual_delay_, offset()));
  return true;
}

Instant PrintedClock::deadline() const {
  return lag_ - kEndOfBacklog > std::max(usual_delay_, offset()) ? last_bytes_ + kEndOfBacklog
                                                                 : Instant::max();
}

}  // namespace fifomux
