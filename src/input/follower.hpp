#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "input/file_cursor.hpp"
#include "input/file_shelf.hpp"

namespace fifomux {

/// How far one name has been followed.
struct FollowPosition {
  /// For `since`: all the rotated files that are there at the first look are old.
  static constexpr std::int64_t kNow = INT64_MAX;

  /// A rotated file that is not to be read again.
  struct Finished {
    void persist(auto& archive) { archive(stamp, start); }

    FileStamp stamp;
    FileCursor start;  // with only the first of its head
  };

  /// Of the file as it is when it is opened.
  static FollowPosition at_end() { return {FileCursor{.offset = FileCursor::kEnd}, {}, kNow}; }
  /// Or as it was.
  static FollowPosition at_end(const FileStamp& file) {
    return {FileCursor{file.id.inode, file.size}, {}, kNow, file.id.inode};
  }
  void persist(auto& archive) { archive(cursor, finished, since, live_inode); }

  std::optional<FileCursor> cursor;  // none if all is still to be read
  std::deque<Finished> finished;
  std::int64_t since = 0;        // nor is one that was last written before this
  std::uint64_t live_inode = 0;  // that had the name
};

/// Reads all that is written under one name, once, while the file is renamed, copied and truncated,
/// or deleted. It goes by what it finds each time that it looks, and it blocks.
class Follower {
 public:
  struct Event {
    enum class Kind : std::uint8_t {
      kBytes,
      kTorn,       // the last line will never end
      kTruncated,  // the same, perhaps with more, and there is no copy to read
      kMidLine,    // the next bytes are the end of a line whose start is lost
    };

    Kind kind;
    std::string bytes;
  };
  struct Look {
    std::vector<Event> events;
    Bytes cost = 0;  // what it has read
    int error = 0;   // why it cannot read
    bool has_more = false;
  };

  /// With `resumes_line`, whoever gets the bytes still has the start of a half-read line.
  Follower(std::string name, FollowPosition position, bool resumes_line)
      : name_(std::move(name)), position_(std::move(position)), resumes_line_(resumes_line) {}

  Look look(FileShelf& shelf, Bytes budget, Instant now);
  [[nodiscard]] FollowPosition position() const;
  void tell_held(FileShelf& shelf) const;

 private:
  struct File {
    Fd fd;
    FileId id;
    FileCursor cursor;
  };
  using Entry = FileShelf::Entry;

  std::optional<File> open(FileShelf& shelf, const Entry& entry);
  std::vector<Entry> unread_rotations(FileShelf& shelf) const;
  std::optional<Entry> find_next(FileShelf& shelf);
  bool resume(FileShelf& shelf, FileCursor& cursor);
  bool choose_file(FileShelf& shelf);
  bool is_replaced_by_copy(FileShelf& shelf, const File& file) const;
  bool read(FileShelf& shelf, File& file, Bytes budget, Instant now);
  void read_late_lines(Bytes budget, Instant now);
  void finish(const Fd& file, const FileCursor& cursor);
  bool finish_copies(FileShelf& shelf, const FileCursor& cursor);
  void lose(Event::Kind kind, bool goes_on_in_line);

  std::string name_;
  FollowPosition position_;  // its cursor is one whose file is still to be found
  bool resumes_line_;
  std::optional<File> current_;
  std::optional<File> previous_;  // to which its writer may yet add
  Instant previous_until_;
  std::optional<Instant> hole_seen_;
  /// The file with the name, or an empty stamp for none, when there was last nothing to go on to.
  std::optional<FileStamp> examined_;
  Look look_;
};

}  // namespace fifomux
