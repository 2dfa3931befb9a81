#pragma once

#include <functional>
#include <utility>

#include "aggregate/aggregator.hpp"

namespace fifomux {

/// A second aggregator of one input's blocks, for those who want other windows of them. Its
/// warnings would only repeat those of the first.
class SideAggregator final : private WindowReceiver {
 public:
  using Send = std::function<void(std::shared_ptr<const ClosedWindow>)>;

  SideAggregator(WindowSettings settings, const Origin& origin, const MemoryAccount& memory,
                 Send send)
      : send_(std::move(send)),
        settings_(std::move(settings)),
        aggregator_(settings_, origin, *this, Quota({}, memory)) {}

  Aggregator& aggregator() { return aggregator_; }

 private:
  void send(std::shared_ptr<const ClosedWindow> window) override { send_(std::move(window)); }
  void warn(Warning /*warning*/, std::uint64_t /*count*/) override {}
  void table_named(std::string_view /*name*/) override {}

  Send send_;
  WindowSettings settings_;
  Aggregator aggregator_;
};

}  // namespace fifomux
