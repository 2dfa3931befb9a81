#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "os/file.hpp"
#include "state/store.hpp"

namespace fifomux {

/// What a daemon leaves for its successor about one FIFO.
struct Handover {
  enum class State : std::uint8_t {
    kRunning,
    kClean,  // `unfinished` is all that had been read of the next line
    kTorn,   // the start of the next line is lost
  };

  pid_t holder = 0;  // the process that keeps the FIFO open; 0 for none
  State state = State::kRunning;
  std::string unfinished;
  WallTime written;  // set only in a note that was read
};

/// Whether `unfinished` ends in part of a line. Any whole lines in it are the header of a table.
inline bool has_start_of_line(std::string_view unfinished) {
  return !unfinished.empty() && !unfinished.ends_with('\n');
}

/// A small file for each held FIFO. A successor learns from it where its predecessor stopped, and a
/// holder learns that it may close the FIFO.
class HandoverNotes {
 public:
  explicit HandoverNotes(NotesDirectory directory) : directory_(std::move(directory)) {}

  [[nodiscard]] const NotesDirectory& directory() const { return directory_; }

  [[nodiscard]] std::optional<Handover> read(FileId fifo) const;
  bool write(FileId fifo, const Handover& note) const;
  void remove(FileId fifo) const;

  // The state of a FIFO's pipeline lies beside its note, under the name of its holder.
  bool write_state(FileId fifo, pid_t holder, std::string_view state) const;
  /// Removes it, so that nobody else can have it too.
  [[nodiscard]] std::optional<std::string> take_state(FileId fifo, pid_t holder) const;
  struct StateFile {
    std::string name;
    pid_t holder;
  };
  static std::string name_of_state(FileId fifo, pid_t holder);
  [[nodiscard]] std::vector<StateFile> states() const;

 private:
  NotesDirectory directory_;
};

}  // namespace fifomux
