#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/units.hpp"
#include "os/fd.hpp"
#include "os/loop.hpp"

namespace fifomux {

/// Takes what an input delivers.
class ByteReceiver {
 public:
  virtual ~ByteReceiver() = default;

  /// The bytes are in the buffer that all inputs share, and are gone after the call. It stops
  /// soon after `until`, and returns how many of them are left, to be given to it again.
  virtual std::size_t receive(std::string_view bytes, Instant until) = 0;
  /// A FIFO has a writer, which may not have written yet.
  virtual void writer_seen() = 0;
  /// The writer has left, or the file has ended.
  virtual void end_of_writer() = 0;
  /// While the reading is held up, silence means nothing.
  virtual void set_held_up(bool held_up) = 0;
};

/// An input's share of one pass of the loop. It empties an enlarged pipe, since every read of a
/// full one has to wake its writer.
inline constexpr std::size_t kReadSize = std::size_t{256} * 1024;

/// How often to try a read, where poll() cannot be relied on.
inline constexpr std::chrono::milliseconds kReadEvery{100};

/// One read(), by default into the loop's shared buffer. Empty at the end; nothing, with errno set,
/// on failure.
std::optional<std::string_view> read_some(int fd, std::span<char> buffer = {});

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
