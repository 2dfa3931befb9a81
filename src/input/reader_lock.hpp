#pragma once

#include <sys/types.h>

#include <optional>
#include <utility>

#include "os/file.hpp"

namespace fifomux {

/// Keeps a second fifomux from reading a FIFO, since each would get some of its bytes.
///
/// The lock is on the FIFO's descriptor. Where a FIFO cannot be locked, it is on one byte of a file
/// that only this account can open, and so a daemon under another account goes unnoticed.
class ReaderLock {
 public:
  /// Nothing if another process has the lock.
  static std::optional<ReaderLock> take(int fifo, FileId id);

  ReaderLock(ReaderLock&& other) noexcept : byte_(std::exchange(other.byte_, std::nullopt)) {}
  ReaderLock& operator=(ReaderLock&&) = delete;
  ~ReaderLock();

 private:
  explicit ReaderLock(std::optional<off_t> byte) : byte_(byte) {}

  std::optional<off_t> byte_;
};

}  // namespace fifomux
