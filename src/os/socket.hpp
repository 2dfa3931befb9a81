#pragma once

#include <sys/socket.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "os/fd.hpp"
#include "os/loop.hpp"

namespace fifomux {

struct Address {
  sockaddr_storage storage{};
  socklen_t size = 0;

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

struct Resolution {
  std::vector<Address> addresses;
  std::string error;  // if there are none
};

/// Blocks, so it belongs in a Worker or before the loop runs.
Resolution resolve(const std::string& host, const std::string& port);

// These return no descriptor on failure, with errno set.

/// The socket becomes writable when the attempt ends; socket_error() then says how. The system
/// gives up on a peer that acknowledges nothing for `patience`, where it can be told to.
Fd start_connecting(const Address& address, std::chrono::milliseconds patience);
Fd listen_on(const Address& address);
/// Replaces a socket that nobody serves. Only the owner can connect.
Fd listen_on_path(const std::string& path);
/// The descriptor blocks.
Fd connect_to_path(const std::string& path);

int socket_error(int fd);

/// Hands over each connection to a listening socket, made non-blocking.
class Acceptor {
 public:
  Acceptor(Loop& loop, Fd socket, std::function<void(Fd)> callback);

 private:
  void accept_one();

  Fd socket_;
  std::function<void(Fd)> callback_;
  Watch watch_;
  Timer retry_;
};

}  // namespace fifomux
