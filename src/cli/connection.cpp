#include "cli/connection.hpp"

#include <fmt/format.h>
#include <sys/time.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "base/words.hpp"
#include "os/socket.hpp"

namespace fifomux {
namespace {

void set_read_timeout(int socket, time_t seconds) {
  const timeval timeout{seconds, 0};
  ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
}

}  // namespace

Connection::Connection(const std::string& socket_path, std::string_view request)
    : path_(socket_path), socket_(connect_to_path(socket_path)) {
  if (!socket_ || !write_all(socket_.get(), std::string(request) + '\n')) {
    throw std::runtime_error(fmt::format(
        "{}: cannot reach the daemon: {}; {}", path_, error_text(),
        errno == EACCES ? "run this as its user, or as root"
                        : "start fifomux with --control, and name the same socket here"));
  }
  set_read_timeout(socket_.get(), 5);
  while (!contains(unread_, "\n")) {
    if (!read()) throw std::runtime_error(path_ + ": the daemon hung up");
  }
  const std::string verdict = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, verdict.size() + 1);
  if (verdict.starts_with("error ")) throw std::runtime_error(verdict.substr(6));
  healthy_ = verdict == "ok";
}

bool Connection::read() {
  std::array<char, 65536> bytes;
  const ssize_t size = ::read(socket_.get(), bytes.data(), bytes.size());
  if (size < 0 && errno == EINTR) return true;
  if (size < 0 && would_block()) throw std::runtime_error(path_ + ": the daemon does not answer");
  if (size > 0) unread_.append(bytes.data(), static_cast<std::size_t>(size));
  return size > 0;
}

std::string Connection::take_all() { return std::exchange(unread_, {}); }

std::string Connection::read_to_end() {
  while (read()) continue;
  return take_all();
}

void Connection::remove_timeout() { set_read_timeout(socket_.get(), 0); }

Timeline::Source history_source(std::string socket_path, std::string name) {
  return [path = std::move(socket_path), input = std::move(name)](HistoryCursor from) {
    const std::string answer =
        Connection(path, fmt::format("history {} {} {}", from.segment, from.offset, input))
            .read_to_end();
    try {
      return Archive::of_values(answer).pass(HistoryPiece());
    } catch (const ArchiveError& error) {
      throw std::runtime_error(fmt::format("{}: the daemon's answer {}", path, error.what()));
    }
  };
}

}  // namespace fifomux
