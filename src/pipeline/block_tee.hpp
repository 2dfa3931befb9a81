#pragma once

#include <boost/container/static_vector.hpp>
#include <functional>

#include "metric/blocks.hpp"

namespace fifomux {

/// Stands behind a parser, and passes its blocks on to receivers that can change.
class BlockTee final : public BlockReceiver {
 public:
  boost::container::static_vector<BlockReceiver*, 3> receivers;

  void add(const AggregationName& aggregation, const RowBatch& rows) override {
    to_all([&](BlockReceiver& to) { to.add(aggregation, rows); });
  }
  void add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
           const Histogram& histogram) override {
    to_all([&](BlockReceiver& to) { to.add(aggregation, key, name, histogram); });
  }
  void pause_blocks() override { to_all(std::mem_fn(&BlockReceiver::pause_blocks)); }
  void end_blocks() override { to_all(std::mem_fn(&BlockReceiver::end_blocks)); }
  void end_tick() override { to_all(std::mem_fn(&BlockReceiver::end_tick)); }
  void miss_rows() override { to_all(std::mem_fn(&BlockReceiver::miss_rows)); }

 private:
  template <typename Call>
  void to_all(Call call) {
    for (BlockReceiver* receiver : receivers) call(*receiver);
  }
};

}  // namespace fifomux
