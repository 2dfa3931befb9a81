// The part of Outbox that moves chunks to the spool and back. One job is on the disk at a time,
// and advance_spool() picks the next.

#include <algorithm>

#include "sink/outbox.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// A healthy sink takes a chunk well within this, so then nothing is written.
constexpr auto kSaveAfter = 400ms;
constexpr auto kSpoolTick = 200ms;
constexpr auto kRetryDisk = 1s;
constexpr auto kSlowDisk = 10s;
constexpr Bytes kSaveAtOnceAbove = 4 * kMiB;
constexpr Bytes kMostPerJob = 8 * kMiB;
constexpr Bytes kReadAhead = kMiB;
// Each chunk on disk costs a little memory, which a trickle over months must not add up.
constexpr std::size_t kMostChunks = 500'000;

}  // namespace

Bytes Outbox::segment_size() const {
  return std::clamp(settings_.spool_limit / 16, kKiB, 16 * kMiB);
}

std::size_t Outbox::first_unsaved() const {
  const auto is_saved = [](const Chunk& chunk) { return chunk.home <= Chunk::Home::kDisk; };
  return static_cast<std::size_t>(std::ranges::partition_point(chunks_, is_saved) -
                                  chunks_.begin());
}

Outbox::Chunk* Outbox::find(std::uint64_t id) {
  const auto found = std::ranges::lower_bound(chunks_, id, {}, &Chunk::id);
  return found != chunks_.end() && found->id == id ? &*found : nullptr;
}

void Outbox::recover() {
  recovering_ = true;
  disk_->run([this, spool = spool_, size = chunk_size()]() -> Worker::Report {
    return [this, found = spool->recover(size)] {
      if (!found.error.empty()) log::warning("{}: {}", ledger_.name(), found.error);
      ledger_.refuse(Drop::kSpoolDamaged, found.damaged);
      ledger_.refuse(Drop::kInDoubt, found.in_doubt);
      std::uint64_t points = 0;
      for (std::size_t index = found.extents.size(); index-- > 0;) {
        const Spool::Extent& extent = found.extents[index];
        chunks_.push_front({.id = index,
                            .size = extent.text_size,
                            .points = extent.points,
                            .has_unrepeatable = extent.has_unrepeatable,
                            .sealed = true,
                            .home = Chunk::Home::kDisk,
                            .position = extent.start});
        disk_bytes_ += extent.disk_size();
        points += extent.points;
      }
      ledger_.produce(points);
      if (points > 0) log::info("{}: {} points wait in the spool", ledger_.name(), points);
      on_disk_ = points > 0;
      cursor_ = found.cursor;
      offered_until_ = offered_earlier_ = cursor_.offered;
      recovering_ = false;
      last_progress_ = loop_.now();
      advance_spool();
    };
  });
}

void Outbox::advance_spool() {
  if (has_waiting() || on_disk_) spool_timer_.set_no_later_than(loop_.now() + kSpoolTick);
  if (!disk_->idle()) {
    if (loop_.now() - disk_idle_at_ > kSlowDisk && slow_disk_.add(1, loop_.now())) {
      log::warning("{}: the spool's disk does not answer, and delivery may be waiting for it",
                   ledger_.name());
    }
    return;
  }
  disk_idle_at_ = loop_.now();
  if (!has_waiting()) forget_history(loop_.now() - resend_);
  enforce_spool_limit();

  const std::size_t unsaved = std::max(first_unsaved(), next_);
  const bool save_is_due = unsaved < chunks_.size() && loop_.now() >= retry_at_ &&
                           (saving_all_ || loop_.now() - chunks_[unsaved].time >= kSaveAfter ||
                            (unsaved == next_ && chunks_[unsaved].written > 0 && offset_ == 0) ||
                            memory_ - history_ > kSaveAtOnceAbove);
  const Chunk* next = next_ < chunks_.size() && !saving_all_ ? &chunks_[next_] : nullptr;
  if (next != nullptr && next->text && next->home == Chunk::Home::kDisk && wanted_ &&
      !is_ready(*next)) {
    if (cursor_failing_) return leave_out_unrepeatable();
    offered_until_ = std::max(offered_until_, next->extent().end());
  }
  if (saving_all_) offered_until_ = std::max(offered_earlier_, written_position());
  const Spool::Cursor cursor{delivered_position(), offered_until_};
  const bool cursor_is_due =
      on_disk_ && (cursor != cursor_ || disk_bytes_ == 0) &&
      (cursor.offered != cursor_.offered || saving_all_ || disk_bytes_ == 0 ||
       cursor.delivered.segment != cursor_.delivered.segment || loop_.now() >= checkpoint_at_);
  if (cursor_is_due) return checkpoint(cursor);
  if (save_is_due) return save();
  if (next != nullptr && !next->text) load();
}

