#include "sink/queue/queue.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace fifomux {
namespace {

constexpr std::size_t kMostSpares = 6;
// Twice what the kernels at both ends of a connection usually hold.
constexpr Bytes kLargestHistory = 16 * kMiB;

}  // namespace

void Eviction::count(const Shares& shares) {
  for (const Share& share : shares) held_[share.owner] += share.size;
}

void Eviction::plan(Bytes used, Bytes room) {
  if (used <= room) return;
  std::vector<Bytes> sizes;
  double total = 0;
  for (const auto& [owner, size] : held_) total += static_cast<double>(sizes.emplace_back(size));
  auto left = static_cast<Bytes>(total * static_cast<double>(room) / static_cast<double>(used));
  // Each may keep an equal part of what the smaller ones leave.
  std::ranges::sort(sizes);
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    most_ = left / (sizes.size() - index);
    if (sizes[index] > most_) return;
    left -= sizes[index];
  }
}

Shares Eviction::kept_of(const Shares& shares) {
  Shares kept;
  for (const Share& share : shares) {
    Bytes& held = held_[share.owner];
    held > most_ ? void(held -= share.size) : kept.push_back(share);
  }
  return kept;
}

std::deque<Chunk>::const_iterator Queue::chunk_from(RecordNumber number) const {
  return std::ranges::upper_bound(chunks_, number, {}, &Chunk::end);
}

std::size_t Queue::index_from(RecordNumber number) const {
  return static_cast<std::size_t>(chunk_from(number) - chunks_.begin());
}

std::optional<std::size_t> Queue::index_of(RecordNumber first) const {
  const std::size_t index = index_from(first);
  if (index == chunks_.size() || chunks_[index].first != first) return std::nullopt;
  return index;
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
  if (waiting_memory() > limits_.memory) make_room();
  return is_full;
}

void Queue::make_room() {
  Eviction eviction;
  std::vector<std::pair<RecordNumber, Shares>> candidates;
  Bytes used = 0;
  for (auto chunk = chunk_from(std::max(offered_, handed_over_)); chunk < chunks_.end() - 1;
       ++chunk) {
    if (!can_thin(chunk->first)) continue;
    eviction.count(candidates.emplace_back(chunk->first, chunk->records->shares()).second);
    used += chunk->memory;
  }
  // A little more goes than must, so that the chunks are not walked for every record. And they do
  // not pay for all that the transport and the disk have in hand.
  const Bytes others = waiting_memory() - used + limits_.memory / 64;
  eviction.plan(used, limits_.memory - std::min(others, limits_.memory / 4 * 3));
  for (const auto& [first, shares] : candidates) {
    const Shares kept = eviction.kept_of(shares);
    if (kept.size() < shares.size()) thin(first, kept, Drop::kQueueFull);
  }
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
  RecordNumber end = chunk.records->has_unrepeatable()
                         ? chunk.first + chunk.records->run_of(first).end
                         : chunk.end();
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

bool Queue::can_thin(RecordNumber first) const {
  const auto index = index_of(first);
  const auto divides = [&](RecordNumber position) {
    return first < position && position < chunks_[*index].end();
  };
  return index && first >= offered_ && !divides(counted_) && !divides(maybe_sent_);
}

void Queue::unload(RecordNumber first) {
  const std::size_t index = index_from(first);
  if (!can_thin(first) || index <= index_from(offered_)) return;
  chunks_[index].records.reset();
  set_memory(chunks_[index]);
}

/// Gives a chunk these records, or none while it is only on disk, and counts the rest as lost.
void Queue::shrink(std::size_t index, Share left, std::shared_ptr<Records> records, Drop why) {
  Chunk& chunk = chunks_[index];
  if (left.records == 0 || left.records > chunk.count || left.points > chunk.points) {
    return erase(index, why);
  }
  const std::uint32_t missing = chunk.points - left.points;
  chunk.first < counted_ ? ledger_.miss_repeats(missing) : ledger_.drop(why, missing);
  chunk.count = left.records;
  chunk.points = left.points;
  chunk.records = std::move(records);
  set_memory(chunk);
}

void Queue::load(RecordNumber first, std::shared_ptr<Records> records) {
  const Share found{.records = records->count(), .points = records->points()};
  if (const auto index = index_of(first)) {
    shrink(*index, found, std::move(records), Drop::kSpoolDamaged);
  }
}

void Queue::thin(RecordNumber first, const Shares& kept, Drop why) {
  const std::size_t index = index_from(first);
  const std::shared_ptr<Records>& all = chunks_[index].records;
  if (!all || kept.empty()) return shrink(index, total_of(kept), nullptr, why);
  auto left = std::make_shared<Records>(all->only(kept));
  const Share total{.records = left->count(), .points = left->points()};
  shrink(index, total, std::move(left), why);
}

}  // namespace fifomux
