#pragma once

#include <map>
#include <string>

#include "aggregate/taken_seconds.hpp"
#include "input/notes_directory.hpp"
#include "pipeline/pipeline.hpp"

namespace fifomux {

/// The timestamps that closed inputs have used and that are not yet past, such as the end of an
/// interval that was cut short. Whoever reads such an input next keeps clear of them, in this
/// daemon or in another.
class TakenNotes {
 public:
  TakenNotes(NotesDirectory directory, Timestamp now);

  /// Reads what other daemons have left by now, and removes what is past.
  void read(Timestamp now);
  void tell(Pipeline& opened) const;
  void note(const Pipeline& closed, Timestamp now);
  void forget_past(Timestamp now);
  void save(Timestamp now);

 private:
  NotesDirectory directory_;
  std::map<std::string, TakenSeconds> taken_;  // by input and receiver
  bool has_own_ = false;
};

}  // namespace fifomux
