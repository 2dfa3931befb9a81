#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.hpp"

namespace fifomux {

/// Where a daemon leaves files for its successor: $RUNTIME_DIRECTORY/held, or else
/// /tmp/fifomux-UID, with a random ending if another user has taken that name. It is neither read
/// nor written unless it is the user's alone.
class NotesDirectory {
 public:
  explicit NotesDirectory(uid_t user);
  /// Or in another place.
  NotesDirectory(uid_t user, std::string path) : user_(user), path_(std::move(path)) {}
  /// The one in /tmp, which all of the account's daemons share.
  static NotesDirectory of_account(uid_t user);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Makes the directory. Returns whether it can be used.
  [[nodiscard]] bool prepare() const;

  struct Note {
    std::string bytes;
    WallTime written;
  };
  [[nodiscard]] std::optional<Note> read(std::string_view name) const;
  /// Replaces the file in one step.
  bool write(std::string_view name, std::string_view bytes) const;
  /// Reads the file and removes it. Of two processes that try, only one gets it.
  [[nodiscard]] std::optional<std::string> take(std::string_view name) const;
  /// Returns whether it did.
  bool remove(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names_beginning(std::string_view start) const;

 private:
  [[nodiscard]] bool is_private() const;
  bool find_in_tmp() const;
  [[nodiscard]] std::string path_of(std::string_view name) const;

  uid_t user_;
  mutable std::string path_;
  bool is_in_tmp_ = false;
};

}  // namespace fifomux
