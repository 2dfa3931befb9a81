#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "sink/queue/slice.hpp"

namespace fifomux {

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
