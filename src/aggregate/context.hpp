#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "aggregate/settings.hpp"
#include "history/history.hpp"
#include "metric/warning.hpp"
#include "timing/stamps.hpp"

namespace fifomux {

/// Takes all that comes out of an aggregator.
class WindowReceiver {
 public:
  virtual ~WindowReceiver() = default;

  virtual void send(std::shared_ptr<const ClosedWindow> window, Audience audience) = 0;
  virtual void warn(Warning warning, std::uint64_t count) = 0;
  /// A table has collided with another, and is called `name` from now on.
  virtual void table_named(std::string_view name) = 0;
};

/// What the aggregations of one input share.
struct AggregateContext {
  const WindowSettings& settings;
  std::shared_ptr<SeriesCatalog::Input> input;
  WindowReceiver& receiver;
  Audience audience;
  const Tick& now;
  History* history = nullptr;
  std::string unit;  // of what is being printed, if that is known
  Stamps stamps{settings, now};
  std::uint64_t blocks = 0;  // of all aggregations so far
  /// Some key may have gone unseen, so one that appears is no longer certainly new.
  bool keys_lost = false;
  bool first_block_whole = true;

  void persist(auto& archive) { archive(stamps, blocks, keys_lost, first_block_whole, unit); }

  /// The warnings of a second aggregator would only repeat those of the first.
  [[nodiscard]] bool is_first() const { return audience <= Audience::kNetworkSinks; }
  void warn(Warning warning, std::uint64_t count) const {
    if (is_first()) receiver.warn(warning, count);
  }
  [[nodiscard]] Quota& quota() const { return input->quota; }
  /// While it is, no new key or aggregation is admitted.
  [[nodiscard]] bool is_short_of_memory() const {
    return quota().memory().pressure() >= Pressure::kTight;
  }
  void warn_of_memory(std::uint64_t rows) const {
    warn(quota().memory().zone_is_tighter() ? Warning::kOverZoneMemory : Warning::kOverMemory,
         rows);
  }
};

}  // namespace fifomux
