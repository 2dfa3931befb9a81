#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sink/ledger.hpp"
#include "sink/queue/chunk.hpp"
#include "sink/records.hpp"

namespace fifomux {

/// Chooses what a full queue or spool gives up: the oldest records of whoever holds the most.
class Eviction {
 public:
  /// Comes first, for each chunk that could be thinned.
  void count(const Shares& shares);
  /// Those chunks take `used` bytes, and are to take about `room`.
  void plan(Bytes used, Bytes room);
  /// What stays of a chunk. Ask for each in turn, oldest first.
  Shares kept_of(const Shares& shares);

 private:
  std::map<Owner, Bytes> held_;
  Bytes most_ = UINT64_MAX;  // that any owner keeps
};

/// A sink's records, from its encoder to its transport, oldest first and in bounded memory. It does
/// no I/O and has no clock.
///
///     kept        settled       written       offered
///     | history   | in the kernel | in the transport | waiting ... | tail
///
/// A record is counted in the ledger once, when it is first settled. The history is what `resend`
/// repeats after a break. A record that must not be repeated is skipped once it may have been sent.
class Queue {
 public:
  struct Limits {
    Bytes memory = UINT64_MAX;  // of what has not been written; past it, see Eviction
    Bytes chunk = 0;
  };

  Queue(Ledger& ledger, Limits limits) : ledger_(ledger), limits_(limits) {}

  void set_limits(Limits limits) { limits_ = limits; }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  void set_resend(Duration window) { resend_ = window; }

  // For the encoder.

  Records& tail(Instant now);
  /// Returns true when enough has gathered to be worth sending before the turn ends.
  bool commit();

  // For the transport. Each `end` is that of a slice, or of a part of one.

  /// The next records, to the end of the chunk in which `enough` is reached. They are not dropped
  /// while the transport has them.
  std::vector<Slice> offer(Bytes enough);
  /// The kernel has them, and will go on sending them if we are killed.
  void wrote(RecordNumber end);
  /// The receiver has them, or they are `lost`.
  void settle(RecordNumber end, std::optional<Drop> lost, Instant now);
  /// The receiver has taken less than a record.
  void note_progress(Instant now) { last_progress_ = now; }
  /// What is not settled will be offered again. Up to `maybe_sent`, it may have arrived already.
  void take_back(RecordNumber maybe_sent = 0);
  /// The history will be offered again too. Call it with nothing on offer.
  void repeat_history(Instant now);
  /// For when the receiver can be trusted to read what it was sent.
  void forget_history();
  void expire_history(Instant now);

  // For the spooler.

  [[nodiscard]] const std::deque<Chunk>& chunks() const { return chunks_; }
  /// The first chunk that ends after `number`.
  [[nodiscard]] std::deque<Chunk>::const_iterator chunk_from(RecordNumber number) const;
  /// Nothing is offered from now until restore().
  void await_restore() { awaits_restore_ = true; }
  /// Puts chunks that are on disk before all others, and gives them their numbers.
  void restore(std::span<Chunk> earlier);
  /// The chunks before `end` are the spooler's: they grow no more, and the limit does not drop
  /// them. Those with records that must not be repeated wait for allow_sending().
  void hand_over(RecordNumber end);
  /// The disk now says that the records before `end` may have been sent, so they can be offered.
  void allow_sending(RecordNumber end) { allowed_ = std::max(allowed_, end); }
  /// For when the disk cannot be told that: unrepeatable records before `end` are skipped instead.
  void treat_as_maybe_sent(RecordNumber end);
  /// The chunk at which the last offer stopped, if it is waiting for allow_sending() or load().
  [[nodiscard]] const Chunk* awaited() const;
  /// Frees the memory of the chunk that begins at `first`, unless it will soon be needed.
  void unload(RecordNumber first);
  /// Gives that chunk its records back. Any that are missing are counted as damaged.
  void load(RecordNumber first, std::shared_ptr<Records> records);
  /// Whether that chunk can lose records, which renumbers the rest.
  [[nodiscard]] bool can_thin(RecordNumber first) const;
  /// Drops its records but those of `kept`.
  void thin(RecordNumber first, const Shares& kept, Drop why);
  /// Drops the chunks that begin in this range. The transport must have none of them.
  void drop(RecordNumber first, RecordNumber end, Drop why);

  [[nodiscard]] RecordNumber settled() const { return settled_; }
  [[nodiscard]] RecordNumber offered() const { return offered_; }
  [[nodiscard]] RecordNumber maybe_sent() const { return std::max(offered_, maybe_sent_); }
  [[nodiscard]] RecordNumber handed_over() const { return handed_over_; }
  /// Where a successor would have to begin, if we were killed now.
  [[nodiscard]] RecordNumber resume_at() const {
    return resend_ != Duration::zero() ? kept_ : written_;
  }

  [[nodiscard]] bool has_waiting() const {
    return awaits_restore_ || (!chunks_.empty() && chunks_.back().end() > settled_);
  }
  [[nodiscard]] bool has_unoffered() const {
    return !awaits_restore_ && !chunks_.empty() && chunks_.back().end() > offered_;
  }
  /// Of the chunks that have not been written.
  [[nodiscard]] Bytes waiting_memory() const { return memory_ - written_memory_; }
  /// When the receiver last took anything, or when records began to wait, if that is later.
  [[nodiscard]] Instant last_progress() const { return last_progress_; }

 private:
  // Restored records are numbered below this.
  static constexpr RecordNumber kFirstNumber = RecordNumber{1} << 62;

  [[nodiscard]] std::size_t index_from(RecordNumber number) const;
  /// The chunk that begins at `first`, if there is one.
  [[nodiscard]] std::optional<std::size_t> index_of(RecordNumber first) const;
  [[nodiscard]] bool is_ready(const Chunk& chunk) const;
  [[nodiscard]] Slice slice_at(const Chunk& chunk, RecordNumber number) const;
  [[nodiscard]] bool must_skip(const Slice& slice) const;
  std::shared_ptr<Records> fresh_records();
  void set_memory(Chunk& chunk);
  void make_room();
  void shrink(std::size_t index, Share left, std::shared_ptr<Records> records, Drop why);
  void move_written(RecordNumber to);
  void count(RecordNumber end, std::optional<Drop> lost, Instant now);
  void settle_skipped();
  void erase(std::size_t index, Drop why);

  Ledger& ledger_;
  Limits limits_;
  Duration resend_{};
  std::deque<Chunk> chunks_;
  std::vector<std::shared_ptr<Records>> spares_;
  Bytes last_chunk_size_ = 0;
  Bytes memory_ = 0;
  Bytes written_memory_ = 0;
  Instant last_progress_;
  bool awaits_restore_ = false;

  // The positions in the picture above, which are always in this order.
  RecordNumber kept_ = 0;
  RecordNumber settled_ = 0;
  RecordNumber written_ = 0;
  RecordNumber offered_ = 0;
  // A broken connection moves those back, but not these two. settled_ <= counted_ <= maybe_sent_.
  RecordNumber counted_ = 0;     // the end of what is in the ledger
  RecordNumber maybe_sent_ = 0;  // the end of what the receiver may have, apart from the offer
  // The ends of what the spooler has taken, what it allows to be sent, and what the transport has
  // asked for.
  RecordNumber handed_over_ = 0;
  RecordNumber allowed_ = 0;
  RecordNumber asked_for_ = 0;
  RecordNumber sealed_ = kFirstNumber;  // a chunk that begins before this grows no more
  RecordNumber end_ = kFirstNumber;
};

}  // namespace fifomux
