#pragma once

#include <map>

#include "sink/records.hpp"

namespace fifomux {

/// Chooses what a full queue or spool gives up: the oldest records of whoever holds the most.
class Eviction {
 public:
  /// Comes first, for each chunk that could be thinned.
  void count(const Shares& shares);
  /// Those chunks take `used` bytes, and are to take about `room`.
  void plan(Bytes used, Bytes room);
  /// What stays of a chunk. Ask for each in turn, oldest first.
  Shares kept_of(const Shares& shares);

 private:
  std::map<Owner, Bytes> held_;
  Bytes most_ = UINT64_MAX;  // that any owner keeps
};

}  // namespace fifomux
