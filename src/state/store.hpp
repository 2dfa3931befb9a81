#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.hpp"

namespace fifomux {

/// A small file that a daemon leaves for its successor. It is known by its kind and a key.
struct Note {
  /// store.cpp has the name of each, and how long it is kept.
  enum class Kind : std::uint8_t {
    kHandover,  // where the reading of a held FIFO stopped
    kState,     // the pipeline of a held FIFO, with its open windows
    /// The pipeline of a FIFO that a fifomux-run writes to. That needs no holder, but the next
    /// daemon still needs the tracer's headers, and the timestamps that the backlog must not
    /// overwrite. It has no open window, as it may never be taken.
    kRunner,
    kPutOff,    // a pipeline whose open windows were too far ahead of the clock to be sent
    kTaken,     // timestamps that closed inputs have used
    kStep,      // a step of the clock that was being ridden out
    kLoss,      // empty; a holder, which has no log of its own, could not send all its windows
    kPosition,  // how far a file was followed
    kFollowed,  // empty; its time is until when some inputs were last followed
  };

  /// The key for a text that cannot be part of a file's name, such as a path.
  static std::string key_of(std::string_view text);

  std::string bytes;
  WallTime written;
};

/// A directory of notes. It is neither read nor written unless it is the user's alone.
class Store {
 public:
  /// With an empty `path`, it keeps nothing.
  Store(uid_t user, std::string path) : user_(user), path_(std::move(path)) {}
  /// /tmp/fifomux-UID, with a random ending if another user has taken that name. All of the
  /// account's daemons share it.
  static Store of_account(uid_t user);
  /// $RUNTIME_DIRECTORY/held, or else the account's.
  static Store of_daemon(uid_t user);
  /// The same user's that outlasts a reboot: $STATE_DIRECTORY/held, or else one in /var/tmp.
  [[nodiscard]] Store lasting() const;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path_of(Note::Kind kind, std::string_view key) const;
  /// Makes the directory. Returns whether it can be used.
  [[nodiscard]] bool prepare() const;

  [[nodiscard]] std::vector<std::string> keys(Note::Kind kind) const;
  [[nodiscard]] std::optional<Note> read(Note::Kind kind, std::string_view key) const;
  /// Replaces the file in one step.
  bool write(Note::Kind kind, std::string_view key, std::string_view bytes) const;
  /// Reads the file and removes it. Of two processes that try, only one gets it.
  [[nodiscard]] std::optional<std::string> take(Note::Kind kind, std::string_view key) const;
  /// Returns whether it did.
  bool remove(Note::Kind kind, std::string_view key) const;

  /// Whether a note has been kept for as long as its kind is.
  static bool is_old(Note::Kind kind, WallTime written, WallTime now);
  /// With no `now`, ages count up to the newest note of the kind.
  void remove_old(Note::Kind kind, std::optional<WallTime> now) const;

 private:
  static Store in_tmp(uid_t user, std::string_view tmp);
  static Store named_by(const char* variable, uid_t user, std::string_view tmp);
  [[nodiscard]] bool is_private() const;
  bool find_in_tmp() const;

  uid_t user_;
  mutable std::string path_;
  std::string tmp_;  // the directory that it is in, if other users can take names there
};

}  // namespace fifomux
