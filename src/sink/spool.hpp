#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metric/units.hpp"
#include "os/fd.hpp"
#include "sink/buffer.hpp"

namespace fifomux {

/// Whether a receiver would add the line up twice if it came twice: a Wavefront distribution.
inline bool is_unrepeatable(std::string_view line) { return line.starts_with('!'); }

/// One sink's undelivered lines on disk, in the format that fifomux(1) describes under SPOOL
/// FORMAT. Every call blocks, so all are made from one Worker.
class Spool {
 public:
  /// The bytes that a record has beyond its line.
  static constexpr Bytes kOverhead = 10;

  struct Position {
    std::uint64_t segment = 0;
    Bytes offset = 0;

    auto operator<=>(const Position&) const = default;
  };

  /// Good records that follow one another in one segment.
  struct Extent {
    Position start;
    Bytes text_size = 0;
    std::uint32_t points = 0;
    bool has_unrepeatable = false;

    [[nodiscard]] Bytes disk_size() const { return text_size + points * kOverhead; }
    [[nodiscard]] Position end() const { return {start.segment, start.offset + disk_size()}; }
  };

  struct Cursor {
    Position delivered;  // everything before this is done with
    Position offered;    // everything before this may have reached the receiver

    bool operator==(const Cursor&) const = default;
  };

  explicit Spool(std::string directory) : directory_(std::move(directory)) {}

  struct Recovery {
    std::vector<Extent> extents;
    Cursor cursor;
    std::uint64_t damaged = 0;
    std::uint64_t in_doubt = 0;
    std::string error;
  };
  /// Finds what an earlier run left. Comes before the other calls.
  Recovery recover(Bytes extent_size);

  /// Returns nothing, with errno set, if the lines could not be written. If they may have been
  /// sent already, `cursor` is moved past them and recorded first.
  std::optional<Extent> append(std::string_view lines, Bytes segment_size,
                               Cursor* cursor = nullptr);
  void sync();
  /// The lines of those records that are still good; nothing if it is worth trying again.
  std::shared_ptr<Buffer> load(const Extent& extent);

  /// Records the cursor, and removes the segments before it. Returns false if it could not.
  bool checkpoint(const Cursor& cursor);
  void clear();

 private:
  [[nodiscard]] std::string segment_path(std::uint64_t segment) const;
  [[nodiscard]] std::optional<Cursor> read_cursor() const;
  void recover_segment(std::uint64_t segment, Bytes extent_size, Recovery& found);
  bool start_segment();

  std::string directory_;
  std::vector<std::uint64_t> segments_;  // on disk, oldest first
  Fd tail_;
  Position end_;
};

/// Makes and locks the directory that holds the sinks' spools. Returns no descriptor, with errno
/// set, if it cannot; EWOULDBLOCK means that another process has it.
Fd lock_spool_directory(const std::string& path);

/// The name of a sink's directory in there.
std::string spool_name(std::string_view sink_name);

}  // namespace fifomux
