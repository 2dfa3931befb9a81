#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string_view>

#include "aggregate/aggregation_set.hpp"
#include "aggregate/context.hpp"
#include "aggregate/held_block.hpp"
#include "aggregate/window_timer.hpp"
#include "metric/blocks.hpp"

namespace fifomux {

/// Gives each entry to its aggregation, which it makes if there is room. Tables share a name until
/// one has a series that another has had; from then on that one goes by its own name.
class BlockRouter {
 public:
  BlockRouter(AggregateContext& context, AggregationSet& aggregations, WindowTimer& timer)
      : context_(context), aggregations_(aggregations), timer_(timer) {}

  void add(const AggregationName& aggregation, const RowBatch& rows);
  void add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
           const Histogram& histogram);
  /// Decides the name of the block that is being held back, if any, and passes its entries on.
  void release_held();
  [[nodiscard]] bool is_holding() const { return held_ != nullptr; }

  /// Null if it has had no entry yet.
  [[nodiscard]] const Aggregation* find(const AggregationName& aggregation) const;
  void keep_names_of(const BlockRouter& earlier) { named_tables_ = earlier.named_tables_; }
  void persist(auto& archive) { archive(named_tables_, held_); }

 private:
  [[nodiscard]] std::string_view name_of(const AggregationName& aggregation) const;
  [[nodiscard]] bool may_collide(const Aggregation& other,
                                 const AggregationName& aggregation) const;
  HeldBlock* hold(const AggregationName& aggregation);
  void add_now(const AggregationName& aggregation, const RowBatch& rows);
  void add_now(const AggregationName& aggregation, const HashedKey& key, ValueName name,
               const Histogram& histogram);
  Aggregation* open(const AggregationName& aggregation, std::size_t rows);
  Aggregation* find_or_make(const AggregationName& aggregation, std::size_t rows);
  bool remove_idle_aggregation();

  AggregateContext& context_;
  AggregationSet& aggregations_;
  WindowTimer& timer_;
  std::set<std::uint64_t> named_tables_;  // the ids of those that go by their own names
  std::unique_ptr<HeldBlock> held_;
};

}  // namespace fifomux
