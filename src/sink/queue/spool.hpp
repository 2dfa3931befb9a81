#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "os/fd.hpp"
#include "sink/queue/spool_format.hpp"
#include "sink/records.hpp"

namespace fifomux {

/// The files of one sink's undelivered records. Every call blocks, so all are made from one Worker.
class Spool {
 public:
  struct Position {
    std::uint64_t segment = 0;
    Bytes offset = 0;

    auto operator<=>(const Position&) const = default;
  };

  /// Good records that follow one another in one segment.
  struct Extent {
    [[nodiscard]] Position end() const { return {start.segment, start.offset + size}; }
    /// `all` is the extent's records.
    [[nodiscard]] Position position_of(const Records& all, Records::Index record) const {
      return {start.segment,
              start.offset + all.start_of(record) + record * spool::overhead(version)};
    }
    /// Its size without the records that have been dropped.
    [[nodiscard]] Bytes live_size() const {
      const Share total = total_of(shares);
      return total.size + total.records * spool::overhead(version);
    }

    Position start;
    Bytes size = 0;  // on the disk, as `records` are
    Records::Index records = 0;
    Shares shares;  // any other owner's records have been dropped
    spool::Version version = spool::Version::k3;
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

  /// Returns nothing, with errno set, if the records could not be written. If they may have been
  /// sent already, `cursor` is moved past them and recorded first.
  std::optional<Extent> append(const Records& records, Bytes segment_size,
                               Cursor* cursor = nullptr);
  void sync();
  /// Those of its records that are still good; nothing if it is worth trying again.
  [[nodiscard]] std::shared_ptr<Records> load(const Extent& extent) const;
  /// Leaves nothing in a segment but what is live in these extents of it, and updates them. If
  /// that fails, all stays as it was.
  void compact(std::uint64_t segment, std::vector<Extent>& extents);

  /// Returns false, with errno set, if it could not be recorded.
  bool checkpoint(const Cursor& cursor);
  void remove_segments_before(std::uint64_t number);
  void clear();

 private:
  struct Segment {
    std::uint64_t number;
    spool::Version version = spool::Version::k3;
  };

  [[nodiscard]] std::string path_of(Segment segment) const;
  [[nodiscard]] std::string cursor_path() const { return directory_ + "/cursor"; }
  [[nodiscard]] std::string draft_path() const { return directory_ + "/draft"; }
  [[nodiscard]] std::optional<Cursor> read_cursor() const;
  void recover_segment(Segment segment, Bytes extent_size, Recovery& found);
  bool start_segment();

  std::string directory_;
  std::vector<Segment> segments_;  // on disk, oldest first
  Fd tail_;
  Position end_;
};

/// Makes and locks the directory that holds the sinks' spools. Returns no descriptor, with errno
/// set, if it cannot; EWOULDBLOCK means that another process has it.
Fd lock_spool_directory(const std::string& path);

/// The name of a sink's directory in there.
std::string spool_name(std::string_view sink_name);

/// A warning, with the remedy, for each directory in there that has records but none of the sinks.
std::vector<std::string> stranded_spools(const std::string& path,
                                         const std::vector<std::string>& sink_names);

}  // namespace fifomux
