#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "metric/point.hpp"

namespace fifomux {

/// Something about the numbers that the user should know. Health has the text of each.
enum class Warning : std::uint8_t {
  kOverMaxSeries,
  kOverKeys,
  kOverZoneSeries,
  kOverMemory,
  kOverZoneMemory,
  kOverAggregations,
  kOverBuckets,
  kReset,
  kReleased,
  kFall,
  kNegativeCounts,
  kSameSecond,
  kUndeclared,
  kTruncated,
  kMissingTicks,
  kTwoWriters,
  kLooksCumulative,
  kLooksLikeEvents,
};
inline constexpr std::size_t kWarningKinds =
    static_cast<std::size_t>(Warning::kLooksLikeEvents) + 1;

/// Takes all that comes out of an aggregator.
class WindowReceiver {
 public:
  virtual ~WindowReceiver() = default;

  virtual void send(std::shared_ptr<const ClosedWindow> window) = 0;
  virtual void warn(Warning warning, std::uint64_t count) = 0;
  /// A table has collided with another, and is called `name` from now on.
  virtual void table_named(std::string_view name) = 0;
};

}  // namespace fifomux
