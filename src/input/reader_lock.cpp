#include "input/reader_lock.hpp"

#include <fcntl.h>

#include <cerrno>

#include "input/notes_directory.hpp"

namespace fifomux {
namespace {

/// Never closed, since closing any descriptor of a file releases all of a process's locks on it.
int account_lock_file() {
  static const int file = [] {
    const NotesDirectory directory = NotesDirectory::of_account(::geteuid());
    const std::string path = directory.path() + "/readers";
    return directory.prepare() ? ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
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

}  // namespace

std::optional<ReaderLock> ReaderLock::take(int fifo, FileId id) {
  const Lock lock = lock_file(fifo);
  if (lock == Lock::kAnothers) return std::nullopt;
  if (lock == Lock::kOurs) return ReaderLock(std::nullopt);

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
