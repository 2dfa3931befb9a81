#pragma once

#include <cstddef>
#include <cstdint>

#include "metric/units.hpp"
#include "sink/queue/slice.hpp"

namespace fifomux {

/// Chooses the size of batches while a receiver refuses them, halving it until the bad record is
/// alone.
///
/// Testing very many bad records one by one would jam the queue. So the more have been dropped in a
/// row, the larger a refused batch may be dropped whole. That stops at records which are much
/// newer, since the usual fault is being too old.
class Bisector {
 public:
  struct Batch {
    RecordNumber first;
    std::size_t records;
    WallTime newest;
  };

  /// How many records the next batch may have.
  [[nodiscard]] std::size_t most_records() const { return most_; }
  void taken();
  /// Returns whether to drop the batch. If not, it is to be posted in parts.
  bool refused(Batch batch);

 private:
  static constexpr std::size_t kAll = SIZE_MAX / 2;

  std::size_t most_ = kAll;
  std::size_t dropped_in_a_row_ = 0;  // records, since any was taken
  WallTime newest_dropped_;
  std::size_t refusals_ = 0;  // of batches that begin before budget_end_
  RecordNumber budget_end_ = 0;
};

}  // namespace fifomux
