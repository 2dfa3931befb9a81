#pragma once

#include <string>
#include <string_view>

#include "history/timeline.hpp"
#include "os/fd.hpp"

namespace fifomux {

/// One request to the daemon, and its answer; see daemon/control.hpp.
class Connection {
 public:
  /// Waits for the first line of the answer. Throws std::runtime_error, also if that is an error.
  Connection(const std::string& socket_path, std::string_view request);

  [[nodiscard]] bool healthy() const { return healthy_; }

  /// One read. Returns false at the end of the answer.
  bool read();
  /// Removes and returns all that has been read.
  std::string take_all();
  std::string read_to_end();
  /// From now on, read() waits as long as it takes.
  void remove_timeout();

 private:
  std::string path_;
  Fd socket_;
  std::string unread_;
  bool healthy_ = false;
};

/// Asks a daemon for the history of the input with this name.
Timeline::Source history_source(std::string socket_path, std::string name);

}  // namespace fifomux
