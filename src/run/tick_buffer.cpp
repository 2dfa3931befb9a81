#include "run/tick_buffer.hpp"

#include <algorithm>
#include <utility>

namespace fifomux::run {

void TickBuffer::begin_tick(Kind kind, std::string names) {
  ticks_.push_back({.kind = kind, .names = std::move(names)});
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

void TickBuffer::Baseline::add(const Tick& tick) {
  constexpr Bytes kOpeningSize = kKiB;
  if (tick.kind == Kind::kStart || tick.kind == Kind::kEnd) *this = {};
  if (tick.kind == Kind::kStart || tick.kind == Kind::kTotals) {
    std::erase_if(totals,
                  [&](const auto& each) { return each.first.empty() || each.first == tick.names; });
    totals.emplace_back(tick.names, tick.text);
  }
  if (tick.kind != Kind::kLines || opening.size() >= kOpeningSize) return;
  const std::size_t end = tick.text.find('\n', kOpeningSize - opening.size());
  opening += tick.text.substr(
      0, end < 4 * kOpeningSize ? end + 1 : tick.text.rfind('\n', kOpeningSize) + 1);
}

void TickBuffer::drop(std::size_t index) {
  Tick& gone = ticks_[index];
  Tick& next = ticks_[index + 1];
  if (!gone.baseline) {
    gone.baseline = std::make_unique<Baseline>(baseline_);
    for (std::size_t at = 0; at < index; ++at) {
      if (ticks_[at].baseline) *gone.baseline = *ticks_[at].baseline;
      gone.baseline->add(ticks_[at]);
    }
  }
  const int ticks = gone.kind == Kind::kTotals || gone.lines > 0 ? 1 : 0;
  dropped_ticks_ += ticks;
  size_ -= gone.text.size();
  next.lost.ticks += gone.lost.ticks + ticks;
  next.lost.lines += gone.lost.lines + static_cast<std::int64_t>(gone.lines);
  if (!next.baseline) {
    next.baseline = std::move(gone.baseline);
    next.baseline->add(gone);
  }
  ticks_.erase(ticks_.begin() + static_cast<std::ptrdiff_t>(index));
}

void TickBuffer::make_room() {
  // A tick that is partly written must be finished, and the newest stays however large it is.
  const bool has_begun = sent_ > 0 || ticks_.front().kind == Kind::kNotices;
  const std::size_t oldest = std::max<std::size_t>(being_written_, has_begun ? 1 : 0);
  while (size_ - sent_ > limit_ && oldest + 1 < ticks_.size()) drop(oldest);
}

/// Tells what was lost before the first tick, and gives the baseline that is needed to read that
/// tick.
void TickBuffer::put_notices_first() {
  Tick& first = ticks_.front();
  std::string text;
  if (const std::unique_ptr<Baseline> baseline = std::move(first.baseline)) {
    baseline_ = std::move(*baseline);
    owes_baseline_ = true;
    text = mark::line_of(std::exchange(first.lost, {}));
  }
  if (std::exchange(owes_baseline_, false)) {
    const std::string heading = mark::line_of(mark::Baseline{});
    if (!baseline_.opening.empty()) {
      text += heading + baseline_.opening + mark::line_of(mark::Tick{});
    }
    for (const auto& each : baseline_.totals) text += heading + each.second;
  }
  if (text.empty()) return;
  size_ += text.size();
  ticks_.push_front({Kind::kNotices, std::move(text)});
}

std::string TickBuffer::begin_write() {
  constexpr Bytes kBatch = 16 * kKiB;
  if (empty()) return {};
  if (sent_ == 0 && ticks_.front().kind != Kind::kNotices) put_notices_first();
  std::string bytes = ticks_.front().text.substr(sent_);
  for (being_written_ = 1; being_written_ < ticks_.size() && !owes_baseline_; ++being_written_) {
    const Tick& next = ticks_[being_written_];
    if (next.baseline || bytes.size() + next.text.size() > std::min(kBatch, limit_ / 4)) break;
    bytes += next.text;
  }
  return bytes;
}

void TickBuffer::end_write(std::size_t written) {
  sent_ += written;
  being_written_ = 0;
  pop_sent();
  make_room();
}

/// The last stays, since more may be added to it.
void TickBuffer::pop_sent() {
  while (being_written_ == 0 && ticks_.size() > 1 && sent_ >= ticks_.front().text.size()) {
    sent_ -= ticks_.front().text.size();
    size_ -= ticks_.front().text.size();
    baseline_.add(ticks_.front());
    ticks_.pop_front();
  }
}

std::size_t TickBuffer::unsent_lines() const {
  std::size_t lines = 0;
  for (const Tick& tick : ticks_) lines += tick.lines + static_cast<std::size_t>(tick.lost.lines);
  return empty() ? 0 : lines;
}

}  // namespace fifomux::run
