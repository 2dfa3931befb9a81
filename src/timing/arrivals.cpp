#include "timing/arrivals.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// Blocks that keep coming at the pace of a burst for this long have not waited anywhere.
constexpr PrintedTime::duration kLongestBurst = 100ms;
constexpr PrintedTime::duration kUnknownWait = 1h;

}  // namespace

void Arrivals::note_block(PrintedTime time, Duration uncertainty) {
  const PrintedTime::duration gap = block_ ? time - block_->time : kUnknownWait;
  if (block_) gap_ = gap;
  if (gap >= kBurstGap || time - burst_.time >= kLongestBurst) {
    // The uncertainty is less than the gap, so that regular bursts still give rates. DTrace's fast
    // ticks come like that.
    burst_ = {time, std::max<PrintedTime::duration>(gap * 2 / 3, uncertainty)};
    block_ = {time, uncertainty};
    return;
  }
  block_ = {time, burst_.uncertainty};
  if (window_ && window_->time >= burst_.time) window_->uncertainty = burst_.uncertainty;
}

void Arrivals::split_block() {
  if (block_) block_->uncertainty = PrintedTime::duration::max();
}

std::optional<PrintedTime::duration> Arrivals::close_window() {
  const std::optional<Arrival> earlier = std::exchange(window_, block_);
  if (!earlier || !block_) return std::nullopt;
  const PrintedTime::duration span = block_->time - earlier->time;
  if (span < std::max({kBurstGap, earlier->uncertainty, block_->uncertainty})) return std::nullopt;
  if (const auto whole = std::chrono::ceil<Duration>(span); span >= kLongestBurst) {
    period_ = period_ ? std::min(whole, 2 * *period_) : whole;
  }
  return span;
}

}  // namespace fifomux
