#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "os/loop.hpp"
#include "os/worker.hpp"
#include "sink/buffer.hpp"
#include "sink/ledger.hpp"
#include "sink/sink.hpp"
#include "sink/spool.hpp"

namespace fifomux {

/// A sink's lines, from the format to the transport, oldest first and in bounded memory.
///
///     [ written, kept for `resend` | next | waiting ... | tail ]
///
/// With a spool, chunks that have waited a moment are copied to disk in order and leave memory,
/// to be loaded again as they near the front.
class Outbox {
 public:
  Outbox(Loop& loop, std::string sink_name, const QueueSettings& settings);

  // For the format.

  /// Whole lines are appended here, and then committed.
  Buffer& tail();
  /// Returns true when enough has gathered to be worth sending before the turn ends.
  bool commit(std::size_t lines, bool has_unrepeatable);

  // For the transport.

  struct Piece {
    std::shared_ptr<const Buffer> owner;
    std::string_view text;
  };
  /// The next bytes, stopping at a line's end once `enough` is reached. They are safe from being
  /// dropped until the next wrote(), discard() or broke().
  std::vector<Piece> offer(std::size_t enough);
  [[nodiscard]] bool can_offer() const;
  void wrote(std::size_t size) { advance(size, std::nullopt); }
  void discard(std::size_t size, Drop why) { advance(size, why); }
  /// The connection broke: a torn line starts again, and so does the `resend` window. If the peer
  /// had `stalled`, that window ends where the stall began.
  void broke(bool stalled);
  /// We ended the connection. Unless the peer had stalled, it is trusted to read what it was sent.
  void hung_up(bool stalled);
  void set_resend(Duration window) { resend_ = window; }

  // For the daemon.

  /// Takes the new limits, and undoes save_all().
  void configure(const QueueSettings& settings);
  /// While its inputs can be made to wait instead, the queue may pass its limit.
  void set_lossless(bool lossless) { lossless_ = lossless; }
  void drop_all(Drop why);
  /// Starts to write everything to the spool; spool_is_idle() says when that is over.
  void save_all();
  /// Counts as lost whatever is still only in memory.
  void give_up();

  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] bool has_waiting() const { return next_ < chunks_.size() || recovering_; }
  [[nodiscard]] bool is_recovering() const { return recovering_; }
  [[nodiscard]] bool is_congested() const;
  [[nodiscard]] bool is_half_full() const { return memory_ - history_ > memory_limit() / 2; }
  [[nodiscard]] Instant last_progress() const { return last_progress_; }
  [[nodiscard]] bool can_spool() const { return spool_ && !spool_failing_; }
  [[nodiscard]] bool spool_is_idle() const { return !disk_ || disk_->idle(); }
  [[nodiscard]] Bytes spooled_bytes() const { return disk_bytes_; }

 private:
  struct Chunk {
    /// The chunks are in this order. An evicted one lost its place on a full spool while the
    /// transport was at work on it.
    enum class Home : std::uint8_t { kEvicted, kDisk, kSaving, kMemory };

    std::uint64_t id = 0;
    std::shared_ptr<Buffer> text;  // none while it is only on disk
    std::size_t size = 0;
    std::uint32_t points = 0;
    std::size_t written = 0;  // the bytes of whole lines that are accounted for
    std::uint32_t written_points = 0;
    bool has_unrepeatable = false;
    bool sealed = false;
    Home home = Home::kMemory;
    Spool::Position position;  // on disk
    Instant time;              // when it was made, or last written

    [[nodiscard]] Spool::Extent extent() const {
      return {position, size, points, has_unrepeatable};
    }
    [[nodiscard]] Spool::Position written_end() const {
      return Spool::Extent{position, written, written_points}.end();
    }
    [[nodiscard]] Bytes cost() const { return text ? size + sizeof(Chunk) + sizeof(Buffer) : 0; }
  };
  using Chunks = std::deque<Chunk>;

  // outbox.cpp
  [[nodiscard]] Bytes memory_limit() const;
  [[nodiscard]] std::size_t chunk_size() const;
  std::shared_ptr<Buffer> fresh_buffer();
  [[nodiscard]] bool is_ready(const Chunk& chunk) const;
  void skip_what_must_not_repeat();
  void advance(std::size_t size, std::optional<Drop> why);
  void step_past_chunk();
  void restart_line();
  void forget_history(Instant before);
  [[nodiscard]] std::size_t first_droppable() const;
  void erase(std::size_t index, Drop why);
  void enforce_queue_limit();

  // outbox_spool.cpp
  void recover();
  void advance_spool();
  [[nodiscard]] std::size_t first_unsaved() const;
  Chunk* find(std::uint64_t id);
  void save();
  void saved(const std::vector<std::uint64_t>& ids, const std::vector<Spool::Extent>& extents,
             int error);
  void load();
  void loaded(std::uint64_t id, std::shared_ptr<Buffer> text);
  void leave_out_unrepeatable();
  void set_text(std::size_t index, std::shared_ptr<Buffer> text, Drop why);
  void note_disk(int error);
  void enforce_spool_limit();
  [[nodiscard]] Spool::Position written_position() const;
  [[nodiscard]] Spool::Position delivered_position() const;
  void checkpoint(const Spool::Cursor& cursor);
  [[nodiscard]] Bytes segment_size() const;

  Loop& loop_;
  QueueSettings settings_;
  Ledger ledger_;
  Chunks chunks_;
  std::uint64_t next_id_ = std::uint64_t{1} << 32;  // recovered chunks take lower ones
  std::size_t next_ = 0;                            // the index of the chunk being written
  std::size_t offset_ = 0;                          // in that chunk
  std::size_t offered_ = 0;                         // how many chunks the transport holds
  Bytes memory_ = 0;
  Bytes history_ = 0;  // the part of memory_ before next_
  std::vector<std::shared_ptr<Buffer>> spares_;
  bool busy_ = false;  // the last chunk was a large one
  Duration resend_{};
  bool lossless_ = false;
  Instant last_progress_;

  std::shared_ptr<Spool> spool_;
  std::optional<Worker> disk_;
  Timer spool_timer_;
  Bytes disk_bytes_ = 0;
  Spool::Cursor cursor_;             // as last recorded
  Spool::Position offered_until_;    // as it should be recorded
  Spool::Position offered_earlier_;  // by the runs before this one
  bool cursor_failing_ = false;
  bool on_disk_ = false;  // there are files to remove
  bool recovering_ = false;
  bool spool_failing_ = false;
  bool saving_all_ = false;
  bool wanted_ = false;  // the transport asked, and nothing was ready
  Instant retry_at_;
  Instant checkpoint_at_;
  Instant disk_idle_at_ = loop_.now();
  log::Tally slow_disk_;
};

}  // namespace fifomux
