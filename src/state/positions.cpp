#include "state/positions.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/archive.hpp"
#include "os/log.hpp"

namespace fifomux {
namespace {

constexpr Archive::Format kPositionFormat{"fifomux-position", 1};

}  // namespace

PositionStore::PositionStore(const std::string& spool)
    : store_(::geteuid(), spool.empty() ? "" : spool + "/follow") {}

std::optional<PositionStore::Saved> PositionStore::load(const std::string& path) const {
  const auto note = store_.read(Note::Kind::kPosition, Note::key_of(path));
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
  if (!is_kept()) return 0;
  const std::string key = Note::key_of(path);
  Archive archive(kPositionFormat);
  archive.pass(path);
  archive(saved.position, saved.state);
  errno = EACCES;  // if the directory is not ours alone
  if (store_.write(Note::Kind::kPosition, key, archive.take())) return 0;
  // To go back to an old one would count rows twice, and so would taking the file for new. An empty
  // one, which needs no room, means its end. So does a lack of any sign of earlier following.
  const int error = errno;
  // It is replaced at one stroke if it can be, since a crash may come while there is none.
  if (store_.write(Note::Kind::kPosition, key, "")) return error;
  store_.remove(Note::Kind::kPosition, key);
  if (!store_.write(Note::Kind::kPosition, key, "")) {
    for (const std::string& sign : store_.keys(Note::Kind::kFollowed)) {
      store_.remove(Note::Kind::kFollowed, sign);
    }
  }
  return error;
}

void PositionStore::remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (!is_closed_) store_.remove(Note::Kind::kPosition, Note::key_of(path));
}

void PositionStore::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
}

}  // namespace fifomux
