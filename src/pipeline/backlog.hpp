#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "aggregate/aggregator.hpp"
#include "aggregate/stored_entries.hpp"

namespace fifomux {

/// Keeps the blocks of one read that had waited, so that its ticks can be counted before each is
/// given a time. A new tick begins where an aggregation comes again.
class Backlog final : public BlockReceiver {
 public:
  /// `aggregator` has had all that came before. If the first blocks are the rest of a tick, that
  /// began no earlier than `last_tick`.
  Backlog(const Aggregator& aggregator, Instant last_tick)
      : aggregator_(aggregator), last_tick_(last_tick) {}

  // These count from the first tick that begins in it.
  [[nodiscard]] std::size_t ticks() const { return ticks_; }
  [[nodiscard]] std::size_t blocks() const { return blocks_; }
  /// Passes everything on, and calls `begin_tick` with the number of each, from 1.
  void replay(BlockReceiver& receiver, const std::function<void(std::size_t)>& begin_tick) const;

  void add(const AggregationName& aggregation, const RowBatch& rows) override {
    keep(aggregation, StoredEntries(rows));
  }
  void add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
           const Histogram& histogram) override {
    keep(aggregation, StoredEntries(key, name, histogram));
  }
  void pause_blocks() override { calls_.emplace_back(&BlockReceiver::pause_blocks); }
  void end_blocks() override;
  void end_tick() override { calls_.emplace_back(&BlockReceiver::end_tick); }
  void miss_rows() override { calls_.emplace_back(&BlockReceiver::miss_rows); }

 private:
  struct Add {
    StoredName aggregation;
    StoredEntries entries;
    bool begins_tick;
  };
  using Identity = std::pair<std::string, std::uint64_t>;

  void keep(const AggregationName& aggregation, StoredEntries entries);
  bool begins_tick(const AggregationName& aggregation);

  const Aggregator& aggregator_;
  Instant last_tick_;
  std::vector<std::variant<Add, void (BlockReceiver::*)()>> calls_;
  std::set<Identity> in_block_;
  std::set<Identity> in_tick_;
  bool has_ended_block_ = false;
  std::size_t ticks_ = 0;
  std::size_t blocks_ = 0;
};

}  // namespace fifomux
