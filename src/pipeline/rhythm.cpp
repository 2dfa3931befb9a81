#include "pipeline/rhythm.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {

using namespace std::chrono_literals;

bool Rhythm::is_unusual(Instant::duration gap) const {
  return gap >= 2s && per_block_ && gap >= usual_gap_ * 5 / 2;
}

void Rhythm::note_read(Instant now, Instant::duration gap, std::uint64_t blocks) {
  constexpr unsigned kReadsInMean = 16;
  // Reads closer than this are parts of one tick.
  if (gap < 20ms && newer_) return;
  if (!newer_ || is_unusual(gap)) {
    older_ = newer_ = {now, blocks};
    reads_ = 0;
  } else if (++reads_ == kReadsInMean) {
    older_ = std::exchange(newer_, Reading{now, blocks});
    reads_ = 0;
  }
  if (blocks > 0) usual_gap_ = std::max(gap, usual_gap_ / 2);
  if (older_ && blocks > older_->blocks) {
    per_block_ = (now - older_->time) / static_cast<std::int64_t>(blocks - older_->blocks);
  }
}

std::optional<Rhythm::Times> Rhythm::estimate(const Lump& lump) const {
  using std::chrono::floor;
  if (lump.ticks == 0 && !lump.unread_since) return std::nullopt;
  const auto ticks = static_cast<std::int64_t>(std::max<std::size_t>(lump.ticks, 1));
  const Instant::duration span = lump.now - lump.last_tick;
  const auto at_pace_of = [&](Instant::duration all) {
    return Times{lump.last_tick, all / ticks, floor<Duration>(all / ticks * 4 / 5)};
  };
  if (lump.is_buffered) return at_pace_of(span);

  const auto usual = per_block_.value_or(0s) * static_cast<std::int64_t>(lump.blocks);
  const bool keeps_pace = usual >= span / 2 && usual <= span * 2;
  if (keeps_pace && (ticks > 1 || lump.unread_since)) return at_pace_of(std::min(usual, span));
  if (!lump.unread_since) return std::nullopt;
  const Instant::duration absence = lump.now - *lump.unread_since;
  return Times{*lump.unread_since - absence / ticks / 2, absence / ticks,
               floor<Duration>(absence * 4)};
}

/// stdio writes a buffer that is just full. Python writes at the print() that fills its own.
bool BufferingHint::is_full_buffer(Bytes size) {
  constexpr Bytes kLinuxBuffer = 4096;
  constexpr Bytes kIllumosBuffer = 5120;
  constexpr Bytes kPythonBuffer = 8192;
  constexpr Bytes kLongestPrint = 256;
  return size % kLinuxBuffer == 0 || size % kIllumosBuffer == 0 ||
         (size > kPythonBuffer - kLongestPrint && size < kPythonBuffer + kLongestPrint);
}

void BufferingHint::end_burst(bool is_inside_line, std::uint64_t blocks) {
  const bool has_many_blocks = blocks - std::exchange(blocks_, blocks) > 3;
  const bool is_lump =
      is_full_buffer(std::exchange(bytes_, 0)) && (is_inside_line || has_many_blocks);
  lumps_ = is_lump ? std::min(lumps_ + 1, kLumpsToBeSure) : 0;
}

}  // namespace fifomux
