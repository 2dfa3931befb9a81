#include "sink/queue/spooler.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "sink/queue/queue.hpp"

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
// Each chunk on disk costs a little memory, and months of tiny ones would add up.
constexpr std::size_t kMostChunks = 500'000;

}  // namespace

Spooler::Spooler(Queue& queue, Ledger& ledger, std::string directory, Disk disk)
    : queue_(queue),
      ledger_(ledger),
      spool_(std::make_shared<Spool>(std::move(directory))),
      disk_(std::move(disk)) {
  queue_.await_restore();
}

void Spooler::configure(Bytes limit) {
  limit_ = limit;
  goal_ = Goal::kDeliver;
  next_save_ = next_checkpoint_ = {};
}

void Spooler::close() {
  goal_ = Goal::kSaveAll;
  next_save_ = next_checkpoint_ = {};
}

Bytes Spooler::segment_size() const { return std::clamp(limit_ / 16, kKiB, 16 * kMiB); }

/// `job` gets the spool on the disk's thread, and `done` gets its result back here.
template <typename Job, typename Done>
void Spooler::run(State state, Job job, Done done) {
  state_ = state;
  job_began_ = now_;
  disk_([this, spool = spool_, job = std::move(job), done = std::move(done)]() -> Worker::Report {
    return [this, done, result = job(*spool)] {
      state_ = State::kIdle;
      done(result);
    };
  });
}

void Spooler::advance(Instant now) {
  now_ = now;
  if (state_ == State::kNew) return recover();
  if (state_ != State::kIdle) {
    if (now - job_began_ > kSlowDisk && slow_disk_.add(1, now)) {
      log::warning("{}: the spool's disk does not answer, and delivery may be waiting for it",
                   ledger_.name());
    }
    return;
  }
  forget_delivered();
  if (enforce_limit()) return;
  release_awaited();
  if (const auto cursor = wanted_cursor(); checkpoint_is_due(cursor)) return checkpoint(cursor);
  if (save_is_due()) return save();
  if (goal_ == Goal::kDeliver) load();
}

std::optional<Instant> Spooler::next_check() const {
  return queue_.has_waiting() || cursor_ ? std::optional(now_ + kSpoolTick) : std::nullopt;
}

void Spooler::recover() {
  queue_.note_progress(now_);
  run(
      State::kRecovering,
      [size = queue_.limits().chunk](Spool& spool) { return spool.recover(size); },
      [this](const Spool::Recovery& found) {
        if (!found.error.empty()) log::warning("{}: {}", ledger_.name(), found.error);
        ledger_.refuse(Drop::kSpoolDamaged, found.damaged);
        ledger_.refuse(Drop::kInDoubt, found.in_doubt);
        std::vector<Chunk> chunks;
        std::uint64_t points = 0;
        for (const Spool::Extent& extent : found.extents) {
          chunks.push_back({.count = extent.records, .points = total_of(extent.shares).points});
          points += chunks.back().points;
        }
        queue_.restore(chunks);
        queue_.note_progress(now_);
        for (std::size_t index = 0; index < chunks.size(); ++index) {
          stored_.push_back({chunks[index].first, found.extents[index]});
          stored_bytes_ += found.extents[index].size;
        }
        offered_earlier_ = found.cursor.offered;
        if (chunks.empty()) return;
        cursor_ = found.cursor;
        if (points == 0) return;  // only the ends of series
        log::info("{}: {} {} in the spool", ledger_.name(), points_text(points),
                  points == 1 ? "waits" : "wait");
      });
}

void Spooler::forget_oldest() {
  stored_bytes_ -= stored_.front().extent.live_size();
  stored_.pop_front();
}

void Spooler::forget_delivered() {
  const RecordNumber first = queue_.chunks().empty() ? UINT64_MAX : queue_.chunks().front().first;
  while (!stored_.empty() && stored_.front().first < first) forget_oldest();
}

/// Returns whether it has started a job.
bool Spooler::enforce_limit() {
  for (; stored_.size() > kMostChunks; forget_oldest()) {
    const Stored& oldest = stored_.front();
    if (oldest.first >= queue_.offered()) queue_.drop(oldest.first, oldest.end(), Drop::kSpoolFull);
  }
  // Room is left for the spent part of the first segment, for a draft, and for the next job.
  const Bytes limit = limit_ - limit_ / 4;
  if (stored_bytes_ <= limit) return false;
  Eviction eviction;
  Bytes used = 0;
  for (const Stored& each : stored_) {
    if (!queue_.can_thin(each.first)) continue;
    eviction.count(each.extent.shares);
    used += each.extent.live_size();
  }
  // What the transport has begun on cannot be dropped. If that is much, it stays only in memory.
  while (stored_bytes_ - used > limit / 2 && !queue_.can_thin(stored_.front().first)) {
    forget_oldest();
  }
  eviction.plan(used, limit - std::min(stored_bytes_ - used + limit / 32, limit));

  std::set<std::uint64_t> thinned;
  for (auto& [first, extent] : stored_) {
    if (!queue_.can_thin(first)) continue;
    Shares kept = eviction.kept_of(extent.shares);
    if (kept.size() == extent.shares.size()) continue;
    queue_.thin(first, kept, Drop::kSpoolFull);
    stored_bytes_ -= extent.live_size();
    extent.shares = std::move(kept);
    stored_bytes_ += extent.live_size();
    thinned.insert(extent.start.segment);
  }
  std::erase_if(stored_, [](const Stored& each) { return each.extent.shares.empty(); });
  if (thinned.empty() || stored_.empty()) return false;
  compact(std::move(thinned));
  return true;
}

