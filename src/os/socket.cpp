#include "os/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/un.h>

#ifdef FIFOMUX_LINUX_SHORTCUTS
#include <linux/sockios.h>
#endif

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

namespace fifomux {
namespace {

// What waits in the kernel is out of reach of the spool, and is lost with the connection.
constexpr int kMostUntransmitted = 128 * 1024;

void set_option(int fd, int level, int name, int value) {
  ::setsockopt(fd, level, name, &value, sizeof value);
}

Fd stream_socket(const Address& address) {
  return Fd(::socket(address.storage.ss_family, SOCK_STREAM, 0));
}

std::optional<Address> path_address(const std::string& path) {
  sockaddr_un local{};
  if (path.size() >= sizeof local.sun_path) {
    errno = ENAMETOOLONG;
    return std::nullopt;
  }
  local.sun_family = AF_UNIX;
  path.copy(local.sun_path, path.size());
  Address address{.size = sizeof local};
  std::memcpy(&address.storage, &local, sizeof local);
  return address;
}

}  // namespace

Resolution resolve(const std::string& host, const std::string& port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* list = nullptr;
  Resolution resolution;
  if (const int error = ::getaddrinfo(host.c_str(), port.c_str(), &hints, &list); error != 0) {
    resolution.error = error == EAI_SYSTEM ? error_text() : ::gai_strerror(error);
    return resolution;
  }
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    Address& address = resolution.addresses.emplace_back();
    address.size = entry->ai_addrlen;
    std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
  }
  ::freeaddrinfo(list);
  return resolution;
}

Fd start_connecting(const Address& address) {
  Fd socket = stream_socket(address);
  if (!socket) return {};
  set_nonblocking(socket.get());
  set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  // Not TCP_USER_TIMEOUT, which also fires against a live peer whose window is closed.
#ifdef FIFOMUX_LINUX_SHORTCUTS
  set_option(socket.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, kMostUntransmitted);
#else
  set_option(socket.get(), SOL_SOCKET, SO_SNDBUF, kMostUntransmitted);
#endif
  if (::connect(socket.get(), address.get(), address.size) != 0 && errno != EINPROGRESS) return {};
  return socket;
}

Fd listen_on(const Address& address) {
  Fd socket = stream_socket(address);
  if (!socket) return {};
  set_nonblocking(socket.get());
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (::bind(socket.get(), address.get(), address.size) != 0) return {};
  if (::listen(socket.get(), SOMAXCONN) != 0) return {};
  return socket;
}

Fd listen_on_path(const std::string& path) {
  const auto address = path_address(path);
  if (!address) return {};
  struct stat status {};
  if (::lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) && !connect_to_path(path) &&
      errno == ECONNREFUSED) {
    ::unlink(path.c_str());
  }
  const mode_t mask = ::umask(0177);
  Fd socket = listen_on(*address);
  ::umask(mask);
  return socket;
}

Fd connect_to_path(const std::string& path) {
  const auto address = path_address(path);
  if (!address) return {};
  Fd socket = stream_socket(*address);
  if (!socket || ::connect(socket.get(), address->get(), address->size) != 0) return {};
  return socket;
}

