#include "run/tick_buffer.hpp"

#include <algorithm>
#include <utility>

namespace fifomux::run {

void TickBuffer::begin_tick(Kind kind) {
  ticks_.push_back({kind});
  pop_sent();
}

void TickBuffer::append(std::string_view text, std::size_t lines) {
  ticks_.back().text += text;
  ticks_.back().lines += lines;
  size_ += text.size();
  make_room();
}

void TickBuffer::add_loss(mark::Lost lost) {
  begin_tick(Kind::kMarks);
  append(mark::line_of(lost));
  dropped_ticks_ += lost.ticks;
}

void TickBuffer::note_baseline(Tick& gone, std::string& baseline) {
  if (gone.kind == Kind::kTotals || gone.kind == Kind::kStart) baseline = std::move(gone.text);
  if (gone.kind == Kind::kEnd) baseline.clear();
}

void TickBuffer::make_room() {
  // One that has begun to go must end, and the newest stays however large it is.
  std::size_t oldest = std::max<std::size_t>(lent_, sent_ > 0 ? 1 : 0);
  if (oldest == 0 && ticks_.front().kind == Kind::kNotices) oldest = 1;
  while (size_ - sent_ > limit_ && oldest + 1 < ticks_.size()) {
    Tick& gone = ticks_[oldest];
    Tick& next = ticks_[oldest + 1];
    const int ticks = gone.kind == Kind::kTotals || gone.lines > 0 ? 1 : 0;
    dropped_ticks_ += ticks;
    size_ -= gone.text.size();
    next.lost.ticks += gone.lost.ticks + ticks;
    next.lost.lines += gone.lost.lines + static_cast<std::int64_t>(gone.lines);
    next.baseline = std::move(gone.baseline);
    note_baseline(gone, next.baseline);
    ticks_.erase(ticks_.begin() + static_cast<std::ptrdiff_t>(oldest));
  }
}

/// Tells what was lost before the first tick, and from where its totals go on.
void TickBuffer::put_notices_first() {
  Tick& first = ticks_.front();
  if (!first.baseline.empty()) {
    baseline_ = std::exchange(first.baseline, {});
    owes_baseline_ = true;
  }
  std::string text;
  if (first.lost.ticks > 0) text = mark::line_of(std::exchange(first.lost, {}));
  if (std::exchange(owes_baseline_, false) && !baseline_.empty()) {
    text += mark::line_of(mark::Baseline{}) + baseline_;
  }
  if (text.empty()) return;
  size_ += text.size();
  ticks_.push_front({Kind::kNotices, std::move(text)});
}

std::string TickBuffer::lend() {
  constexpr Bytes kBatch = 16 * kKiB;
  if (empty()) return {};
  if (sent_ == 0 && ticks_.front().kind != Kind::kNotices) put_notices_first();
  std::string bytes = ticks_.front().text.substr(sent_);
  for (lent_ = 1; lent_ < ticks_.size() && !owes_baseline_; ++lent_) {
    const Tick& next = ticks_[lent_];
    const bool needs_notice = next.lost.ticks > 0 || !next.baseline.empty();
    if (needs_notice || bytes.size() + next.text.size() > std::min(kBatch, limit_ / 4)) break;
    bytes += next.text;
  }
  return bytes;
}

void TickBuffer::settle(std::size_t written) {
  sent_ += written;
  lent_ = 0;
  pop_sent();
  make_room();
}

/// The last stays, since more may be added to it.
void TickBuffer::pop_sent() {
  while (lent_ == 0 && ticks_.size() > 1 && sent_ >= ticks_.front().text.size()) {
    sent_ -= ticks_.front().text.size();
    size_ -= ticks_.front().text.size();
    note_baseline(ticks_.front(), baseline_);
    ticks_.pop_front();
  }
}

std::size_t TickBuffer::unsent_lines() const {
  std::size_t lines = 0;
  for (const Tick& tick : ticks_) lines += tick.lines + static_cast<std::size_t>(tick.lost.lines);
  return empty() ? 0 : lines;
}

}  // namespace fifomux::run
