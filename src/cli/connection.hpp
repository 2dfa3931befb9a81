#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/fd.hpp"

namespace fifomux {

/// One request to the daemon, and its answer; see daemon/control.hpp.
class Connection {
 public:
  /// Waits for the first line of the answer. Throws std::runtime_error, also if that is an error.
  Connection(const std::string& socket_path, std::string_view request);

  [[nodiscard]] bool healthy() const { return healthy_; }
  [[nodiscard]] int fd() const { return socket_.get(); }

  /// One read. Returns false at the end of the answer.
  bool read();
  /// Removes and returns the next whole line that has been read.
  std::optional<std::string> take_line();
  /// Removes and returns all that has been read.
  std::string take_all();
  /// From now on, read() waits as long as it takes.
  void remove_timeout();

 private:
  std::string path_;
  Fd socket_;
  std::string unread_;
  std::size_t taken_ = 0;
  bool healthy_ = false;
};

}  // namespace fifomux