void notify_ready() {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  std::string name = variable != nullptr ? variable : "";
  // An abstract name begins with a NUL, and its size is part of it.
  if (name.starts_with('@')) name[0] = '\0';
  const auto address = name.empty() ? std::nullopt : path_address(name);
  if (!address) return;
  constexpr std::string_view kReady = "READY=1";
  const Fd socket(::socket(AF_UNIX, SOCK_DGRAM, 0));
  ::sendto(socket.get(), kReady.data(), kReady.size(), 0, address->get(),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

int socket_error(int fd) {
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

#ifdef FIFOMUX_LINUX_SHORTCUTS

std::size_t unacknowledged_bytes(int fd) {
  int size = 0;
  return ::ioctl(fd, SIOCOUTQ, &size) == 0 ? static_cast<std::size_t>(size) : 0;
}

std::size_t untransmitted_bytes(int fd) {
  int size = 0;
  return ::ioctl(fd, SIOCOUTQNSD, &size) == 0 ? static_cast<std::size_t>(size) : 0;
}

bool has_fallen_silent(int fd, std::chrono::milliseconds time) {
  constexpr std::uint32_t kLongestRoundTrip = 1000;  // in milliseconds, like the ages below
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return false;
  // Probes and retransmissions come ever more rarely, so the age of the last answer is not enough.
  const bool ignores_data = info.tcpi_unacked > 0 && info.tcpi_last_data_sent > kLongestRoundTrip &&
                            info.tcpi_last_data_sent + kLongestRoundTrip < info.tcpi_last_ack_recv;
  return info.tcpi_last_ack_recv >= time.count() && (ignores_data || info.tcpi_probes > 2);
}

#else

std::size_t unacknowledged_bytes(int /*fd*/) { return 0; }
std::size_t untransmitted_bytes(int /*fd*/) { return 0; }
bool has_fallen_silent(int /*fd*/, std::chrono::milliseconds /*time*/) { return false; }

#endif

std::size_t make_room_to_send(int fd) {
#ifdef FIFOMUX_LINUX_SHORTCUTS
  set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, INT32_MAX);
#else
  // Some systems refuse a size above their limit, rather than cut it.
  for (const int times : {2, 8, 32}) {
    set_option(fd, SOL_SOCKET, SO_SNDBUF, times * kMostUntransmitted);
  }
#endif
  int size = 0;
  socklen_t length = sizeof size;
  ::getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, &length);
  return static_cast<std::size_t>(size);
}

void reset_on_close(int fd) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

ClientConnection::ClientConnection(Loop& loop, Fd socket, Duration timeout)
    : timeout_(loop, [this] { close(); }),
      socket_(std::move(socket)),
      watch_(loop, [this](short) { is_sending_ ? write() : read(); }) {
  watch_.set(socket_.get(), POLLIN);
  timeout_.set_after(timeout);
}

void ClientConnection::send(std::string_view bytes) {
  unsent_ += bytes;
  is_sending_ = true;
  watch_.set(socket_.get(), POLLOUT);
}

void ClientConnection::close() {
  on_closed();
  watch_.stop();
  socket_.reset();
}

void ClientConnection::read() {
  std::array<char, 8192> bytes;
  const ssize_t size = ::read(socket_.get(), bytes.data(), bytes.size());
  if (size < 0 && would_block()) return;
  size > 0 ? on_received({bytes.data(), static_cast<std::size_t>(size)}) : close();
}

void ClientConnection::write() {
  const ssize_t size = ::send(socket_.get(), unsent_.data(), unsent_.size(), 0);
  if (size < 0 && !would_block()) return close();
  unsent_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  if (!unsent_.empty()) return;
  is_sending_ = false;
  watch_.set(socket_.get(), POLLIN);
  on_all_sent();
}

Server::Server(Loop& loop, Fd socket, std::size_t most_clients, Open open)
    : socket_(std::move(socket)),
      most_clients_(most_clients),
      open_(std::move(open)),
      watch_(loop, [this](short) { accept_one(); }),
      retry_(loop, [this] { watch_.set(socket_.get(), POLLIN); }) {
  watch_.set(socket_.get(), POLLIN);
}

void Server::accept_one() {
  Fd connection(::accept(socket_.get(), nullptr, nullptr));
  if (connection) {
    set_nonblocking(connection.get());
    admit(std::move(connection));
  } else if (!would_block() && errno != ECONNABORTED) {
    // Out of descriptors: the socket stays readable, and would spin the loop.
    watch_.stop();
    retry_.set_after(std::chrono::seconds(1));
  }
}

void Server::admit(Fd socket) {
  clients_.remove_if(std::mem_fn(&ClientConnection::is_over));
  if (clients_.size() >= most_clients_) {
    // The oldest gives way, so that dead clients cannot lock out a scrape or a health check.
    const auto idle = std::ranges::find_if_not(clients_, &ClientConnection::is_busy);
    clients_.erase(idle != clients_.end() ? idle : clients_.begin());
  }
  clients_.push_back(open_(std::move(socket)));
}

}  // namespace fifomux
