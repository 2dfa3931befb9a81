#include "sink/queue/queue.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {
namespace {

constexpr std::size_t kMostSpares = 6;
// Twice what the kernels at both ends of a connection usually hold.
constexpr Bytes kLargestHistory = 16 * kMiB;

}  // namespace

std::deque<Chunk>::const_iterator Queue::chunk_from(RecordNumber number) const {
  return std::ranges::upper_bound(chunks_, number, {}, &Chunk::end);
}

std::size_t Queue::index_from(RecordNumber number) const {
  return static_cast<std::size_t>(chunk_from(number) - chunks_.begin());
}

/// Under load, reusing buffers avoids page faults and regrowing. A small chunk must not get a large
/// buffer, since only the bytes in use count towards the limit.
std::shared_ptr<Records> Queue::fresh_records() {
  if (std::exchange(last_chunk_size_, 0) < limits_.chunk / 8) return std::make_shared<Records>();
  if (spares_.empty()) return std::make_shared<Records>(limits_.chunk + limits_.chunk / 16);
  std::shared_ptr<Records> records = std::move(spares_.back());
  spares_.pop_back();
  records->clear();
  return records;
}

/// Only for a chunk that has not been written.
void Queue::set_memory(Chunk& chunk) {
  memory_ -= chunk.memory;
  chunk.memory = chunk.records ? sizeof chunk + chunk.records->memory() : 0;
  memory_ += chunk.memory;
}

Records& Queue::tail(Instant now) {
  if (chunks_.empty() || chunks_.back().first < sealed_) {
    if (!has_waiting()) last_progress_ = now;
    chunks_.push_back({.first = end_, .records = fresh_records(), .made_at = now});
  }
  return *chunks_.back().records;
}

bool Queue::commit() {
  Chunk& chunk = chunks_.back();
  if (chunk.records->count() == 0) {
    chunks_.pop_back();
    return false;
  }
  ledger_.produce(chunk.records->points() - std::exchange(chunk.points, chunk.records->points()));
  chunk.count = chunk.records->count();
  end_ = chunk.end();
  set_memory(chunk);
  last_chunk_size_ = chunk.records->size();
  const bool is_full = last_chunk_size_ >= limits_.chunk;
  if (is_full) sealed_ = end_;

  while (waiting_memory() > limits_.memory) {
    const auto oldest =
        std::ranges::lower_bound(chunks_, std::max(offered_, handed_over_), {}, &Chunk::first);
    if (chunks_.end() - oldest <= 1) break;
    erase(static_cast<std::size_t>(oldest - chunks_.begin()), Drop::kQueueFull);
  }
  return is_full;
}

bool Queue::is_ready(const Chunk& chunk) const {
  // Before a spooled record that must not be repeated is sent, the disk must say that it may have
  // been. Otherwise it would be sent again after a crash.
  return chunk.records && (!chunk.records->has_unrepeatable() || chunk.first >= handed_over_ ||
                           chunk.end() <= std::max(allowed_, maybe_sent_));
}

/// The longest slice from `number` on, or from the chunk's start, whose records are treated alike.
Slice Queue::slice_at(const Chunk& chunk, RecordNumber number) const {
  number = std::max(number, chunk.first);
  const auto first = static_cast<Records::Index>(number - chunk.first);
  RecordNumber end = chunk.first + chunk.records->run_of(first).end;
  if (number < maybe_sent_) end = std::min(end, maybe_sent_);
  return {chunk.records, chunk.first, first, static_cast<Records::Index>(end - chunk.first)};
}

bool Queue::must_skip(const Slice& slice) const {
  return slice.first_number() < maybe_sent_ && slice.repeat() == Repeat::kNever;
}

std::vector<Slice> Queue::offer(Bytes enough) {
  std::vector<Slice> slices;
  if (!has_unoffered()) return slices;
  enough = std::min(enough, limits_.memory / 2);
  Bytes size = 0;
  for (auto chunk = chunk_from(offered_); chunk != chunks_.end() && (size < enough || size == 0);
       ++chunk) {
    if (size == 0) asked_for_ = chunk->end();
    if (!is_ready(*chunk)) break;
    while (offered_ < chunk->end()) {
      Slice slice = slice_at(*chunk, offered_);
      offered_ = slice.end_number();
      if (must_skip(slice)) continue;
      size += slice.bytes().size();
      slices.push_back(std::move(slice));
    }
  }
  sealed_ = std::max(sealed_, offered_);
  settle_skipped();
  return slices;
}

const Chunk* Queue::awaited() const {
  const auto next = chunk_from(offered_);
  return next != chunks_.end() && next->end() <= asked_for_ && !is_ready(*next) ? &*next : nullptr;
}

void Queue::move_written(RecordNumber to) {
  const auto [low, high] = std::minmax(written_, to);
  for (auto chunk = chunk_from(low); chunk != chunks_.end() && chunk->end() <= high; ++chunk) {
    to > written_ ? written_memory_ += chunk->memory : written_memory_ -= chunk->memory;
  }
  written_ = to;
}

void Queue::wrote(RecordNumber end) {
  if (end > written_) move_written(end);
}

