#pragma once

#include <cstddef>
#include <cstdint>

#include "metric/units.hpp"
#include "sink/queue/slice.hpp"

namespace fifomux {

/// Finds the records for which a receiver refuses whole batches, by posting ever fewer at once.
///
/// To try each of very many would jam the queue. So the more have been refused in a row, the more
/// are given up together; but never any that are much newer than those, as their fault is most
/// likely their age.
class Bisector {
 public:
  struct Batch {
    RecordNumber first;
    std::size_t records;
    WallTime newest;
  };

  /// In the next batch.
  [[nodiscard]] std::size_t most_records() const { return most_; }
  void taken();
  /// Returns whether to give it up. If not, it is to be posted in parts.
  bool refused(Batch batch);

 private:
  static constexpr std::size_t kAll = SIZE_MAX / 2;

  std::size_t most_ = kAll;
  std::size_t dropped_in_a_row_ = 0;  // given up since any was taken
  WallTime newest_dropped_;
  std::size_t refusals_ = 0;  // of the records before this one:
  RecordNumber budget_end_ = 0;
};

}  // namespace fifomux
