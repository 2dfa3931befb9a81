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

void TickBuffer::Past::add(const Tick& tick) {
  constexpr Bytes kOpeningSize = kKiB;
  if (tick.kind == Kind::kStart || tick.kind == Kind::kEnd) *this = {};
  if (tick.kind == Kind::kStart || tick.kind == Kind::kTotals) totals = tick.text;
  if (tick.kind != Kind::kLines || opening.size() >= kOpeningSize) return;
  const std::size_t end = tick.text.find('\n', kOpeningSize - opening.size());
  opening += tick.text.substr(
      0, end < 4 * kOpeningSize ? end + 1 : tick.text.rfind('\n', kOpeningSize) + 1);
}

void TickBuffer::drop(std::size_t index) {
  Tick& gone = ticks_[index];
  Tick& next = ticks_[index + 1];
  if (!gone.past) {
    gone.past = std::make_unique<Past>(past_);
    for (std::size_t at = 0; at < index; ++at) {
      if (ticks_[at].past) *gone.past = *ticks_[at].past;
      gone.past->add(ticks_[at]);
    }
  }
  const int ticks = gone.kind == Kind::kTotals || gone.lines > 0 ? 1 : 0;
  dropped_ticks_ += ticks;
  size_ -= gone.text.size();
  next.lost.ticks += gone.lost.ticks + ticks;
  next.lost.lines += gone.lost.lines + static_cast<std::int64_t>(gone.lines);
  if (!next.past) {
    next.past = std::move(gone.past);
    next.past->add(gone);
  }
  ticks_.erase(ticks_.begin() + static_cast<std::ptrdiff_t>(index));
}

void TickBuffer::make_room() {
  // One that has begun to go must end, and the newest stays however large it is.
  const bool has_begun = sent_ > 0 || ticks_.front().kind == Kind::kNotices;
  const std::size_t oldest = std::max<std::size_t>(lent_, has_begun ? 1 : 0);
  while (size_ - sent_ > limit_ && oldest + 1 < ticks_.size()) drop(oldest);
}

/// Tells what was lost before the first tick, and what is needed to read that.
void TickBuffer::put_notices_first() {
  Tick& first = ticks_.front();
  std::string text;
  if (const std::unique_ptr<Past> past = std::move(first.past)) {
    past_ = std::move(*past);
    owes_past_ = true;
    text = mark::line_of(std::exchange(first.lost, {}));
  }
  if (std::exchange(owes_past_, false)) {
    const std::string baseline = mark::line_of(mark::Baseline{});
    if (!past_.opening.empty()) text += baseline + past_.opening + mark::line_of(mark::Tick{});
    if (!past_.totals.empty()) text += baseline + past_.totals;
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
  for (lent_ = 1; lent_ < ticks_.size() && !owes_past_; ++lent_) {
    const Tick& next = ticks_[lent_];
    if (next.past || bytes.size() + next.text.size() > std::min(kBatch, limit_ / 4)) break;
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
    past_.add(ticks_.front());
    ticks_.pop_front();
  }
}

std::size_t TickBuffer::unsent_lines() const {
  std::size_t lines = 0;
  for (const Tick& tick : ticks_) lines += tick.lines + static_cast<std::size_t>(tick.lost.lines);
  return empty() ? 0 : lines;
}

}  // namespace fifomux::run
