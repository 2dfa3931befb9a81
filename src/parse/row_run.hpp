#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "metric/blocks.hpp"

// The fast path. Nearly all input is runs of rows with one key, or of buckets, in one of a few
// layouts. These functions read such lines with no branch on what is in them, and stop at the
// first that is anything else. They accept nothing that the other readers would take differently.

namespace fifomux {

/// Rows are handed on in runs of this many, which stay in the first-level cache.
inline constexpr std::size_t kRunLength = 128;

/// Each reads whole lines from the start of `data` into `rows`, and returns how many.
std::size_t scan_printa_rows(std::string_view data, std::span<Row> rows);
/// `opening` is the map's name with its `@` and its `[`.
std::size_t scan_map_rows(std::string_view data, std::string_view opening, std::span<Row> rows);

/// How many bytes of `data` lie up to the end of the line from which `row` was read.
std::size_t size_through(std::string_view data, const Row& row);

/// A line of a DTrace histogram in its usual widths.
struct PlainBucket {
  static constexpr std::size_t kLineSize = 69;

  std::int64_t label;
  std::int64_t count;
};
std::size_t scan_buckets(std::string_view data, std::span<PlainBucket> buckets);

}  // namespace fifomux