/// Frees the disk of the records that were dropped from these segments.
void Spooler::compact(std::set<std::uint64_t> segments) {
  // Nothing may move in a segment that the cursor points into.
  const std::uint64_t begun = std::max(
      {stored_.front().extent.start.segment, cursor_->delivered.segment, cursor_->offered.segment});
  segments.erase(segments.begin(), segments.upper_bound(begun));
  using Extents = std::map<std::uint64_t, std::vector<Spool::Extent>>;
  Extents live;
  for (const std::uint64_t segment : segments) live.try_emplace(segment);
  for (const auto& [first, extent] : stored_) {
    if (segments.contains(extent.start.segment)) live[extent.start.segment].push_back(extent);
  }
  const auto rewrite = [live](Spool& spool) {
    Extents moved = live;
    for (auto& [segment, extents] : moved) spool.compact(segment, extents);
    return moved;
  };
  run(State::kSaving, rewrite, [this](const Extents& moved) {
    for (const auto& [segment, extents] : moved) {
      auto stored = std::ranges::lower_bound(
          stored_, segment, {}, [](const Stored& each) { return each.extent.start.segment; });
      for (const Spool::Extent& extent : extents) stored++->extent = extent;
    }
  });
}

/// The first stored chunk that ends after `number`.
const Spooler::Stored* Spooler::find(RecordNumber number) const {
  const auto found = std::ranges::upper_bound(stored_, number, {}, &Stored::end);
  return found != stored_.end() ? &*found : nullptr;
}

/// Where the first stored record from `number` on lies. That is not known in a chunk that is
/// unloaded or has lost records, and then `round` chooses the chunk's start or end.
Spool::Position Spooler::position_of(RecordNumber number, Round round) const {
  const Stored* stored = find(number);
  if (stored == nullptr) return stored_.back().extent.end();
  const Spool::Extent& extent = stored->extent;
  if (number <= stored->first) return extent.start;
  const auto chunk = queue_.chunk_from(stored->first);
  if (chunk == queue_.chunks().end() || chunk->first != stored->first || !chunk->records ||
      chunk->count != extent.records) {
    return round == Round::kUp ? extent.end() : extent.start;
  }
  return extent.position_of(*chunk->records, static_cast<Records::Index>(number - chunk->first));
}

Spool::Cursor Spooler::wanted_cursor() const {
  if (stored_.empty()) return {};
  Spool::Cursor cursor{position_of(queue_.resume_at(), Round::kDown), cursor_->offered};
  if (goal_ == Goal::kSaveAll) {
    // What was allowed but never sent is no longer in doubt.
    cursor.offered = std::max(offered_earlier_, position_of(queue_.maybe_sent(), Round::kUp));
  } else if (const Chunk* chunk = queue_.awaited(); chunk != nullptr && chunk->records) {
    cursor.offered = std::max(cursor.offered, position_of(chunk->end(), Round::kUp));
  }
  return cursor;
}

/// Lets the transport have the chunk that it waits for, once a crash could no longer make us send
/// it twice.
void Spooler::release_awaited() {
  const Chunk* chunk = queue_.awaited();
  if (chunk == nullptr || !chunk->records) return;
  const Stored* stored = find(chunk->first);
  if (stored == nullptr || stored->first != chunk->first ||
      stored->extent.end() <= cursor_->offered) {
    queue_.allow_sending(chunk->end());
  } else if (fault_ == Fault::kCannotCheckpoint) {
    queue_.treat_as_maybe_sent(chunk->end());
  }
}

bool Spooler::checkpoint_is_due(const Spool::Cursor& cursor) const {
  if (!cursor_) return false;
  if (stored_.empty()) return true;
  const bool is_urgent =
      cursor.offered != cursor_->offered || cursor.delivered.segment != cursor_->delivered.segment;
  return cursor != cursor_ &&
         (now_ >= next_checkpoint_ || (is_urgent && fault_ != Fault::kCannotCheckpoint));
}

