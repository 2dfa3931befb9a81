#include "input/follower.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using Outcome = FileCursor::Read::Outcome;

constexpr std::size_t kMostOpen = 4;
constexpr std::size_t kMostFinished = 32;
constexpr std::size_t kKeptOfHead = 128;
constexpr auto kLateLines = 5s;
// NFS shows NULs where another client's bytes are still on their way.
constexpr auto kHoleFills = 2s;

FileStamp stamp_of(const Fd& file) {
  struct stat status {};
  ::fstat(file.get(), &status);
  return FileStamp::of(status);
}

/// Whether one file is, for all that its start shows, a copy of the other.
bool is_copy_of(const Fd& original, const Fd& copy) {
  FileCursor start{.offset = FileCursor::kEnd};
  start.learn_past(original.get(), stamp_of(original).size);
  return start.begins_like(copy.get());
}

}  // namespace

FollowPosition Follower::position() const {
  FollowPosition position = position_;
  if (!position.cursor && !files_.empty()) position.cursor = files_.front().cursor;
  return position;
}

void Follower::add_held(std::set<FileId>& held) const {
  for (const File& file : files_) held.insert(file.id);
  if (previous_) held.insert(previous_->id);
}

std::optional<Follower::File> Follower::open(FileShelf& shelf, const FileShelf::Entry& entry) {
  Fd fd = shelf.open(entry);
  if (fd) return File{std::move(fd), entry.stamp.id, {.inode = entry.stamp.id.inode}};
  // These two say that it has been rotated since the stat().
  if (errno != ENOENT && errno != ESTALE) look_.error = errno;
  return std::nullopt;
}

void Follower::lose(Event::Kind kind, bool goes_on_in_line) {
  look_.events.push_back({kind});
  if (goes_on_in_line) look_.events.push_back({Event::Kind::kMidLine});
}

std::vector<FileShelf::Entry> Follower::unread_rotations(FileShelf& shelf) const {
  std::vector<FileShelf::Entry> entries = shelf.rotations_of(name_);
  std::erase_if(entries, [&](const FileShelf::Entry& entry) {
    const FileStamp& stamp = entry.stamp;
    if (position_.cursor && position_.cursor->inode == stamp.id.inode) return false;
    if (stamp.size == 0 || stamp.modified < position_.since || shelf.is_held(stamp.id)) return true;
    return std::ranges::any_of(position_.finished, [&](const FollowPosition::Finished& old) {
      if (old.stamp.id.inode != stamp.id.inode || old.stamp.size > stamp.size) return false;
      // It has grown since, or else its inode has been used again.
      return old.stamp.modified == stamp.modified || old.start.begins_like(shelf.open(entry).get());
    });
  });
  return entries;
}

/// Finds the file that the cursor was in, or its copy. Returns false if that must be tried again.
bool Follower::resume(FileShelf& shelf, const std::optional<FileShelf::Entry>& live) {
  if (!position_.cursor) return true;
  FileCursor& cursor = *position_.cursor;
  if (cursor.offset == FileCursor::kEnd) {
    if (!live) return false;
    cursor.inode = live->stamp.id.inode;
  }
  shelf.forget_names();
  if (position_.since == FollowPosition::kNow) {
    position_.since = 0;
    for (const FileShelf::Entry& old : shelf.rotations_of(name_)) {
      if (old.stamp.id.inode != cursor.inode) position_.since = old.stamp.modified + 1;
    }
  }
  std::vector<FileShelf::Entry> candidates = unread_rotations(shelf);
  if (live) candidates.push_back(*live);
  std::ranges::stable_partition(candidates,
                                [&](auto& each) { return each.stamp.id.inode == cursor.inode; });

  bool is_found = cursor.offset == 0;
  for (const FileShelf::Entry& entry : candidates) {
    const bool is_same = entry.stamp.id.inode == cursor.inode;
    const bool is_live = entry.name == name_;
    std::optional<File> file = open(shelf, entry);
    if (!file && (is_same || is_live || look_.error == 0)) return false;
    if (!file) continue;
    if (is_same) cursor.learn_past(file->fd.get(), entry.stamp.size);
    const bool has_all = cursor.fits(file->fd.get());
    const bool is_like = cursor.head.empty() ? is_same : cursor.begins_like(file->fd.get());
    // A copy lacks what was written between the copying and the truncation.
    const bool is_short_copy = !is_same && !is_live && entry.stamp.size < cursor.offset;
    if (!is_like || (!has_all && !is_short_copy)) continue;

    is_found = true;
    const bool has_skipped = !std::exchange(resumes_line_, true);
    if (cursor.is_inside_line() && (has_skipped || !has_all)) lose(Event::Kind::kTorn, true);
    file->cursor = cursor;
    file->cursor.inode = file->id.inode;
    file->is_copy = !is_live && live && live->stamp.id.inode == position_.live_inode;
    if (is_live) position_.live_inode = file->id.inode;
    shelf.hold(file->id);
    has_all ? files_.push_front(std::move(*file)) : finish(*file);
    break;
  }
  const bool has_same_writer = live && live->stamp.id.inode == cursor.inode;
  if (!is_found) {
    lose(Event::Kind::kTruncated, has_same_writer && cursor.is_inside_line());
  }
  position_.cursor.reset();
  resumes_line_ = true;
  return true;
}

