#include "input/follow/follower.hpp"

#include <algorithm>
#include <cerrno>
#include <deque>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using Outcome = FileCursor::Read::Outcome;

constexpr std::size_t kUsualFinished = 8;
constexpr std::size_t kMostFinished = 256;
constexpr std::size_t kKeptOfHead = 128;
// Each step is charged at least this, so that many small files also use up the budget.
constexpr Bytes kLeastCost = 16 * kKiB;
constexpr auto kLateLines = 5s;
// NFS shows NULs where another client's bytes are still on their way.
constexpr auto kHoleFills = 2s;

FileStamp stamp_of(const Fd& file) {
  struct stat status {};
  ::fstat(file.get(), &status);
  return FileStamp::of(status);
}

/// Judged by their first bytes alone.
bool is_copy_of(const Fd& original, const Fd& copy) {
  FileCursor start{.offset = FileCursor::kEnd};
  start.learn_head_and_tail(original.get(), stamp_of(original).size);
  return start.begins_like(copy.get());
}

}  // namespace

FollowPosition Follower::position() const {
  FollowPosition position = position_;
  if (current_) position.cursor = current_->cursor;
  return position;
}

void Follower::declare_open_files(DirectoryView& directory) const {
  if (current_) directory.hold(current_->id, name_);
  if (previous_) directory.hold(previous_->id, name_);
}

std::optional<Follower::File> Follower::open(DirectoryView& directory, const Entry& entry) {
  Fd fd = directory.open(entry);
  if (fd) return File{std::move(fd), entry.stamp.id, {.inode = entry.stamp.id.inode}};
  // These two say that it has been rotated since the stat().
  if (errno != ENOENT && errno != ESTALE) look_.error = errno;
  return std::nullopt;
}

void Follower::lose(Event::Kind kind, bool goes_on_in_line) {
  look_.events.push_back({kind});
  if (goes_on_in_line) look_.events.push_back({Event::Kind::kMidLine});
}

std::vector<Follower::Entry> Follower::unread_rotations(DirectoryView& directory) const {
  std::vector<Entry> entries = directory.rotations_of(name_);
  std::erase_if(entries, [&](const Entry& entry) {
    const FileStamp& stamp = entry.stamp;
    if (position_.cursor && position_.cursor->inode == stamp.id.inode) return false;
    if (stamp.size == 0 || stamp.modified < position_.since) return true;
    if (previous_ && previous_->id == stamp.id) return true;
    return std::ranges::any_of(position_.finished, [&](const FollowPosition::Finished& old) {
      // It may have grown since, or have been compressed and unpacked.
      const bool may_be_it =
          old.stamp.id.inode == stamp.id.inode
              ? old.stamp.size <= stamp.size
              : old.stamp.size == stamp.size && old.stamp.modified == stamp.modified;
      return may_be_it &&
             (old.stamp == stamp || old.start.begins_like(directory.open(entry).get()));
    });
  });
  return entries;
}

void Follower::finish(const Fd& file, const FileCursor& cursor) {
  std::deque<FollowPosition::Finished>& finished = position_.finished;
  finished.push_back(
      {stamp_of(file),
       {.head_offset = cursor.head_offset, .head = cursor.head.substr(0, kKeptOfHead)}});
  // An old entry can go once `since` alone tells its file from those that are still to be read.
  const auto can_forget = [&] {
    return finished.front().stamp.modified < finished.back().stamp.modified;
  };
  while (finished.size() > (can_forget() ? kUsualFinished : kMostFinished)) {
    position_.since = std::max(position_.since, finished.front().stamp.modified + 1);
    finished.pop_front();
  }
}

/// Finishes the copies that hold no more than the cursor has read. Returns whether there were any.
bool Follower::finish_copies(DirectoryView& directory, const FileCursor& cursor) {
  bool has_any = false;
  for (const Entry& entry : unread_rotations(directory)) {
    if (entry.stamp.size > cursor.offset || entry.stamp.id.inode == cursor.inode) continue;
    const Fd file = directory.open(entry);
    const bool is_whole = entry.stamp.size == cursor.offset;
    if (!cursor.begins_like(file.get()) || (is_whole && !cursor.fits(file.get()))) continue;
    finish(file, cursor);
    has_any = true;
  }
  return has_any;
}

