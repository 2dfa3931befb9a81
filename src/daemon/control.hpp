#pragma once

#include <functional>
#include <optional>
#include <string>

#include "daemon/inputs/inputs.hpp"
#include "daemon/sinks/sinks.hpp"
#include "os/socket.hpp"

namespace fifomux {

/// Serves fifomuxctl.
///
/// A request is one line: `status`, `json`, `inputs`, `reload`, `tap NAME` or `history SEGMENT
/// OFFSET NAME`. The answer's first line is `ok`, `unhealthy` or `error TEXT`, and the rest runs
/// until the connection closes. That of `history` is one HistoryPiece, so that no answer takes
/// long.
class Control {
 public:
  /// `reload` returns why it failed, if it did. Throws std::runtime_error.
  Control(Loop& loop, std::string path, const std::optional<Account>& account, Inputs& inputs,
          const Sinks& sinks, std::function<std::string()> reload);
  ~Control();

 private:
  class Client;

  void serve(Client& client, std::string_view request);
  Stream* find_input(Client& client, std::string_view name);
  void send_history(Client& client, std::string_view request);

  Loop& loop_;
  std::string path_;
  Inputs& inputs_;
  const Sinks& sinks_;
  std::function<std::string()> reload_;
  Server server_;
};

}  // namespace fifomux
