#include "aggregate/arrivals.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// Blocks that come closer together than this were waiting somewhere,
constexpr Instant::duration kLumpGap = 20ms;
// unless they go on doing so.
constexpr Instant::duration kLongestLump = 100ms;
constexpr Instant::duration kUnknownWait = 1h;

}  // namespace

void Arrivals::note_block(Instant time, Duration doubt) {
  const Instant::duration gap = block_ ? time - block_->time : kUnknownWait;
  if (block_) gap_ = gap;
  if (gap >= kLumpGap || time - lump_.time >= kLongestLump) {
    // Less than the gap, so that lumps that come steadily, as those of DTrace's fast ticks do,
    // still give rates.
    lump_ = {time, std::max<Instant::duration>(gap * 2 / 3, doubt)};
    block_ = {time, doubt};
    return;
  }
  block_ = {time, lump_.doubt};
  if (window_ && window_->time >= lump_.time) window_->doubt = lump_.doubt;
}

void Arrivals::split_block() {
  if (block_) block_->doubt = Instant::duration::max();
}

std::optional<Instant::duration> Arrivals::close_window() {
  const std::optional<Arrival> earlier = std::exchange(window_, block_);
  if (!earlier || !block_) return std::nullopt;
  const Instant::duration span = block_->time - earlier->time;
  if (span < std::max({kLumpGap, earlier->doubt, block_->doubt})) return std::nullopt;
  if (const auto whole = std::chrono::ceil<Duration>(span); span >= kLongestLump) {
    period_ = period_ ? std::min(whole, 2 * *period_) : whole;
  }
  return span;
}

}  // namespace fifomux
