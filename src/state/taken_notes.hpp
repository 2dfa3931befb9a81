#pragma once

#include <map>
#include <string>

#include "pipeline/pipeline.hpp"
#include "state/store.hpp"
#include "timing/stamps.hpp"

namespace fifomux {

/// Future timestamps that closed inputs have already used, such as the end of an interval that was
/// cut short. The input's next reader, in this daemon or another, must not overwrite those points.
class TakenNotes {
 public:
  TakenNotes(Store store, Timestamp now);

  /// A daemon that stopped just before a reboot, or where no note can be written, has left none. So
  /// inputs are to keep clear of any window that it may have cut.
  void suspect_predecessor(Moment now);

  /// Reads what other daemons have left by now, and removes what is past.
  void read(Timestamp now);
  /// Tells a new pipeline which timestamps to avoid.
  void tell(Pipeline& opened) const;
  /// Remembers the timestamps that a pipeline has used.
  void note(const Pipeline& closed, Timestamp now);
  void forget_past(Timestamp now);
  void save(Timestamp now);

 private:
  Store store_;
  std::map<std::string, TakenSeconds> taken_;  // by input and receiver
  std::optional<WallTime> unknown_stop_;  // the latest that a predecessor can have left no note
  bool has_own_ = false;
};

}  // namespace fifomux
