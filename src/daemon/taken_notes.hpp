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
  /// Reads what earlier daemons have left, and removes what is past.
  TakenNotes(NotesDirectory directory, Timestamp now);

  void tell(Pipeline& opened) const;
  void note(const Pipeline& closed, Timestamp now);
  void forget_past(Timestamp now);
  void save(Timestamp now);

 private:
  NotesDirectory directory_;
  std::map<std::string, TakenSeconds> taken_;  // by input
  bool has_own_ = false;
};

}  // namespace fifomux
