#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "state/store.hpp"

namespace fifomux {

/// Set while the bytes read so far may end inside a line.
using MidLineFlag = std::atomic<bool>;

/// What a daemon leaves for its successor about one held FIFO. The successor learns from it where
/// the reading stopped, and a holder learns that it may close the FIFO.
struct Handover {
  enum class State : std::uint8_t {
    kRunning,
    kClean,  // `unfinished` is all that had been read of the next line
    kTorn,   // the start of the next line is lost
  };

  pid_t holder = 0;  // the process that keeps the FIFO open; 0 for none
  State state = State::kRunning;
  std::string unfinished;
  WallTime written;  // set only in a note that was read
};

/// The state of a FIFO's pipeline lies beside its Handover, under the name of its holder.
std::string key_of_state(pid_t holder, FileId fifo);
/// Not above 0 if the key names none.
pid_t holder_of_state(std::string_view key);

/// What the holder does before it exits, if it has states that no daemon has taken.
using HolderLastAct = std::function<void(const Store&)>;

/// A tiny process that has every FIFO open and reads none, so that a tracer whose daemon has gone
/// is not killed by SIGPIPE.
class Holder {
 public:
  /// Forks. With a `time` of zero there is no process, but a predecessor's holder is still told to
  /// let go. Throws std::runtime_error.
  Holder(std::chrono::milliseconds time, const std::optional<Account>& account,
         HolderLastAct last_act);

  /// Becomes readable if the holder dies. -1 if there is no holder.
  [[nodiscard]] int socket() const { return socket_.get(); }
  /// Starts another if it has died. Returns whether it did; then every FIFO needs hold_again().
  bool replace_if_gone();
  /// It has died, and no other could be started.
  [[nodiscard]] bool is_missing() const { return !flags_.empty() && !socket_; }
  [[nodiscard]] const Store& store() const { return store_; }

  struct Holding {
    /// A predecessor's note, if its holder kept the FIFO open until now.
    std::optional<Handover> note;
    std::optional<std::string> state;
    /// For the reader to keep up to date; none if the FIFO is not held.
    MidLineFlag* mid_line = nullptr;
  };
  /// Opens the FIFO for reading. The holder gets a descriptor of its own, because a lock goes
  /// wherever a copy of ours goes.
  using Opener = std::function<Fd()>;
  Holding hold(FileId fifo, const Opener& open);
  void hold_again(FileId fifo, const Opener& open);
  void release(FileId fifo);
  /// Tells a successor where we stopped. Returns false if none can be told.
  bool hand_over(FileId fifo, std::string unfinished);
  /// After that, leaves it our state as well. Returns false if it cannot.
  bool leave_state(FileId fifo, std::string_view state);

 private:
  bool start();
  [[noreturn]] void run(int socket) const;
  void tell(FileId fifo, std::size_t slot, int fd);
  [[nodiscard]] std::optional<Handover> read_note(FileId fifo) const;
  bool write_note(FileId fifo, const Handover& note) const;
  void remove_note(FileId fifo) const;
  std::optional<Handover> await_note(FileId fifo);

  std::chrono::milliseconds time_;
  std::optional<Account> account_;
  HolderLastAct last_act_;
  Store store_;
  Fd socket_;
  pid_t process_ = 0;
  /// In memory that the holder shares, so that after a crash it knows which lines were torn.
  std::span<MidLineFlag> flags_;
  std::map<FileId, std::size_t> slots_;
  std::vector<std::size_t> free_slots_;
  Tally deaths_;
  int waits_left_ = 200;
};

}  // namespace fifomux
