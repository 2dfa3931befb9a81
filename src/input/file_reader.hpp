#pragma once

#include <string>

#include "input/reader.hpp"
#include "os/fd.hpp"
#include "os/loop.hpp"

namespace fifomux {

/// Reads a file or standard input to its end. The descriptor is left blocking, because it may be
/// shared; one read after poll() does not block.
class FileReader {
 public:
  FileReader(Loop& loop, std::string path, Fd file, ByteReceiver& receiver);

  void set_paused(bool paused);
  [[nodiscard]] bool ended() const { return !file_; }
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void read();
  void look_for_end();

  std::string path_;
  Fd file_;
  ByteReceiver& receiver_;
  Watch watch_;
  Timer end_timer_;  // for a redirect from a FIFO, where poll() reports no hang-up
  bool failed_ = false;
};

}  // namespace fifomux
