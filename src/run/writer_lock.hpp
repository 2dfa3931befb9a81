#pragma once

#include <string>

#include "os/fd.hpp"

namespace fifomux::run {

/// Keeps a second fifomux-run away from one FIFO or file. The lock is a hidden file beside that,
/// which no reader can open. Where none can be made, there is no lock.
class WriterLock {
 public:
  /// Throws SettingError if another has it.
  explicit WriterLock(const std::string& destination);
  ~WriterLock();

 private:
  std::string path_;
  Fd file_;
};

}  // namespace fifomux::run
