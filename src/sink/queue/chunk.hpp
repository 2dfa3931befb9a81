#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "sink/records.hpp"

namespace fifomux {

/// A record's place in the order of its queue. There are gaps where records were dropped.
using RecordNumber = std::uint64_t;

/// Consecutive records, all or none of which may be repeated. They never change, so another thread
/// may read them.
struct Slice {
  [[nodiscard]] std::string_view bytes() const { return records->bytes(first, end); }
  [[nodiscard]] Records::Index count() const { return end - first; }
  [[nodiscard]] Repeat repeat() const { return records->run_of(first).kind.repeat; }
  [[nodiscard]] std::uint64_t points() const { return records->points_in(first, end); }
  [[nodiscard]] RecordNumber first_number() const { return base + first; }
  [[nodiscard]] RecordNumber end_number() const { return base + end; }

  /// How many of its records lie wholly in its first `size` bytes.
  [[nodiscard]] Records::Index count_within(Bytes size) const {
    return std::min(records->count_before(records->start_of(first) + size), end) - first;
  }
  /// Removes and returns its first records.
  Slice take(Records::Index how_many) {
    first += how_many;
    return {records, base, first - how_many, first};
  }

  std::shared_ptr<const Records> records;
  RecordNumber base = 0;  // the number of the first record in `records`
  Records::Index first = 0;
  Records::Index end = 0;
};

/// Some records that are kept, spooled and dropped together.
struct Chunk {
  [[nodiscard]] RecordNumber end() const { return first + count; }
  /// The points of its records in this range; with `repeat`, only of such records. A chunk that is
  /// only on disk cannot tell its records apart, and gives all its points.
  [[nodiscard]] std::uint64_t points_in(RecordNumber from, RecordNumber to,
                                        std::optional<Repeat> repeat = {}) const {
    from = std::max(from, first);
    to = std::min(to, end());
    if (from >= to) return 0;
    if (!records || (to - from == count && !repeat)) return points;
    return records->points_in(static_cast<Records::Index>(from - first),
                              static_cast<Records::Index>(to - first), repeat);
  }

  RecordNumber first = 0;
  Records::Index count = 0;
  std::uint32_t points = 0;
  Bytes memory = 0;
  std::shared_ptr<Records> records;  // none while it is only on disk
  Instant made_at;
  Instant sent_at;  // when the last of its settled records was first settled
};

}  // namespace fifomux
