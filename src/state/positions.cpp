#include "state/positions.hpp"

#include <map>
#include <utility>

#include "base/archive.hpp"
#include "base/hash.hpp"
#include "os/log.hpp"

namespace fifomux {
namespace {

constexpr Archive::Format kPositionFormat{"fifomux-position", 1};

std::string position_name(const std::string& path) {
  return fmt::format("position-{:016x}", stable_hash(path));
}
std::string followed_name(const std::string& key) {
  return fmt::format("followed-{:016x}", stable_hash(key));
}

}  // namespace

PositionStore::PositionStore(const std::string& spool) {
  if (!spool.empty()) directory_.emplace(::geteuid(), spool + "/follow");
}

std::optional<PositionStore::Saved> PositionStore::load(const std::string& path) const {
  const auto note = directory_ ? directory_->read(position_name(path)) : std::nullopt;
  if (!note) return std::nullopt;
  if (note->bytes.empty()) {
    log::warning("{}: its position could not be saved, so it is read from its end", path);
    return Saved{FollowPosition::at_end()};
  }
  Saved saved;
  try {
    std::string owner;
    Archive archive(kPositionFormat, note->bytes);
    archive(owner, saved.position, saved.state);
    archive.finish();
    if (owner != path) return std::nullopt;
  } catch (const ArchiveError& error) {
    log::warning("{}: its saved position {}, so it is read from its end", path, error.what());
    return Saved{FollowPosition::at_end()};
  }
  return saved;
}

int PositionStore::save(const std::string& path, const FollowPosition& position) {
  const std::lock_guard lock(mutex_);
  return is_closed_ ? 0 : save_last(path, {position});
}

int PositionStore::save_last(const std::string& path, Saved saved) const {
  if (!directory_) return 0;
  Archive archive(kPositionFormat);
  archive.pass(path);
  archive(saved.position, saved.state);
  errno = EACCES;  // if the directory is not ours alone
  if (directory_->write(position_name(path), archive.take())) return 0;
  // To go back to an old one would count rows twice, and so would taking the file for new. An empty
  // one, which needs no room, means its end. So does a lack of any sign of earlier following.
  const int error = errno;
  directory_->remove(position_name(path));
  if (!directory_->write(position_name(path), "")) {
    for (const auto& name : directory_->names_beginning("followed-")) directory_->remove(name);
  }
  return error;
}

void PositionStore::remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (directory_ && !is_closed_) directory_->remove(position_name(path));
}

void PositionStore::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
}

std::optional<WallTime> PositionStore::last_followed(const std::string& key) const {
  const auto note = directory_ ? directory_->read(followed_name(key)) : std::nullopt;
  return note ? std::optional(note->written) : std::nullopt;
}

void PositionStore::note_followed(const std::string& key) const {
  if (directory_) directory_->write(followed_name(key), "");
}

void PositionStore::remove_old() const {
  if (!directory_) return;
  std::multimap<WallTime, std::string> by_time;
  for (std::string& name : directory_->names_beginning("position-")) {
    if (const auto note = directory_->read(name)) by_time.emplace(note->written, std::move(name));
  }
  // A file that is still followed has its position saved at each exit, and each day.
  for (const auto& [written, name] : by_time) {
    if (by_time.rbegin()->first - written > std::chrono::days(30)) directory_->remove(name);
  }
}

}  // namespace fifomux
