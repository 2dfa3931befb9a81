#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "metric/hash.hpp"
#include "metric/histogram.hpp"
#include "metric/number.hpp"

namespace fifomux {

/// The common row: keys (see key.hpp) and one unnamed integer.
struct Row {
  std::string_view key;
  std::int64_t value = 0;
  Digest digest;  // of the key
};

/// Which of a row's several values is meant.
struct ValueName {
  std::string_view text;
  /// The row's `total` over its `count`, as bpftrace's stats() prints. Averages do not add up.
  bool is_average = false;
};

/// Takes what a parser found. Every view dangles once the call returns.
class BlockReceiver {
 public:
  virtual ~BlockReceiver() = default;

  /// Says to which aggregation the following rows belong. The first of them opens its block.
  virtual void select(std::string_view aggregation) = 0;
  virtual void add(std::span<const Row> rows) = 0;
  virtual void add(std::string_view key, ValueName name, const Number& value) = 0;
  virtual void add(std::string_view key, ValueName name, const Histogram& histogram) = 0;

  /// The open blocks fell silent. They count as ended, but rows may still continue them.
  virtual void pause_blocks() = 0;
  virtual void end_blocks() = 0;
  /// The next block belongs to another tick than the last.
  virtual void end_tick() = 0;

  /// The block that is open, or else the next, may lack rows that the tracer printed.
  virtual void miss_rows() = 0;
};

}  // namespace fifomux
