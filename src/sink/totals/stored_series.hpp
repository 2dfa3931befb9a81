#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "metric/point.hpp"
#include "sink/totals/shared_bounds.hpp"

namespace fifomux {

/// When the windows of one aggregation came, which tells whether a series has dropped out of them.
/// One tick can give several windows.
struct AggregationTimes {
  std::uint64_t tick = 0;  // counts its ticks
  Instant arrived;         // when the blocks of that tick came
  Duration period{};       // the longest of the recent gaps between its ticks
  Instant period_ended;
  std::uint64_t ended_tick = 0;  // the last tick of which a whole window has been added
  Instant ended;                 // when the first window of that tick had been added
  Timestamp time;                // of its last window
  Timestamp earlier_time;        // of the last window with another time, if there was one
  bool has_series = true;        // false once it has forgotten them all
};

/// How many series each zone has.
using ZoneShares = std::map<std::shared_ptr<const Quota>, std::size_t>;

enum class MetricType : std::uint8_t { kCounter, kGauge, kHistogram };

struct MetricFamily;

/// The running total or the last value of one series.
struct StoredSeries {
  struct Distribution {
    Histogram histogram;
    Histogram before;
    std::shared_ptr<SharedBounds> bounds;
    std::shared_ptr<const BoundList> bounds_pushed;
    bool was_pushed_native = false;
  };
  /// The time over which a scrape shows the growth of its last tick.
  struct Spread {
    Number before;
    Instant began;
    Duration gap = Duration::max();  // since the tick before
    Duration length{};
  };
  enum class Shown : std::uint8_t { kNothing, kZeroIsDue, kValue, kEnd };

  /// Whether a gauge's key has stopped appearing, or its whole aggregation has.
  [[nodiscard]] bool is_stale(Instant now) const {
    // All the windows of one tick have come within this time.
    constexpr std::chrono::milliseconds kLongestTick{500};
    if (!aggregation) return true;  // there was no memory for its first point
    const bool is_missing =
        tick + 1 < aggregation->ended_tick ||
        (tick < aggregation->ended_tick && now - aggregation->ended >= kLongestTick);
    return is_missing || is_overdue(now);
  }
  [[nodiscard]] bool is_overdue(Instant now) const {
    return std::chrono::floor<Duration>(now - updated) > lasts;
  }
  [[nodiscard]] Owner zone() const {
    return share != nullptr ? share->first->owner() : Owner::kHost;
  }

  Number value;
  std::unique_ptr<Distribution> distribution;  // of a histogram
  const MetricFamily* family = nullptr;        // none once it has been removed
  std::string_view labels;                     // encoded
  ZoneShares::value_type* share = nullptr;     // none for the host
  std::uint64_t owner = 0;  // a hash of its input, and of its name before that was made legal

  // Of its last point.
  std::shared_ptr<const AggregationTimes> aggregation;
  std::uint64_t tick = 0;
  std::uint64_t window = 0;
  Timestamp time;
  Instant updated;
  Duration lasts{};  // after this long, the next point is overdue

  // What its receiver has had. The sink keeps these up to date.
  Shown shown = Shown::kNothing;
  WallTime first_pushed;  // since its total was last 0
  WallTime last_pushed;
  Spread spread;
};

/// The series that have one name.
struct MetricFamily {
  [[nodiscard]] std::string help() const {
    return metadata && !metadata->help.empty() ? metadata->help : dotted + ", from fifomux.";
  }

  MetricType type = MetricType::kGauge;
  std::string_view name;
  std::string dotted;  // the name before it was made legal
  std::string input;   // the one that used the name first
  std::shared_ptr<const Metadata> metadata;
  bool has_warned = false;
  bool is_of_host = false;  // some input outside the zones has had a series in it
  std::map<std::string, std::shared_ptr<StoredSeries>> series;  // by labels
  /// By a hash of the input and its scale, so that no zone can change the bounds of another.
  std::map<std::uint64_t, std::weak_ptr<SharedBounds>> bounds;
};

}  // namespace fifomux