/// Finds the file that the cursor was in, or its copy. Returns false if that must be tried again.
bool Follower::resume(DirectoryView& directory, FileCursor& cursor) {
  const auto live = directory.find(name_);
  if (cursor.offset == FileCursor::kEnd && !live) return false;
  if (cursor.offset == FileCursor::kEnd) position_.live_inode = cursor.inode = live->stamp.id.inode;
  if (position_.since == FollowPosition::kNow) {
    position_.since = 0;
    for (const Entry& old : directory.rotations_of(name_)) {
      if (old.stamp.id.inode != cursor.inode) position_.since = old.stamp.modified + 1;
    }
  }
  std::vector<Entry> candidates = unread_rotations(directory);
  if (live) candidates.push_back(*live);
  const auto is_same = [&](const Entry& entry) { return entry.stamp.id.inode == cursor.inode; };
  std::stable_partition(candidates.begin(), candidates.end(), is_same);

  for (const Entry& entry : candidates) {
    std::optional<File> file = open(directory, entry);
    if (!file && (is_same(entry) || look_.error == 0)) return false;
    if (!file) continue;
    if (is_same(entry)) cursor.learn_head_and_tail(file->fd.get(), entry.stamp.size);
    const bool is_like = cursor.head.empty() ? is_same(entry) : cursor.begins_like(file->fd.get());
    if (!is_like || !cursor.fits(file->fd.get())) continue;
    if (!resumes_line_ && cursor.is_inside_line()) lose(Event::Kind::kTorn, true);
    cursor.is_in_copy |= !is_same(entry) && entry.name != name_;
    if (entry.name == name_) position_.live_inode = file->id.inode;
    cursor.inode = file->id.inode;
    file->cursor = cursor;
    look_.earlier = cursor.tail;
    current_ = std::move(file);
    return true;
  }
  const bool is_copied = finish_copies(directory, cursor);
  if (cursor.is_inside_line() || (!is_copied && cursor.offset > 0)) {
    lose(is_copied ? Event::Kind::kTorn : Event::Kind::kTruncated,
         cursor.is_inside_line() && live && is_same(*live));
  }
  return true;
}

/// The oldest file that has not been read, if that is not the current one.
std::optional<Follower::Entry> Follower::find_next(DirectoryView& directory) {
  std::optional<Entry> live = directory.find(name_);
  const FileStamp stamp = live ? live->stamp : FileStamp();
  const bool is_begun = current_ && !current_->cursor.head.empty();
  const bool is_live = current_ && live && current_->id == stamp.id;
  // Once a file has been read from, its tail shows a truncation. Before that, only a copy does.
  if ((current_ && examined_ == stamp) || (is_live && is_begun)) return std::nullopt;

  std::vector<Entry> unread = unread_rotations(directory);
  if (is_begun) {
    std::erase_if(unread, [&](const Entry& each) { return each.stamp.id == current_->id; });
  }
  // A copy of the live file means that copytruncate is under way, so the copy is not read yet.
  if (live && !unread.empty() && is_copy_of(directory.open(*live), directory.open(unread.back()))) {
    unread.pop_back();
  }
  // While the new file is empty, the writer may still have the old one.
  if (live && (!current_ || stamp.size > 0 || current_->cursor.is_in_copy)) unread.push_back(*live);
  if (!unread.empty() && (!current_ || current_->id != unread.front().stamp.id)) {
    return unread.front();
  }
  if (is_live || unread.empty()) examined_ = stamp;
  return std::nullopt;
}

/// Picks the file to read, unless one has been begun. Returns whether there is one.
bool Follower::choose_file(DirectoryView& directory) {
  if (const auto live = current_ ? std::nullopt : directory.find(name_);
      live && directory.is_held_by_another(live->stamp.id, name_)) {
    // Another followed file was renamed to our name, and its old follower is still reading it.
    position_.cursor = {live->stamp.id.inode, live->stamp.size};
    return false;
  }
  if (position_.cursor && !resume(directory, *position_.cursor)) return false;
  position_.cursor.reset();
  resumes_line_ = true;
  if (current_ && !current_->cursor.head.empty()) return true;
  if (const auto next = find_next(directory)) {
    const auto live = directory.find(name_);
    const bool has_same_writer = live && live->stamp.id.inode == position_.live_inode;
    current_ = open(directory, *next);
    if (current_) current_->cursor.is_in_copy = next->name != name_ && has_same_writer;
    if (current_ && next->name == name_) position_.live_inode = current_->id.inode;
  }
  return current_.has_value();
}

