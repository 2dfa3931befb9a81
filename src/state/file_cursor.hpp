#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace fifomux {

/// A place in a file that grows, with enough of what was read to know the file again, or a copy of
/// it. Its methods block.
struct FileCursor {
  /// Stands for wherever the end is when the file is opened.
  static constexpr Bytes kEnd = UINT64_MAX;

  struct Read {
    enum class Outcome : std::uint8_t { kBytes, kEnd, kHole, kTruncated, kFailed };

    Outcome outcome;
    std::string bytes;
  };
  /// Up to `most` bytes, and not past a run of NULs. It does not move on.
  [[nodiscard]] Read read(int fd, Bytes most) const;
  void advance(std::string_view bytes);
  /// Moves past NULs. Returns how many it had to read for that, up to `most`.
  Bytes skip_hole(int fd, Bytes most);
  /// For a cursor that was placed in a file without reading up to there.
  void learn_head_and_tail(int fd, Bytes size);

  /// Whether this file has the last bytes that were read, in their place.
  [[nodiscard]] bool fits(int fd) const { return read(fd, 0).outcome == Read::Outcome::kEnd; }
  /// Whether this file begins with the first bytes that were read, or with a part of them.
  [[nodiscard]] bool begins_like(int fd) const;
  [[nodiscard]] bool is_inside_line() const { return !tail.empty() && tail.back() != '\n'; }

  void persist(auto& archive) { archive(inode, offset, head_offset, head, tail, is_in_copy); }

  std::uint64_t inode = 0;  // a device's number may not outlast a mount
  Bytes offset = 0;
  Bytes head_offset = 0;
  std::string head;
  std::string tail;
  bool is_in_copy = false;  // so the next file goes on where this ends, even in mid-line
};

}  // namespace fifomux
