#include "os/fd.hpp"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <system_error>

namespace fifomux {

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  read_end = Fd(ends[0]);
  write_end = Fd(ends[1]);
  for (const int end : ends) set_nonblocking(end);
}

std::string error_text(int error) { return std::generic_category().message(error); }

void set_nonblocking(int fd) {
  ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK);
  ::fcntl(fd, F_SETFD, FD_CLOEXEC);
}

void set_blocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) & ~O_NONBLOCK); }

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (would_block()) {
      // Whoever shares the descriptor may have made it non-blocking.
      pollfd entry{fd, POLLOUT, 0};
      ::poll(&entry, 1, -1);
    } else {
      return false;
    }
  }
  return true;
}

bool read_all(int fd, std::string& bytes, std::size_t most) {
  std::array<char, 16384> buffer{};
  while (bytes.size() <= most) {
    const ssize_t size = ::read(fd, buffer.data(), buffer.size());
    if (size == 0) return true;
    if (size > 0) {
      bytes.append(buffer.data(), static_cast<std::size_t>(size));
    } else if (errno != EINTR) {
      return false;
    }
  }
  errno = EFBIG;
  return false;
}

}  // namespace fifomux