void Outbox::save() {
  std::vector<std::uint64_t> ids;
  std::vector<std::shared_ptr<const Buffer>> texts;
  std::size_t in_doubt = 0;  // how many of them may have been sent in part, unrepeatably
  Bytes size = 0;
  const Bytes most = std::min(kMostPerJob, settings_.spool_limit / 8);
  // What is kept for `resend` goes too, so that the disk has everything in order.
  for (std::size_t index = first_unsaved(); index < chunks_.size() && size <= most; ++index) {
    Chunk& chunk = chunks_[index];
    chunk.home = Chunk::Home::kSaving;
    chunk.sealed = true;
    ids.push_back(chunk.id);
    texts.push_back(chunk.text);
    size += chunk.size;
    if (chunk.has_unrepeatable && (chunk.written > 0 || index < next_ + offered_)) {
      in_doubt = ids.size();
    }
  }
  on_disk_ = true;
  disk_->run([this, spool = spool_, ids, texts, in_doubt, cursor = cursor_,
              limit = segment_size()]() mutable {
    std::vector<Spool::Extent> extents;
    int error = 0;
    for (const auto& text : texts) {
      const bool is_in_doubt = extents.size() < in_doubt;
      const auto extent = spool->append(text->view(), limit, is_in_doubt ? &cursor : nullptr);
      if (!extent) error = errno;
      if (!extent) break;
      extents.push_back(*extent);
    }
    spool->sync();
    return Worker::Report([this, ids, extents, error, cursor] {
      cursor_ = cursor;
      offered_until_ = std::max(offered_until_, cursor.offered);
      saved(ids, extents, error);
    });
  });
}

void Outbox::note_disk(int error) {
  if (spool_failing_ != (error != 0)) {
    spool_failing_ = error != 0;
    spool_failing_
        ? log::warning(
              "{}: cannot write the spool: {}; points wait in memory until the disk is mended",
              ledger_.name(), error_text(error))
        : log::info("{}: the spool can be written again", ledger_.name());
  }
}

void Outbox::saved(const std::vector<std::uint64_t>& ids, const std::vector<Spool::Extent>& extents,
                   int error) {
  const std::size_t droppable = first_droppable();
  for (std::size_t index = 0; index < ids.size(); ++index) {
    Chunk* chunk = find(ids[index]);
    if (chunk == nullptr) continue;
    chunk->home = index < extents.size() ? Chunk::Home::kDisk : Chunk::Home::kMemory;
    if (index >= extents.size()) continue;
    chunk->position = extents[index].start;
    disk_bytes_ += extents[index].disk_size();
    if (droppable < chunks_.size() && chunk->id > chunks_[droppable].id) {
      memory_ -= chunk->cost();
      chunk->text.reset();
    }
  }
  if (error != 0) retry_at_ = saving_all_ ? Instant::max() : loop_.now() + kRetryDisk;
  note_disk(error);
  advance_spool();
}

void Outbox::load() {
  std::vector<std::pair<std::uint64_t, Spool::Extent>> wanted;
  Bytes size = 0;
  for (std::size_t index = next_;
       index < chunks_.size() && !chunks_[index].text && size < kReadAhead; ++index) {
    wanted.emplace_back(chunks_[index].id, chunks_[index].extent());
    size += chunks_[index].size;
  }
  disk_->run([this, spool = spool_, wanted]() -> Worker::Report {
    std::vector<std::shared_ptr<Buffer>> texts;
    texts.reserve(wanted.size());
    for (const auto& entry : wanted) texts.push_back(spool->load(entry.second));
    return [this, wanted, texts] {
      for (std::size_t index = 0; index < texts.size(); ++index) {
        loaded(wanted[index].first, texts[index]);
      }
      if (saving_all_) advance_spool();
    };
  });
}

