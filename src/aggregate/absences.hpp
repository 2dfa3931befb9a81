#pragma once

#include <cstdint>

#include "aggregate/aggregation_set.hpp"
#include "aggregate/context.hpp"

namespace fifomux {

/// A tracer does not print an aggregation that is empty. This notices those that a tick leaves out.
/// Each of them gets an empty block, so that under `zero` it still has its windows.
class Absences {
 public:
  Absences(const AggregateContext& context, AggregationSet& aggregations);

  /// Call before each batch of rows is added to `sums`, and before its block is counted.
  void note_rows(const Accumulator& sums);
  /// These two return whether they have added any block.
  bool end_tick();
  /// Call after a silence, or at a new printed time. If no row has come since the last call and the
  /// tracer `was_tracing`, then it printed a tick in which every aggregation was empty.
  bool end_printing(bool was_tracing, Instant last_printed);

  void persist(auto& archive) { archive(blocks_before_tick_, last_block_, has_rows_); }

 private:
  bool add_empty_blocks(Instant time);

  const AggregateContext& context_;
  AggregationSet& aggregations_;
  std::uint64_t blocks_before_tick_ = 0;
  Instant last_block_;
  bool has_rows_ = false;
  bool is_wanted_;  // some rule says `zero`
};

}  // namespace fifomux