/// Settles up to `end`, and enters in the ledger what has not been settled before.
void Queue::count(RecordNumber end, std::optional<Drop> lost, Instant now) {
  for (std::size_t index = index_from(counted_);
       counted_ < end && index < chunks_.size() && chunks_[index].first < end; ++index) {
    Chunk& chunk = chunks_[index];
    const std::uint64_t skipped =
        chunk.points_in(counted_, std::min(end, maybe_sent_), Repeat::kNever);
    const std::uint64_t points = chunk.points_in(counted_, end) - skipped;
    if (skipped > 0) ledger_.drop(Drop::kInDoubt, skipped);
    lost ? ledger_.drop(*lost, points) : ledger_.send(points);
    chunk.sent_at = now;
  }
  wrote(end);
  settled_ = end;
  counted_ = std::max(counted_, end);
  maybe_sent_ = std::max(maybe_sent_, end);
}

/// Settles the skipped records that are next. No transport will, as none was offered them.
void Queue::settle_skipped() {
  while (settled_ < offered_) {
    const Slice slice = slice_at(*chunk_from(settled_), settled_);
    if (!must_skip(slice)) return;
    count(slice.end_number(), std::nullopt, last_progress_);
  }
}

void Queue::settle(RecordNumber end, std::optional<Drop> lost, Instant now) {
  last_progress_ = now;
  count(end, lost, now);
  settle_skipped();
  expire_history(now);
}

void Queue::take_back(RecordNumber maybe_sent) {
  maybe_sent_ = std::max(maybe_sent_, maybe_sent);
  move_written(offered_ = settled_);
  asked_for_ = 0;
}

void Queue::expire_history(Instant now) {
  // A receiver that has stopped reading has not read what it took before that, either.
  const Instant oldest = (has_waiting() ? last_progress_ : now) - resend_;
  while (kept_ < settled_ && !chunks_.empty() &&
         (chunks_.front().sent_at <= oldest || written_memory_ > kLargestHistory)) {
    kept_ = std::min(chunks_.front().end(), settled_);
    if (kept_ == chunks_.front().end()) erase(0, Drop::kQueueFull);
  }
}

void Queue::repeat_history(Instant now) {
  expire_history(now);
  if (!has_waiting()) last_progress_ = now;
  settled_ = kept_;
  take_back();
}

void Queue::forget_history() {
  while (!chunks_.empty() && chunks_.front().end() <= settled_) erase(0, Drop::kQueueFull);
  kept_ = settled_;
}

void Queue::erase(std::size_t index, Drop why) {
  Chunk& chunk = chunks_[index];
  if (chunk.end() > settled_) {
    ledger_.drop(why, chunk.points_in(counted_, chunk.end()));
    ledger_.miss_repeats(chunk.points_in(settled_, counted_, Repeat::kHarmless));
  }
  memory_ -= chunk.memory;
  if (chunk.end() <= written_) written_memory_ -= chunk.memory;
  if (chunk.records.use_count() == 1 && chunk.records->size() >= limits_.chunk / 8 &&
      chunk.records->size() <= 2 * limits_.chunk && spares_.size() < kMostSpares) {
    spares_.push_back(std::move(chunk.records));
  }
  chunks_.erase(chunks_.begin() + static_cast<std::ptrdiff_t>(index));
}

void Queue::drop(RecordNumber first, RecordNumber end, Drop why) {
  const auto index = static_cast<std::size_t>(
      std::ranges::lower_bound(chunks_, first, {}, &Chunk::first) - chunks_.begin());
  while (index < chunks_.size() && chunks_[index].first < end) erase(index, why);
}

void Queue::restore(std::span<Chunk> earlier) {
  RecordNumber number = 0;
  for (Chunk& chunk : earlier) {
    chunk.first = std::exchange(number, number + chunk.count);
    ledger_.produce(chunk.points);
  }
  chunks_.insert(chunks_.begin(), earlier.begin(), earlier.end());
  handed_over_ = number;
  awaits_restore_ = false;
}

void Queue::hand_over(RecordNumber end) {
  handed_over_ = end;
  sealed_ = std::max(sealed_, end);
}

void Queue::treat_as_maybe_sent(RecordNumber end) {
  // What is on offer must be settled as what it was offered as.
  if (settled_ == offered_) maybe_sent_ = std::max(maybe_sent_, end);
}

void Queue::unload(RecordNumber first) {
  const std::size_t index = index_from(first);
  if (index == chunks_.size() || chunks_[index].first != first) return;
  Chunk& chunk = chunks_[index];
  const auto divides = [&](RecordNumber position) {
    return first < position && position < chunk.end();
  };
  if (index <= index_from(offered_) || divides(counted_) || divides(maybe_sent_)) return;
  chunk.records.reset();
  set_memory(chunk);
}

void Queue::load(RecordNumber first, std::shared_ptr<Records> records) {
  const std::size_t index = index_from(first);
  if (index == chunks_.size() || chunks_[index].first != first) return;
  Chunk& chunk = chunks_[index];
  if (records->count() == 0 || records->count() > chunk.count || records->points() > chunk.points) {
    return erase(index, Drop::kSpoolDamaged);
  }
  const std::uint32_t missing = chunk.points - records->points();
  first < counted_ ? ledger_.miss_repeats(missing) : ledger_.drop(Drop::kSpoolDamaged, missing);
  chunk.count = records->count();
  chunk.points = records->points();
  chunk.records = std::move(records);
  set_memory(chunk);
}

}  // namespace fifomux
