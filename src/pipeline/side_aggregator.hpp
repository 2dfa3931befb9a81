#pragma once

#include <functional>

#include "aggregate/aggregator.hpp"
#include "pipeline/output.hpp"

namespace fifomux {

/// A second aggregator that closes a window after every block, so that someone who looks on need
/// not wait for the end of a long interval.
class Preview final : private WindowReceiver {
 public:
  Preview(const WindowSettings& real, const Origin& origin, PipelineOutput& output);

  Aggregator& aggregator() { return aggregator_; }

 private:
  void send(std::shared_ptr<const ClosedWindow> window) override { output_.previewed(*window); }
  void warn(Warning /*warning*/, std::uint64_t /*count*/) override {}
  void table_named(std::string_view /*name*/) override {}

  PipelineOutput& output_;
  WindowSettings settings_;
  Aggregator aggregator_;
};

/// Stands between a parser and its aggregator, which a reload replaces, and feeds a preview too.
class BlockTee final : public BlockReceiver {
 public:
  void set(BlockReceiver& main, BlockReceiver* preview) {
    main_ = &main;
    preview_ = preview;
  }

  void add(const AggregationName& aggregation, const RowBatch& rows) override {
    to_both([&](BlockReceiver& to) { to.add(aggregation, rows); });
  }
  void add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
           const Histogram& histogram) override {
    to_both([&](BlockReceiver& to) { to.add(aggregation, key, name, histogram); });
  }
  void pause_blocks() override { to_both(std::mem_fn(&BlockReceiver::pause_blocks)); }
  void end_blocks() override { to_both(std::mem_fn(&BlockReceiver::end_blocks)); }
  void end_tick() override { to_both(std::mem_fn(&BlockReceiver::end_tick)); }
  void miss_rows() override { to_both(std::mem_fn(&BlockReceiver::miss_rows)); }

 private:
  template <typename Call>
  void to_both(Call call) {
    call(*main_);
    if (preview_ != nullptr) call(*preview_);
  }

  BlockReceiver* main_ = nullptr;
  BlockReceiver* preview_ = nullptr;
};

}  // namespace fifomux