void Spooler::checkpoint(const Spool::Cursor& cursor) {
  if (stored_.empty()) {
    const auto remove = [](Spool& spool) {
      spool.clear();
      return 0;
    };
    return run(State::kCheckpointing, remove, [this](int /*error*/) { cursor_.reset(); });
  }
  next_checkpoint_ = goal_ == Goal::kSaveAll ? Instant::max() : now_ + kSpoolTick;
  const auto record = [cursor, needed = stored_.front().extent.start.segment](Spool& spool) {
    // First, since on a full disk this is what makes room.
    spool.remove_segments_before(needed);
    return spool.checkpoint(cursor) ? 0 : errno;
  };
  run(State::kCheckpointing, record, [this, cursor](int error) {
    // After a failure, repeatable records are still delivered, though a later run will repeat them.
    if (error != 0) return note_fault(Fault::kCannotCheckpoint, error);
    if (fault_ == Fault::kCannotCheckpoint) note_fault(Fault::kNone, 0);
    if (goal_ == Goal::kSaveAll) next_checkpoint_ = {};
    cursor_ = cursor;
  });
}

bool Spooler::save_is_due() const {
  const auto next = queue_.chunk_from(std::max(queue_.handed_over(), queue_.settled()));
  return next != queue_.chunks().end() && now_ >= next_save_ &&
         (goal_ == Goal::kSaveAll || now_ - next->made_at >= kSaveAfter ||
          queue_.waiting_memory() > kSaveAtOnceAbove);
}

void Spooler::save() {
  struct Saved {
    std::vector<Spool::Extent> extents;
    Spool::Cursor cursor;
    int error = 0;
  };
  std::vector<std::shared_ptr<const Records>> batch;
  std::vector<RecordNumber> firsts;
  Bytes size = 0;
  // The history goes too, so that the disk has everything in order.
  for (auto chunk = queue_.chunk_from(queue_.handed_over());
       chunk != queue_.chunks().end() && size <= std::min(kMostPerJob, limit_ / 8); ++chunk) {
    batch.push_back(chunk->records);
    firsts.push_back(chunk->first);
    size += chunk->records->size();
    queue_.hand_over(chunk->end());
  }
  const auto append = [batch, firsts, maybe_sent = queue_.maybe_sent(), limit = segment_size(),
                       cursor = cursor_.value_or(Spool::Cursor())](Spool& spool) {
    Saved saved{.cursor = cursor};
    for (std::size_t index = 0; index < batch.size() && saved.error == 0; ++index) {
      const bool is_in_doubt = firsts[index] < maybe_sent && batch[index]->has_unrepeatable();
      const auto extent = spool.append(*batch[index], limit, is_in_doubt ? &saved.cursor : nullptr);
      extent ? saved.extents.push_back(*extent) : void(saved.error = errno);
    }
    spool.sync();
    return saved;
  };
  run(State::kSaving, append, [this, firsts](const Saved& saved) {
    cursor_ = saved.cursor;
    for (std::size_t index = 0; const Spool::Extent& extent : saved.extents) {
      stored_.push_back({firsts[index], extent});
      stored_bytes_ += extent.size;
      queue_.unload(firsts[index++]);
    }
    note_fault(saved.error == 0 ? Fault::kNone : Fault::kCannotSave, saved.error);
    if (saved.error == 0) return;
    queue_.hand_over(firsts[saved.extents.size()]);
    next_save_ = goal_ == Goal::kSaveAll ? Instant::max() : now_ + kRetryDisk;
  });
}

void Spooler::load() {
  std::vector<Stored> wanted;
  Bytes size = 0;
  for (auto chunk = queue_.chunk_from(queue_.offered());
       chunk != queue_.chunks().end() && !chunk->records && size < kReadAhead; ++chunk) {
    size += wanted.emplace_back(*find(chunk->first)).extent.size;
  }
  if (wanted.empty()) return;
  using Loaded = std::vector<std::shared_ptr<Records>>;
  const auto read = [wanted](const Spool& spool) {
    Loaded loaded;
    for (const Stored& each : wanted) loaded.push_back(spool.load(each.extent));
    return loaded;
  };
  run(State::kLoading, read, [this, wanted](const Loaded& loaded) {
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      if (loaded[index]) queue_.load(wanted[index].first, loaded[index]);
    }
  });
}

void Spooler::note_fault(Fault fault, int error) {
  if ((std::exchange(fault_, fault) == Fault::kNone) == (fault == Fault::kNone)) return;
  if (fault == Fault::kNone) return log::info("{}: the spool can be written again", ledger_.name());
  log::warning("{}: cannot write the spool: {}; points wait in memory until the disk is fixed",
               ledger_.name(), error_text(error));
}

void Spooler::give_up() {
  if (!stored_.empty()) queue_.drop(0, stored_.front().first, Drop::kGivenUp);
  queue_.drop(stored_.empty() ? 0 : stored_.back().end(), UINT64_MAX, Drop::kGivenUp);
}

}  // namespace fifomux
