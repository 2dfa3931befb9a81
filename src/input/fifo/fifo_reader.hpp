#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "input/fifo/reader_lock.hpp"
#include "input/read_scheduler.hpp"
#include "input/reader.hpp"
#include "os/file.hpp"
#include "os/loop.hpp"
#include "state/holder.hpp"

namespace fifomux {

/// Where a FIFO was found.
struct FifoPlace {
  /// None for a path that the operator gave, which alone may lead through symbolic links.
  std::shared_ptr<const Fd> directory;
  std::string name;
  FileId id;

  /// See open_fifo().
  [[nodiscard]] Fd open(int access) const;
};

/// A FIFO that is open for reading, by us alone.
struct LockedFifo {
  Fd fd;
  ReaderLock lock;
};

/// Reads one FIFO while its writers come and go.
///
/// Once the last writer has left, poll() reports a hang-up on every call. Where it helps, the FIFO
/// is opened afresh; elsewhere we hold a write end ourselves, but only until data comes, so that
/// the next writer's leaving is seen too. Failing both, the FIFO is read on a timer.
///
/// Where poll() never reports a hang-up, a FIFO that has a writer is also read on a timer.
class FifoReader final : private ReadScheduler::Reader, private ReadAhead::Fifo {
 public:
  FifoReader(Loop& loop, ReadScheduler& scheduler, FifoPlace place, LockedFifo fifo,
             ByteReceiver& receiver);
  ~FifoReader() override;

  /// Whether bytes are waiting.
  [[nodiscard]] bool has_backlog() const;
  /// Reads what is in the pipe now, but does not chase a writer that keeps it full, nor go on
  /// after `until`. Returns whether the FIFO has a writer.
  bool drain(Instant until);
  /// Passes on the bytes that an earlier turn has left.
  void finish_read(Instant until = Instant::max());

  /// An earlier reader left a line unfinished, whose writer may have gone in the meantime.
  void check_for_writer();

  /// Finds out about a writer that has not written, of which poll() tells nothing.
  void look_for_writer();

  void set_receiver(ByteReceiver& receiver) { receiver_ = &receiver; }
  void report_to(MidLineFlag* flag) { mid_line_ = flag; }
  /// In a zone it takes turns. The host's, whose zone is empty, may be read ahead instead.
  void set_zone(std::string zone);
  [[nodiscard]] const FifoPlace& place() const { return place_; }
  void move_to(FifoPlace place);
  /// The FIFO has lost its name. `finished` is called once it has no writer and no data.
  void retire(std::function<void()> finished);
  [[nodiscard]] bool is_retired() const { return finished_ != nullptr; }

 private:
  enum class Outcome : std::uint8_t { kFull, kSome, kNone, kHungUp };

  Outcome read(Instant until);
  void on_ready(short revents);
  void take_turn(Instant until) override;
  void serve(bool hung_up, Instant until);
  [[nodiscard]] bool takes_turns() const { return !zone_.empty(); }
  [[nodiscard]] int descriptor() const override { return fd_.get(); }
  void read_ahead() override;
  void catch_up() override { on_ready(0); }
  std::optional<std::string_view> read_pipe(std::span<char> buffer = {});
  void pass_on(std::string_view bytes, Instant until);
  void note_size(std::size_t size);
  void await_writer();
  void watch_for_hangup();

  Loop& loop_;
  ReadScheduler& scheduler_;
  FifoPlace place_;
  Fd fd_;
  ReaderLock lock_;
  Fd own_writer_;
  ByteReceiver* receiver_;
  Watch watch_;
  Timer read_timer_;
  std::function<void()> finished_;
  MidLineFlag* mid_line_ = nullptr;
  std::string zone_;
  std::string rest_;  // read, but not yet taken by the receiver
  Instant busy_until_;
  bool has_writer_ = false;
  /// A writer may have come and gone while the FIFO was being opened, which poll() never tells.
  bool hang_up_unsure_ = true;
  bool tried_enlarging_ = false;
  bool enlarged_ = false;
};

}  // namespace fifomux