/// Opens those that came and went between two looks. Returns false if there are more.
bool Follower::take_rotations(FileShelf& shelf, const std::optional<FileShelf::Entry>& live) {
  const bool is_rename = !live || live->stamp.id.inode != position_.live_inode;
  for (const FileShelf::Entry& entry : unread_rotations(shelf)) {
    if (files_.size() >= kMostOpen) return false;
    std::optional<File> file = open(shelf, entry);
    if (!file && look_.error == 0) return false;
    if (!file) continue;
    const bool has_live = live && !files_.empty() && files_.back().id == live->stamp.id;
    // The truncation is still to come, and the copying may not be over.
    if (!is_rename && is_copy_of(shelf.open(*live), file->fd)) continue;
    file->is_copy = !is_rename;
    shelf.hold(file->id);
    files_.insert(files_.end() - (has_live ? 1 : 0), std::move(*file));
  }
  return true;
}

void Follower::find_files(FileShelf& shelf) {
  const auto live = shelf.find(name_);
  const auto is_ours = [&] {
    return live && std::ranges::count(files_, live->stamp.id, &File::id) > 0;
  };
  if (live && !is_ours() && shelf.is_held(live->stamp.id)) {
    // It has been renamed, and is still read under its old name.
    if (files_.empty()) position_.cursor = {live->stamp.id.inode, live->stamp.size};
    return;
  }
  if (!resume(shelf, live)) return;
  // Once a file has been read from, its tail shows a truncation. Before that, only a copy does.
  if (is_ours() && !files_.back().cursor.tail.empty()) return;
  const FileStamp stamp = live ? live->stamp : FileStamp();
  if (stamp != examined_) {
    shelf.forget_names();
    if (!take_rotations(shelf, live)) return;
    examined_ = stamp;
  }
  if (!live || is_ours() || files_.size() > kMostOpen) return;
  if (auto file = open(shelf, *live)) {
    position_.live_inode = file->id.inode;
    shelf.hold(file->id);
    files_.push_back(std::move(*file));
  }
}

void Follower::finish(const File& file) {
  std::deque<FollowPosition::Finished>& finished = position_.finished;
  std::erase_if(finished, [&](const auto& old) { return old.stamp.id.inode == file.id.inode; });
  finished.push_back(
      {stamp_of(file.fd),
       {.head_offset = file.cursor.head_offset, .head = file.cursor.head.substr(0, kKeptOfHead)}});
  if (finished.size() <= kMostFinished) return;
  position_.since = std::max(position_.since, finished.front().stamp.modified + 1);
  finished.pop_front();
}

/// Returns whether there may be more to read now.
bool Follower::read_first(FileShelf& shelf, Bytes budget, Instant now) {
  constexpr Bytes kLeastRead = 16 * kKiB;
  File& file = files_.front();
  // Asked first: the writer had moved on before this file was seen to end.
  const bool is_superseded =
      files_.size() > 2 ||
      (files_.size() == 2 && (file.is_copy || stamp_of(files_[1].fd).size > 0));
  // The size may be stale, and only saves making room for what is not there.
  const Bytes size = stamp_of(file.fd).size;
  const Bytes most = std::min(budget, size - std::min(size, file.cursor.offset) + kLeastRead);
  auto [outcome, bytes] = file.cursor.read(file.fd.get(), most);
  if (outcome != Outcome::kHole) hole_seen_.reset();

  if (outcome == Outcome::kBytes) {
    file.cursor.advance(bytes);
    look_.cost += bytes.size();
    look_.events.push_back({Event::Kind::kBytes, std::move(bytes)});
  } else if (outcome == Outcome::kHole) {
    // At the start it is what a truncation leaves, under a writer that does not append.
    if (!hole_seen_) hole_seen_ = now;
    if (!file.cursor.tail.empty() && now - *hole_seen_ < kHoleFills) return false;
    if (file.cursor.is_inside_line()) lose(Event::Kind::kTorn, true);
    look_.cost += std::max(file.cursor.skip_hole(file.fd.get(), budget), kLeastRead);
  } else if (outcome == Outcome::kTruncated || (outcome == Outcome::kFailed && errno == ESTALE)) {
    position_.cursor = std::move(file.cursor);
    shelf.release(file.id);
    files_.pop_front();
    examined_ = {.size = FileCursor::kEnd};
    find_files(shelf);
    look_.cost += kLeastRead;
  } else if (outcome == Outcome::kEnd && is_superseded) {
    finish(file);
    if (!file.is_copy && file.cursor.is_inside_line()) lose(Event::Kind::kTorn, false);
    previous_.reset();
    if (!file.is_copy && !file.cursor.is_inside_line()) previous_ = std::move(file);
    previous_until_ = now + kLateLines;
    files_.pop_front();
    find_files(shelf);
    look_.cost += kLeastRead;
  } else {
    if (outcome == Outcome::kFailed) look_.error = errno;
    return false;
  }
  return true;
}

/// Of a writer that has not yet moved on to the new file, though another has.
void Follower::read_late_lines(Bytes budget, Instant now) {
  if (previous_ && now >= previous_until_) previous_.reset();
  if (!previous_ || files_.empty() || files_.front().cursor.is_inside_line()) return;
  std::string lines =
      previous_->cursor.read(previous_->fd.get(), std::min(budget, 64 * kKiB)).bytes;
  lines.resize(lines.rfind('\n') + 1);
  if (lines.empty()) return;
  previous_->cursor.advance(lines);
  previous_until_ = now + kLateLines;
  look_.cost += lines.size();
  look_.events.push_back({Event::Kind::kBytes, std::move(lines)});
}

Follower::Look Follower::look(FileShelf& shelf, Bytes budget, Instant now) {
  find_files(shelf);
  read_late_lines(budget, now);
  const auto can_read = [&] { return !files_.empty() && !position_.cursor; };
  while (can_read() && look_.cost < budget && read_first(shelf, budget - look_.cost, now)) continue;
  look_.has_more = look_.cost >= budget;
  return std::exchange(look_, {});
}

}  // namespace fifomux
