#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "aggregate/settings.hpp"
#include "aggregate/taken_seconds.hpp"
#include "aggregate/window_receiver.hpp"
#include "metric/blocks.hpp"
#include "metric/point.hpp"

namespace fifomux {

/// What the aggregations of one input share.
struct AggregateContext {
  const WindowSettings& settings;
  std::shared_ptr<SeriesCatalog::Input> input;
  WindowReceiver& receiver;
  Moment now;
  Duration uncertainty{};             // of `now`; see Arrivals
  Duration lag{};                     // by which `now` is behind the daemon's own clock
  TakenSeconds taken;                 // by any window so far
  TakenSeconds inherited;             // by a predecessor's windows, or before a cut
  std::optional<Timestamp> next_due;  // of the windows that wait for their second
  std::uint64_t blocks = 0;           // of all aggregations so far
  /// Some key may have gone unseen, so one that appears is no longer certainly new.
  bool keys_lost = false;
  bool first_block_whole = true;

  void persist(auto& archive) {
    archive(now, uncertainty, taken, inherited, next_due, blocks, keys_lost, first_block_whole);
  }
  [[nodiscard]] Timestamp this_second() const {
    return std::chrono::floor<std::chrono::seconds>(now.wall);
  }
  [[nodiscard]] Quota& quota() const { return input->quota; }
  /// While it is, no new key or aggregation is admitted.
  [[nodiscard]] bool is_short_of_memory() const {
    return quota().memory().pressure() >= Pressure::kTight;
  }
  void warn_of_memory(std::uint64_t rows) const {
    receiver.warn(
        quota().memory().zone_is_tighter() ? Warning::kOverZoneMemory : Warning::kOverMemory, rows);
  }
  [[nodiscard]] const std::vector<std::string>& key_tags(const Table* table) const {
    return table != nullptr && table->key_tags ? *table->key_tags : settings.key_tags;
  }
};

}  // namespace fifomux
