#include "pipeline/backlog.hpp"

namespace fifomux {

bool Backlog::begins_tick(const AggregationName& aggregation) {
  const Identity identity(aggregation.text,
                          aggregation.table != nullptr ? aggregation.table->id : 0);
  if (!in_block_.insert(identity).second) return false;
  const bool is_repeat = !in_tick_.insert(identity).second;
  if (!has_ended_block_ && aggregator_.is_in_block(aggregation)) return false;
  const bool begins =
      is_repeat || (ticks_ == 0 && !aggregator_.is_missing_since(aggregation, last_tick_));
  if (begins) {
    in_tick_ = {identity};
    ++ticks_;
  }
  if (ticks_ > 0) ++blocks_;
  return begins;
}

void Backlog::keep(const AggregationName& aggregation, StoredEntries entries) {
  calls_.emplace_back(
      Add{StoredName::of(aggregation), std::move(entries), begins_tick(aggregation)});
}

void Backlog::end_blocks() {
  calls_.emplace_back(&BlockReceiver::end_blocks);
  in_block_.clear();
  has_ended_block_ = true;
}

void Backlog::replay(BlockReceiver& receiver,
                     const std::function<void(std::size_t)>& begin_tick) const {
  std::size_t tick = 0;
  for (const auto& call : calls_) {
    const Add* add = std::get_if<Add>(&call);
    if (add == nullptr) {
      std::invoke(std::get<1>(call), receiver);
      continue;
    }
    if (add->begins_tick) begin_tick(++tick);
    add->entries.replay(
        [&](const auto&... entries) { receiver.add(add->aggregation.view(), entries...); });
  }
}

}  // namespace fifomux
