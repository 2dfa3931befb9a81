#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "os/fd.hpp"
#include "run/settings.hpp"

namespace fifomux::run {

/// Where the output goes. Its methods block, so they run beside the loop.
class Destination {
 public:
  struct Result {
    std::size_t written = 0;
    int error = 0;  // an errno, if not all was written, or it may not have been stored
  };

  virtual ~Destination() = default;

  /// Comes before the first write, and after one that has failed. Returns 0, or an errno that says
  /// why it cannot be written to yet. ENXIO means only that nobody reads it.
  virtual int connect() = 0;
  virtual Result write(std::string_view lines) = 0;
};

/// Makes the FIFO or the file, if there is none. Throws SettingError.
std::shared_ptr<Destination> open_destination(const DestinationSettings& settings);

/// Keeps a second fifomux-run away from one FIFO or file. The lock is a hidden file beside that,
/// which no reader can open. Where none can be made, there is no lock.
class WriterLock {
 public:
  /// It comes before anything else is made there. Throws SettingError if another has it, or if a
  /// stranger's link is on the way.
  explicit WriterLock(const std::string& destination);
  ~WriterLock();

 private:
  std::string path_;
  Fd file_;
};

}  // namespace fifomux::run
