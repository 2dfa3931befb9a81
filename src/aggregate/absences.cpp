#include "aggregate/absences.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {

Absences::Absences(const AggregateContext& context, AggregationSet& aggregations)
    : context_(context),
      aggregations_(aggregations),
      is_wanted_(std::ranges::any_of(context.settings.rules, [](const AggregationRule& rule) {
        return rule.zero.value_or(false);
      })) {}

void Absences::note_rows(const Accumulator& sums) {
  has_rows_ = true;
  if (sums.block() != Accumulator::Block::kClosed) return;
  // In a file or a backlog, an aggregation that comes again may be the only sign of the next tick.
  if (sums.last_seen_at() > blocks_before_tick_) end_tick();
  last_block_ = context_.now.steady;
}

bool Absences::end_tick() {
  return context_.blocks > blocks_before_tick_ && add_empty_blocks(last_block_);
}

bool Absences::end_printing(bool was_tracing, Instant last_printed) {
  if (std::exchange(has_rows_, false)) return end_tick();
  return was_tracing && add_empty_blocks(last_printed);
}

bool Absences::add_empty_blocks(Instant time) {
  const std::uint64_t before = std::exchange(blocks_before_tick_, context_.blocks);
  if (!is_wanted_) return false;
  bool has_added = false;
  aggregations_.for_each_aggregation([&](Aggregation& each) {
    has_added |= each.sums().last_seen_at() <= before && each.sums().add_empty_block(time);
  });
  return has_added;
}

}  // namespace fifomux
