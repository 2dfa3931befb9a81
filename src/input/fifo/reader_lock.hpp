#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

namespace fifomux {

/// Keeps a second fifomux from reading a FIFO, since each would get some of its bytes.
///
/// A mark on the FIFO itself is seen from any account. But whoever can read the FIFO can forge it,
/// so it counts only if others cannot. Otherwise, and where there are no marks, the lock is on one
/// byte of a file that only this account can open.
class ReaderLock {
 public:
  /// Nothing if another process has the lock.
  static std::optional<ReaderLock> take(int fifo, const std::string& path);

  ReaderLock(ReaderLock&& other) noexcept : byte_(std::exchange(other.byte_, std::nullopt)) {}
  ReaderLock& operator=(ReaderLock&&) = delete;
  ~ReaderLock();

 private:
  explicit ReaderLock(std::optional<off_t> byte) : byte_(byte) {}

  std::optional<off_t> byte_;
};

}  // namespace fifomux
