#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace fifomux {

/// The one owner of a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    other.reset();
    return *this;
  }
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  /// The caller must close it.
  [[nodiscard]] int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

  /// Leaves errno alone, so that a failure can be reported after the clean-up.
  void reset() noexcept {
    if (fd_ < 0) return;
    const int error = errno;
    ::close(std::exchange(fd_, -1));
    errno = error;
  }

 private:
  int fd_ = -1;
};

/// Both ends are non-blocking.
struct Pipe {
  Pipe();

  Fd read_end;
  Fd write_end;
};

std::string error_text(int error = errno);
inline bool would_block() { return errno == EAGAIN || errno == EWOULDBLOCK || errno == EINTR; }

/// Also sets close-on-exec.
void set_nonblocking(int fd);
void set_blocking(int fd);

/// Blocks for as long as it takes. On failure, returns false with errno set.
bool write_all(int fd, std::string_view bytes);
/// The same. More than `most` bytes are a failure, with EFBIG.
bool read_all(int fd, std::string& bytes, std::size_t most = SIZE_MAX);

}  // namespace fifomux
