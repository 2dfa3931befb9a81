#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/worker.hpp"
#include "sink/queue/queue.hpp"
#include "sink/queue/spool.hpp"

namespace fifomux {

/// Copies the chunks of a queue that have waited a moment to a spool, in order, and loads them
/// again as they near the front. One job is on the disk at a time. It has no clock and no thread.
class Spooler {
 public:
  /// What the disk is doing.
  enum class State : std::uint8_t { kNew, kRecovering, kIdle, kSaving, kLoading, kCheckpointing };
  /// Runs a job, and later its report, as Worker::run() does.
  using Disk = std::function<void(Worker::Job)>;

  /// It touches nothing until advance(), before which it needs configure().
  Spooler(Queue& queue, Ledger& ledger, std::string directory, Disk disk);

  /// Takes the limit on the disk, and undoes close().
  void configure(Bytes limit);
  /// Starts the next job, if one is due. Call it after anything has happened, and at next_check().
  void advance(Instant now);
  [[nodiscard]] std::optional<Instant> next_check() const;

  /// From now on everything is saved at once, and nothing loaded. The saving is done when the state
  /// is kIdle after advance().
  void close();
  /// Drops the chunks that are not on the disk.
  void give_up();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool can_save() const { return fault_ == Fault::kNone; }
  [[nodiscard]] Bytes stored_bytes() const { return stored_bytes_; }
  [[nodiscard]] Bytes segment_size() const;

 private:
  enum class Goal : std::uint8_t { kDeliver, kSaveAll };
  enum class Fault : std::uint8_t { kNone, kCannotSave, kCannotCheckpoint };
  enum class Round : bool { kDown, kUp };

  /// A chunk that is on the disk.
  struct Stored {
    [[nodiscard]] RecordNumber end() const { return first + extent.records; }

    RecordNumber first;
    Spool::Extent extent;
  };

  template <typename Job, typename Done>
  void run(State state, Job job, Done done);
  void recover();
  void forget_delivered();
  void forget_oldest();
  bool enforce_limit();
  void compact(std::set<std::uint64_t> segments);
  [[nodiscard]] const Stored* find(RecordNumber number) const;
  [[nodiscard]] Spool::Position position_of(RecordNumber number, Round round) const;
  [[nodiscard]] Spool::Cursor wanted_cursor() const;
  void release_awaited();
  [[nodiscard]] bool checkpoint_is_due(const Spool::Cursor& cursor) const;
  void checkpoint(const Spool::Cursor& cursor);
  [[nodiscard]] bool save_is_due() const;
  void save();
  void load();
  void note_fault(Fault fault, int error);

  Queue& queue_;
  Ledger& ledger_;
  std::shared_ptr<Spool> spool_;
  Disk disk_;
  Bytes limit_ = 0;

  State state_ = State::kNew;
  Goal goal_ = Goal::kDeliver;
  Fault fault_ = Fault::kNone;
  Instant now_;
  Instant job_began_;
  Instant next_save_;
  Instant next_checkpoint_;
  Tally slow_disk_;

  std::deque<Stored> stored_;
  Bytes stored_bytes_ = 0;
  std::optional<Spool::Cursor> cursor_;  // as last recorded; none while there are no files
  Spool::Position offered_earlier_;      // how far earlier runs may have sent
};

}  // namespace fifomux
