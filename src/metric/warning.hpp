#pragma once

#include <cstdint>
#include <string>

#include "base/tally.hpp"

namespace fifomux {

/// Something about the numbers that the user should know.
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
  kMaxValue = kLooksLikeEvents,
};

/// Its `why` is the remedy alone.
Reason reason_for(Warning warning);

/// For the log, when it has happened `count` times in all.
std::string warning_text(Warning warning, std::uint64_t count);

/// Whether it is a hint, which is logged only once.
bool is_said_once(Warning warning);

}  // namespace fifomux
