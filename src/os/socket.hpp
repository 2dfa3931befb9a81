#pragma once

#include <sys/socket.h>

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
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

/// The socket becomes writable when the attempt ends; socket_error() then says how. Where it can
/// be told to, the kernel takes little more than the peer has room for.
Fd start_connecting(const Address& address);
Fd listen_on(const Address& address);
/// Replaces a socket that nobody serves. Only the owner can connect.
Fd listen_on_path(const std::string& path);
/// The descriptor blocks.
Fd connect_to_path(const std::string& path);

int socket_error(int fd);

/// Tells a service manager that waits for it, as in sd_notify(3), that we have started.
void notify_ready();

// These count bytes that were written to a connection, even one that has broken. Where the system
// does not tell, they return 0, as if the peer had everything.

std::size_t unacknowledged_bytes(int fd);
std::size_t untransmitted_bytes(int fd);
/// Whether the peer's host has answered nothing for this long, though it was asked. One that only
/// keeps its window closed has not.
bool has_fallen_silent(int fd, std::chrono::milliseconds time);

/// Lets the kernel take as much as it will. Returns the size of its buffer.
std::size_t make_room_to_send(int fd);
/// Has close() discard what is still to be sent.
void reset_on_close(int fd);

/// One client of a Server. Nothing is read from it while something waits to be sent.
class ClientConnection {
 public:
  /// It is closed after `timeout`.
  ClientConnection(Loop& loop, Fd socket, Duration timeout);
  virtual ~ClientConnection() = default;

  [[nodiscard]] bool is_over() const { return !socket_; }
  /// One that is not gives way first, when there are too many.
  [[nodiscard]] virtual bool is_busy() const = 0;

 protected:
  void send(std::string_view bytes);
  [[nodiscard]] std::size_t unsent() const { return unsent_.size(); }
  /// The client sees the end, but may go on sending.
  void end_sending() const { ::shutdown(socket_.get(), SHUT_WR); }
  void close();

  Timer timeout_;

 private:
  virtual void on_received(std::string_view bytes) = 0;
  virtual void on_all_sent() = 0;
  virtual void on_closed() {}

  void read();
  void write();

  Fd socket_;
  Watch watch_;
  std::string unsent_;
  bool is_sending_ = false;
};

/// Accepts the clients of a listening socket, and keeps a bounded number of them.
class Server {
 public:
  using Open = std::function<std::unique_ptr<ClientConnection>(Fd socket)>;

  Server(Loop& loop, Fd socket, std::size_t most_clients, Open open);

  void set_most_clients(std::size_t most) { most_clients_ = most; }

 private:
  void accept_one();
  void admit(Fd socket);

  Fd socket_;
  std::size_t most_clients_;
  Open open_;
  Watch watch_;
  Timer retry_;
  std::list<std::unique_ptr<ClientConnection>> clients_;
};

}  // namespace fifomux
