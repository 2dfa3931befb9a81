#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "input/follower.hpp"
#include "input/notes_directory.hpp"

namespace fifomux {

/// Keeps the positions of followed files in the spool. Any thread may use it.
class PositionStore {
 public:
  struct Saved {
    FollowPosition position;
    std::string state;  // of its pipeline, after a clean exit
  };

  /// With no `spool`, it keeps nothing.
  explicit PositionStore(const std::string& spool);

  [[nodiscard]] bool is_kept() const { return directory_.has_value(); }
  /// Warns of one that is damaged.
  [[nodiscard]] std::optional<Saved> load(const std::string& path) const;
  /// Does nothing after close(). Returns 0 or an errno.
  int save(const std::string& path, const FollowPosition& position);
  void remove(const std::string& path);
  /// So that no read that is still under way can overwrite what save_last() writes.
  void close();
  int save_last(const std::string& path, Saved saved) const;

  /// Until when the inputs that `key` stands for were last followed, if they ever were.
  [[nodiscard]] std::optional<WallTime> last_followed(const std::string& key) const;
  void note_followed(const std::string& key) const;
  /// Removes the positions of files that had been gone for a month when anything was last saved.
  void remove_old() const;

 private:
  std::optional<NotesDirectory> directory_;
  std::mutex mutex_;
  bool is_closed_ = false;
};

}  // namespace fifomux
