#pragma once

#include <sys/socket.h>

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "state/handover.hpp"

namespace fifomux {

/// Set while the bytes read so far may end inside a line.
using MidLineFlag = std::atomic<bool>;

/// A FIFO's identity: with a descriptor it means "hold", and without one "let go".
struct HolderMessage {
  explicit HolderMessage(FileId fifo = {}, std::size_t slot = 0) : subject{fifo, slot} {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_SPACE(sizeof(int));
  }
  HolderMessage(const HolderMessage&) = delete;
  HolderMessage& operator=(const HolderMessage&) = delete;

  struct {
    FileId fifo;
    std::size_t slot;
  } subject;
  iovec body{&subject, sizeof subject};
  alignas(cmsghdr) std::array<char, 64> control{};
  msghdr header{};
};

/// What the holder does before it exits, if it has states that no daemon has taken.
using HolderLastAct = std::function<void(const HandoverNotes&)>;

/// The holder's whole life, in a forked child. It keeps the FIFOs that it is sent over `socket`
/// open until the daemon has gone, and then until a successor has them or `time` is up.
[[noreturn]] void run_holder(int socket, std::chrono::milliseconds time, const HandoverNotes& notes,
                             std::span<const MidLineFlag> flags,
                             const std::optional<Account>& account, const HolderLastAct& last_act);

/// The daemon's side of the holder: a tiny process that has every FIFO open and reads none, so
/// that a tracer whose daemon has gone is not killed by SIGPIPE.
class Holder {
 public:
  /// Forks. With a `time` of zero there is no process, but a
  /// predecessor's holder is still told to let go. Throws std::runtime_error.
  Holder(std::chrono::milliseconds time, const std::optional<Account>& account,
         HolderLastAct last_act);

  /// Becomes readable if the holder dies. -1 if there is no holder.
  [[nodiscard]] int socket() const { return socket_.get(); }
  /// Starts another if it has died. Returns whether it did; then every FIFO needs hold_again().
  bool replace_if_gone();
  /// It has died, and no other could be started.
  [[nodiscard]] bool is_missing() const { return !flags_.empty() && !socket_; }
  [[nodiscard]] const HandoverNotes& notes() const { return notes_; }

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
  void tell(FileId fifo, std::size_t slot, int fd);
  std::optional<Handover> await_note(FileId fifo);

  std::chrono::milliseconds time_;
  std::optional<Account> account_;
  HolderLastAct last_act_;
  HandoverNotes notes_;
  Fd socket_;
  pid_t process_ = 0;
  /// In memory that the holder shares, so that after a crash it knows which lines were torn.
  std::span<MidLineFlag> flags_;
  std::map<FileId, std::size_t> slots_;
  std::vector<std::size_t> free_slots_;
  log::Tally deaths_;
  int waits_left_ = 200;
};

}  // namespace fifomux
