#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "input/follow/directory_view.hpp"
#include "state/file_cursor.hpp"
#include "state/positions.hpp"

namespace fifomux {

/// Reads all that is written under one name, once, while the file is renamed, copied and truncated,
/// or deleted. It goes by what it finds each time that it looks, and it blocks.
class Follower {
 public:
  struct Event {
    enum class Kind : std::uint8_t {
      kBytes,
      kTorn,       // the last line will never end
      kTruncated,  // the file was truncated, and there is no copy to read the rest from
      kMidLine,    // the next bytes are the end of a line whose start is lost
    };

    Kind kind;
    std::string bytes;
  };
  struct Look {
    std::vector<Event> events;
    std::string earlier;  // if it has found its place in a file, the last bytes before that
    Bytes cost = 0;       // what it has read
    int error = 0;        // why it cannot read
    bool has_more = false;
  };

  /// With `resumes_line`, whoever gets the bytes still has the start of a half-read line.
  Follower(std::string name, FollowPosition position, bool resumes_line)
      : name_(std::move(name)), position_(std::move(position)), resumes_line_(resumes_line) {}

  Look look(DirectoryView& directory, Bytes budget, Instant now);
  [[nodiscard]] FollowPosition position() const;
  void declare_open_files(DirectoryView& directory) const;

 private:
  struct File {
    Fd fd;
    FileId id;
    FileCursor cursor;
  };
  using Entry = DirectoryView::Entry;

  std::optional<File> open(DirectoryView& directory, const Entry& entry);
  std::vector<Entry> unread_rotations(DirectoryView& directory) const;
  std::optional<Entry> find_next(DirectoryView& directory);
  bool resume(DirectoryView& directory, FileCursor& cursor);
  bool choose_file(DirectoryView& directory);
  bool is_replaced_by_copy(DirectoryView& directory, const File& file) const;
  bool read(DirectoryView& directory, File& file, Bytes budget, Instant now);
  void read_late_lines(Bytes budget, Instant now);
  void finish(const Fd& file, const FileCursor& cursor);
  bool finish_copies(DirectoryView& directory, const FileCursor& cursor);
  void lose(Event::Kind kind, bool goes_on_in_line);

  std::string name_;
  FollowPosition position_;  // has a cursor only until that cursor's file is found
  bool resumes_line_;
  std::optional<File> current_;
  std::optional<File> previous_;  // the rotated file, to which a writer may still add
  Instant previous_until_;
  std::optional<Instant> hole_deadline_;
  /// The stamp of the file with the name, or an empty one, when find_next() last found nothing.
  /// While that is unchanged, the directory need not be listed again.
  std::optional<FileStamp> examined_;
  Look look_;
};

}  // namespace fifomux
