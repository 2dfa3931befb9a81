#include "os/fifo.hpp"

#include <fcntl.h>
#include <sys/select.h>
#include <sys/stat.h>

#include <string>

#include "os/fd.hpp"

namespace fifomux {

bool poll_reports_hangup() {
#if defined(FIFOMUX_LINUX_SHORTCUTS) || defined(__FreeBSD__) || defined(__sun)
  return true;
#else
  return false;
#endif
}

bool can_read_now(int fd) {
  if (fd >= FD_SETSIZE) return false;
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(fd, &readable);
  timeval no_wait{};
  return ::select(fd + 1, &readable, nullptr, nullptr, &no_wait) > 0;
}

bool reopening_clears_hangup() {
#if defined(FIFOMUX_LINUX_SHORTCUTS) || defined(__FreeBSD__)
  return true;
#else
  return false;
#endif
}

bool enlarge_pipe([[maybe_unused]] int fd, [[maybe_unused]] int bytes) {
#ifdef FIFOMUX_LINUX_SHORTCUTS
  return ::fcntl(fd, F_GETPIPE_SZ) < bytes && ::fcntl(fd, F_SETPIPE_SZ, bytes) >= 0;
#else
  return false;
#endif
}

#ifdef FIFOMUX_LINUX_SHORTCUTS

// The mark is a shared lock on this byte, which neither flock() nor a lock on the whole resembles.
constexpr off_t kMarkedByte = 0x6669666f;

bool mark_as_read(int fd) {
  struct flock range {
    .l_type = F_RDLCK, .l_start = kMarkedByte, .l_len = 1
  };
  return ::fcntl(fd, F_OFD_SETLK, &range) == 0;
}

bool is_marked_as_read(int fd) {
  struct flock range {
    .l_type = F_WRLCK, .l_start = kMarkedByte, .l_len = 1
  };
  return ::fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type == F_RDLCK &&
         range.l_start == kMarkedByte;
}

#else

bool mark_as_read(int /*fd*/) { return false; }
bool is_marked_as_read(int /*fd*/) { return false; }

#endif

bool protects_fifos(mode_t directory_mode) {
  if ((directory_mode & S_ISVTX) == 0) return false;
  std::string level;
  const Fd setting(::open("/proc/sys/fs/protected_fifos", O_RDONLY | O_CLOEXEC));
  if (!setting || !read_all(setting.get(), level) || level.starts_with('0')) return false;
  return (directory_mode & (level.starts_with('1') ? S_IWOTH : S_IWOTH | S_IWGRP)) != 0;
}

}  // namespace fifomux
