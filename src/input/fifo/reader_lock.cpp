#include "input/fifo/reader_lock.hpp"

#include <fcntl.h>

#include <cerrno>
#include <filesystem>

#include "os/fifo.hpp"
#include "os/file.hpp"
#include "state/store.hpp"

namespace fifomux {
namespace {

/// Never closed, since closing any descriptor of a file releases all of a process's locks on it.
int account_lock_file() {
  static const int file = [] {
    const Store store = Store::of_account(::geteuid());
    if (!store.prepare()) return -1;
    return ::open((store.path() + "/readers").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  }();
  return file;
}

bool set_byte_lock(off_t byte, short type) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = byte;
  range.l_len = 1;
  return ::fcntl(account_lock_file(), F_SETLK, &range) == 0;
}

bool is_open_to_others(const struct stat& fifo, const std::string& path) {
  if ((fifo.st_mode & S_IROTH) == 0) return false;
  std::error_code unknown;
  for (auto place = std::filesystem::absolute(path, unknown); place.has_relative_path();) {
    place = place.parent_path();
    struct stat status {};
    if (::stat(place.c_str(), &status) == 0 && (status.st_mode & S_IXOTH) == 0) return false;
  }
  return true;
}

}  // namespace

std::optional<ReaderLock> ReaderLock::take(int fifo, const std::string& path) {
  struct stat status {};
  ::fstat(fifo, &status);
  const bool is_marked = mark_as_read(fifo);
  if (!is_open_to_others(status, path)) {
    if (is_marked_as_read(fifo)) return std::nullopt;
    if (is_marked) return ReaderLock(std::nullopt);
  }
  const FileId id = FileId::of(status);
  // The odd factor scatters the devices over the positive offsets.
  const auto byte = static_cast<off_t>((id.device * 0x9E3779B97F4A7C15 + id.inode) % (1ULL << 62));
  if (set_byte_lock(byte, F_WRLCK)) return ReaderLock(byte);
  if (errno == EAGAIN || errno == EACCES) return std::nullopt;
  return ReaderLock(std::nullopt);  // no lock can be had, which is no reason not to read
}

ReaderLock::~ReaderLock() {
  if (byte_) set_byte_lock(*byte_, F_UNLCK);
}

}  // namespace fifomux
