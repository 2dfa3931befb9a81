#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "aggregate/settings.hpp"
#include "metric/point.hpp"

namespace fifomux {

/// The time, twice: the wall clock stamps points, and the steady one measures rates.
struct Moment {
  std::chrono::sys_time<Duration> wall;
  std::chrono::steady_clock::time_point steady;
};

/// Something about the numbers that their owner should know.
enum class Note : std::uint8_t {
  kOverMaxSeries,
  kOverKeys,
  kOverZoneSeries,
  kOverAggregations,
  kOverBuckets,
  kFall,
  kNegativeCounts,
  kSameSecond,
  kLooksCumulative,
};
inline constexpr std::size_t kNotes = static_cast<std::size_t>(Note::kLooksCumulative) + 1;

class WindowReceiver {
 public:
  virtual ~WindowReceiver() = default;

  virtual void send(const Batch& batch) = 0;
  virtual void note(Note note, std::uint64_t count) = 0;
};

/// How much an input, or all the inputs of a zone, may remember.
struct Quota {
  struct Cost {
    std::size_t series = 0;
    std::size_t keys = 0;  // those that are not series themselves; a long one counts as several
  };

  Cost limit;
  Cost used;

  [[nodiscard]] bool allows(Cost cost) const {
    return used.series + cost.series <= limit.series && used.keys + cost.keys <= limit.keys;
  }
};

/// What the aggregations of one input share.
struct AggregateContext {
  WindowSettings settings;
  Origin origin;
  WindowReceiver& receiver;
  std::vector<std::string> tag_names;
  Quota quota;
  std::shared_ptr<Quota> zone_quota;  // if the input is in a zone
  Moment now;
  /// Some key may have gone unseen, so one that appears is no longer certainly new.
  bool keys_lost = false;
  bool first_block_whole = true;

  void charge(Quota::Cost cost) { add(cost.series, cost.keys); }
  void refund(Quota::Cost cost) { add(-cost.series, -cost.keys); }

 private:
  void add(std::size_t series, std::size_t keys) {
    for (Quota* each : {&quota, zone_quota.get()}) {
      if (each != nullptr) each->used = {each->used.series + series, each->used.keys + keys};
    }
  }
};

}  // namespace fifomux