/// Whether the file was deleted and a copy put in its place, as rsync and editors do. A match of
/// only a few bytes counts only if the copy is longer.
bool Follower::is_replaced_by_copy(DirectoryView& directory, const File& file) const {
  constexpr Bytes kProof = 256;
  const auto live = directory.find(name_);
  struct stat status {};
  if (!live || ::fstat(file.fd.get(), &status) != 0 || status.st_nlink > 0) return false;
  const Fd copy = directory.open(*live);
  return live->stamp.size >= std::min(file.cursor.offset + 1, kProof) &&
         file.cursor.begins_like(copy.get()) && file.cursor.fits(copy.get());
}

/// Returns whether there may be more to read now.
bool Follower::read(DirectoryView& directory, File& file, Bytes budget, Instant now) {
  // Asked before the read, so that an end of file is known to come after the writer has moved on.
  const Bytes size = stamp_of(file.fd).size;
  const Bytes unread = size - std::min(size, file.cursor.offset);
  const bool is_superseded = unread == 0 && find_next(directory);
  // The size may be stale. It only keeps the buffer small.
  auto [outcome, bytes] = file.cursor.read(file.fd.get(), std::min(budget, unread + kLeastCost));
  const bool is_over = outcome == Outcome::kEnd && is_superseded;
  if (outcome != Outcome::kHole) hole_deadline_.reset();

  if (outcome == Outcome::kBytes) {
    file.cursor.advance(bytes);
    look_.cost += bytes.size();
    look_.events.push_back({Event::Kind::kBytes, std::move(bytes)});
    return true;
  }
  if (outcome == Outcome::kHole) {
    // A hole at the start is left by a truncation under a writer that does not append. Any other
    // may still fill. The wait counts from the next look, since this one may have hung after `now`.
    hole_deadline_ = hole_deadline_ ? std::min(*hole_deadline_, now + kHoleFills) : Instant::max();
    if (!file.cursor.tail.empty() && now < *hole_deadline_) return false;
    if (file.cursor.is_inside_line()) lose(Event::Kind::kTorn, true);
    look_.cost += file.cursor.skip_hole(file.fd.get(), kLeastCost);
  } else if (outcome == Outcome::kTruncated || (outcome == Outcome::kFailed && errno == ESTALE) ||
             (is_over && is_replaced_by_copy(directory, file))) {
    position_.cursor = std::move(file.cursor);
    current_.reset();
  } else if (is_over) {
    finish(file.fd, file.cursor);
    finish_copies(directory, file.cursor);
    const bool is_torn = !file.cursor.is_in_copy && file.cursor.is_inside_line();
    if (is_torn) lose(Event::Kind::kTorn, false);
    previous_ = std::exchange(current_, std::nullopt);
    previous_until_ = is_torn ? now : now + kLateLines;
  } else {
    if (outcome == Outcome::kFailed) look_.error = errno;
    return false;
  }
  examined_.reset();
  look_.cost += kLeastCost;
  return true;
}

/// Reads what a second writer still adds to the rotated file.
void Follower::read_late_lines(Bytes budget, Instant now) {
  if (previous_ && now >= previous_until_) previous_.reset();
  if (!previous_ || !current_ || current_->cursor.is_inside_line()) return;
  std::string lines =
      previous_->cursor.read(previous_->fd.get(), std::min(budget, 64 * kKiB)).bytes;
  lines.resize(lines.rfind('\n') + 1);
  if (lines.empty()) return;
  previous_->cursor.advance(lines);
  previous_until_ = now + kLateLines;
  look_.cost += lines.size();
  look_.events.push_back({Event::Kind::kBytes, std::move(lines)});
}

Follower::Look Follower::look(DirectoryView& directory, Bytes budget, Instant now) {
  read_late_lines(budget, now);
  while (look_.cost < budget && choose_file(directory) && current_) {
    directory.hold(current_->id, name_);
    if (!read(directory, *current_, budget - look_.cost, now)) break;
    if ((look_.has_more = directory.is_over_budget())) break;
  }
  look_.has_more |= look_.cost >= budget;
  return std::exchange(look_, {});
}

}  // namespace fifomux
