#pragma once

#include <cstdint>

#include "aggregate/aggregation_set.hpp"
#include "aggregate/context.hpp"

namespace fifomux {

/// Notices the aggregations that a tick leaves out, as a tracer does those that are empty. Each of
/// them gets an empty block, so that under `zero` it still has its windows.
class Absences {
 public:
  Absences(const AggregateContext& context, AggregationSet& aggregations);

  /// Before each batch of rows is added, and counted in the input's blocks.
  void note_rows(const Accumulator& sums);
  /// These two return whether they have added any block.
  bool end_tick();
  /// After a silence, or at a new printed time. If no row came since the last of those, that was a
  /// tick with nothing in it, provided that the tracer `was_tracing`.
  bool end_printing(bool was_tracing, Instant last_printed);

  void persist(auto& archive) { archive(blocks_before_tick_, last_block_, has_rows_); }

 private:
  bool add_empty_blocks(Instant time);

  const AggregateContext& context_;
  AggregationSet& aggregations_;
  std::uint64_t blocks_before_tick_ = 0;
  Instant last_block_;
  bool has_rows_ = false;
  bool is_wanted_;
};

}  // namespace fifomux
