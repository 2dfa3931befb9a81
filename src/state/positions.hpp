#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "os/file.hpp"
#include "state/file_cursor.hpp"
#include "state/store.hpp"

namespace fifomux {

/// How far one name has been followed.
struct FollowPosition {
  /// A value of `since`: no rotated file that exists at the first look is read.
  static constexpr std::int64_t kNow = INT64_MAX;

  /// A rotated file that is not to be read again.
  struct Finished {
    void persist(auto& archive) { archive(stamp, start); }

    FileStamp stamp;
    FileCursor start;  // only the first bytes of its head are kept
  };

  /// The end of the file, wherever that is when it is opened.
  static FollowPosition at_end() { return {FileCursor{.offset = FileCursor::kEnd}, {}, kNow}; }
  /// The end of the file as it was listed.
  static FollowPosition at_end(const FileStamp& file) {
    return {FileCursor{file.id.inode, file.size}, {}, kNow, file.id.inode};
  }
  void persist(auto& archive) { archive(cursor, finished, since, live_inode); }

  std::optional<FileCursor> cursor;  // none if all is still to be read
  std::deque<Finished> finished;
  std::int64_t since = 0;        // rotated files last written before this are not read
  std::uint64_t live_inode = 0;  // of the file that last had the name itself
};

/// Keeps the positions of followed files in the spool. Any thread may use it.
class PositionStore {
 public:
  struct Saved {
    FollowPosition position;
    std::string state;  // of its pipeline, after a clean exit
  };

  /// With no `spool`, it keeps nothing.
  explicit PositionStore(const std::string& spool);

  [[nodiscard]] bool is_kept() const { return !store_.path().empty(); }
  [[nodiscard]] const Store& store() const { return store_; }
  /// Warns of one that is damaged.
  [[nodiscard]] std::optional<Saved> load(const std::string& path) const;
  /// Does nothing after close(). Returns 0 or an errno.
  int save(const std::string& path, const FollowPosition& position);
  void remove(const std::string& path);
  /// So that no read that is still under way can overwrite what save_last() writes.
  void close();
  int save_last(const std::string& path, Saved saved) const;

 private:
  Store store_;
  std::mutex mutex_;
  bool is_closed_ = false;
};

}  // namespace fifomux