void Outbox::loaded(std::uint64_t id, std::shared_ptr<Buffer> text) {
  const auto chunk = std::ranges::lower_bound(chunks_, id, {}, &Chunk::id);
  if (chunk == chunks_.end() || chunk->id != id || !text) return;
  set_text(static_cast<std::size_t>(chunk - chunks_.begin()), std::move(text), Drop::kSpoolDamaged);
}

/// The disk cannot record that they were sent, so every later run would send them again.
void Outbox::leave_out_unrepeatable() {
  auto repeatable = std::make_shared<Buffer>();
  Chunk& chunk = chunks_[next_];
  for (std::string_view rest = chunk.text->view(); !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (!is_unrepeatable(line)) repeatable->append(line);
  }
  chunk.has_unrepeatable = false;
  if (offset_ == 0) set_text(next_, std::move(repeatable), Drop::kInDoubt);
  spool_timer_.set(loop_.now());
}

/// Any lines that `text` lacks are counted as dropped.
void Outbox::set_text(std::size_t index, std::shared_ptr<Buffer> text, Drop why) {
  Chunk& chunk = chunks_[index];
  memory_ -= chunk.cost();
  if (text->size() != chunk.size) {
    const auto points = static_cast<std::uint32_t>(std::ranges::count(text->view(), '\n'));
    // Which of its lines were written before is no longer known, so all of them count as that.
    const bool was_written = chunk.written > 0;
    const std::uint32_t owed = chunk.points - chunk.written_points;
    ledger_.drop(why, was_written ? owed : owed - std::min(points, owed));
    disk_bytes_ -= chunk.extent().disk_size();
    chunk.size = text->size();
    chunk.points = points;
    chunk.written = was_written ? chunk.size : 0;
    chunk.written_points = was_written ? points : 0;
    disk_bytes_ += chunk.extent().disk_size();
  }
  chunk.text = std::move(text);
  memory_ += chunk.cost();
  if (chunk.size == 0) erase(index, why);
}

void Outbox::enforce_spool_limit() {
  // Room is left for the spent part of the first segment, and for the next job.
  const Bytes limit = settings_.spool_limit - settings_.spool_limit / 4;
  std::size_t index = 0;
  while (index < chunks_.size() && (disk_bytes_ > limit || chunks_.size() > kMostChunks)) {
    Chunk& chunk = chunks_[index];
    if (chunk.home > Chunk::Home::kDisk) return;
    if (chunk.home == Chunk::Home::kDisk && index >= first_droppable()) {
      erase(index, Drop::kSpoolFull);
      continue;
    }
    // The transport has begun on it, so it stays, but only in memory.
    if (chunk.home == Chunk::Home::kDisk) disk_bytes_ -= chunk.extent().disk_size();
    chunk.home = Chunk::Home::kEvicted;
    ++index;
  }
}

Spool::Position Outbox::delivered_position() const {
  const auto first = std::ranges::partition_point(
      chunks_, [](const Chunk& chunk) { return chunk.home == Chunk::Home::kEvicted; });
  if (first == chunks_.end() || first->home != Chunk::Home::kDisk) return cursor_.delivered;
  // Without `resend`, a line that was written is done with.
  return resend_ == Duration::zero() ? first->written_end() : first->position;
}

Spool::Position Outbox::written_position() const {
  Spool::Position position;
  for (auto chunk = chunks_.begin(); chunk != chunks_.end() && chunk->written > 0; ++chunk) {
    if (chunk->home == Chunk::Home::kDisk) position = chunk->written_end();
  }
  return position;
}

void Outbox::checkpoint(const Spool::Cursor& cursor) {
  checkpoint_at_ = loop_.now() + kSpoolTick;
  on_disk_ = disk_bytes_ > 0;
  disk_->run([this, spool = spool_, cursor, is_spent = !on_disk_]() -> Worker::Report {
    if (is_spent) spool->clear();
    const int error = is_spent || spool->checkpoint(cursor) ? 0 : errno;
    return [this, cursor, error] {
      if (error != 0) note_disk(error);
      cursor_failing_ = error != 0;
      // Plain points go on being delivered, though a later run will repeat them.
      if (cursor_failing_) offered_until_ = cursor_.offered;
      cursor_ = {cursor.delivered, cursor_failing_ ? cursor_.offered : cursor.offered};
      if (cursor_failing_ && saving_all_) return;
      advance_spool();
    };
  });
}

void Outbox::save_all() {
  if (!spool_) return;
  saving_all_ = true;
  retry_at_ = {};
  advance_spool();
}

}  // namespace fifomux
