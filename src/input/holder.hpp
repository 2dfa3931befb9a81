#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "input/fifo_reader.hpp"
#include "input/handover.hpp"
#include "os/process.hpp"

namespace fifomux {

/// The daemon's side of the holder: a tiny process that has every FIFO open and reads none, so
/// that a tracer whose daemon has gone is not killed by SIGPIPE.
class Holder {
 public:
  /// Forks, so it must come before any thread. With a `time` of zero there is no process, but a
  /// predecessor's holder is still relieved. Throws std::runtime_error.
  Holder(std::chrono::milliseconds time, const std::optional<Account>& account);

  /// Has the FIFO held. Returns a predecessor's note, if its holder kept the FIFO open until now.
  std::optional<Handover> hold(const FifoPlace& place);
  void release(FileId fifo);
  /// Tells a successor where we stopped. Returns false if none can be told.
  bool hand_over(FileId fifo, std::string unfinished);

 private:
  void tell(FileId fifo, int fd);

  HandoverNotes notes_;
  Fd socket_;
  pid_t process_ = 0;
};

}  // namespace fifomux
