#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/wall_clock.hpp"
#include "pipeline/pipeline.hpp"
#include "state/store.hpp"
#include "timing/stamps.hpp"

namespace fifomux {

/// Future timestamps that closed inputs have already used, such as the end of an interval that was
/// cut short. The input's next reader, in this daemon or another, must not overwrite those points.
class TakenNotes {
 public:
  TakenNotes(const Store& store, Timestamp now);

  /// Where no note can be written, a predecessor has left none. So inputs are to keep clear of any
  /// window that it may have cut.
  void suspect_predecessor(WallTime now);

  /// Reads what other daemons have left by now, and removes what is past.
  void read(Timestamp now);
  /// Tells a new pipeline which timestamps to avoid.
  void tell(Pipeline& opened) const;
  /// Remembers the timestamps that a pipeline has used.
  void note(const Pipeline& closed, Timestamp now);
  void forget_past(Timestamp now);
  void save(Timestamp now);

 private:
  void read(const Store& store, Timestamp now);

  /// Each gets a copy, since only the second outlasts a reboot, and a container may lose that.
  std::array<Store, 2> stores_;
  std::map<std::string, TakenSeconds> taken_;  // by input and receiver
  std::optional<WallTime> unknown_stop_;  // the latest that a predecessor can have left no note
  bool has_own_ = false;
};

/// A restart does not end the ride over a step of the clock.
void leave_ride(const Store& store, std::optional<WallClock::Ride> ride);
std::optional<WallClock::Ride> ride_left_in(const Store& store);

}  // namespace fifomux
