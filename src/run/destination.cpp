#include "run/destination.hpp"

#include <fcntl.h>
#include <poll.h>

#include <climits>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/units.hpp"
#include "metric/mark.hpp"
#include "os/access.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "os/process.hpp"

namespace fifomux::run {
namespace {

/// In pieces of whole lines, of at most `piece` bytes unless one line is longer.
Destination::Result write_lines(int fd, std::string_view lines, std::size_t piece) {
  std::size_t written = 0;
  while (written < lines.size()) {
    const std::string_view rest = lines.substr(written);
    std::size_t last = rest.rfind('\n', piece - 1);
    if (last == std::string_view::npos) last = rest.find('\n');
    const ssize_t size = ::write(fd, rest.data(), last + 1);
    if (size < 0 && !would_block()) return {written, errno};
    pollfd entry{fd, POLLOUT, 0};
    // Not every system wakes us when the reader leaves.
    if (size < 0) ::poll(&entry, 1, 1000);
    if (size > 0) written += static_cast<std::size_t>(size);
  }
  return {written};
}

/// Whether someone has given the directory its group, which does not just come with its owner.
bool has_chosen_group(const struct stat& directory) {
  if ((directory.st_mode & S_ISGID) != 0) return true;
  const auto owner = find_account(std::to_string(directory.st_uid));
  return directory.st_gid != 0 && directory.st_gid != (owner ? owner->group : directory.st_uid);
}

/// Whoever reads a FIFO takes its bytes, so only the daemon may. The directory tells who that is:
/// its owner, or its group.
bool set_access(int fd, const std::filesystem::path& path, const DestinationSettings& settings) {
  constexpr auto kSameUser = static_cast<uid_t>(-1);
  // It must be the directory that the file is in, whatever has happened to the path meanwhile.
  const Fd parent = open_to_search(directory_of(path));
  struct stat directory {};
  struct stat named {};
  struct stat own {};
  if (::fstat(parent.get(), &directory) != 0 || ::fstat(fd, &own) != 0 ||
      ::fstatat(parent.get(), path.filename().c_str(), &named, AT_SYMLINK_NOFOLLOW) != 0 ||
      FileId::of(named) != FileId::of(own) || own.st_nlink != 1) {
    errno = EPERM;
    return false;
  }
  if (settings.group && ::fchown(fd, kSameUser, *settings.group) != 0) return false;
  // Only root can give a file away. Anyone else who writes in another's directory is in its group.
  const bool is_guest =
      ::geteuid() != 0 && ::geteuid() != directory.st_uid && (directory.st_mode & S_IWOTH) == 0;
  const bool has_group = settings.group || ((is_guest || has_chosen_group(directory)) &&
                                            ::fchown(fd, kSameUser, directory.st_gid) == 0);
  if (::fchmod(fd, settings.mode.value_or(has_group ? 0640 : 0600)) != 0) return false;
  [[maybe_unused]] const int given = ::fchown(fd, directory.st_uid, static_cast<gid_t>(-1));
  return true;
}

/// A link on the way to the directory that is neither ours, root's nor its owner's. Empty if none.
std::string strangers_link_in(const std::string& path) {
  const uid_t owner = status_of_directory(path).st_uid;
  for (std::filesystem::path place = directory_of(path); place.has_relative_path();
       place = place.parent_path()) {
    struct stat link {};
    if (::lstat(place.c_str(), &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid != 0 &&
        link.st_uid != ::geteuid() && link.st_uid != owner) {
      return place;
    }
  }
  return {};
}

/// Why what is at `path` may have been put there to get our output, or to lead it elsewhere. Empty
/// if there is no such sign.
std::string suspicion_of(const std::string& path, const struct stat& status) {
  if (S_ISLNK(status.st_mode)) return "it is a symbolic link";
  if (status.st_nlink > 1) return "it has a second hard link";
  const struct stat directory = status_of_directory(path);
  const bool is_shared = (directory.st_mode & S_IWOTH) != 0 ||
                         ((directory.st_mode & S_IWGRP) != 0 && !has_chosen_group(directory));
  const uid_t owner = status.st_uid;
  if (!is_shared || owner == 0 || owner == ::geteuid() || owner == directory.st_uid) return {};
  return fmt::format("the user {} has made it, in a directory that is open to others", owner);
}

class StdoutDestination final : public Destination {
 public:
  int connect() override { return 0; }
  Result write(std::string_view lines) override {
    return write_lines(STDOUT_FILENO, lines, SIZE_MAX);
  }
};

class FifoDestination final : public Destination {
 public:
  explicit FifoDestination(DestinationSettings settings) : settings_(std::move(settings)) {}

  /// Returns false with errno set.
  [[nodiscard]] bool make() const {
    const std::filesystem::path path = settings_.path;
    if (struct stat status{}; ::lstat(path.c_str(), &status) == 0) return true;
    // It has a hidden name until its mode is right, so that the daemon ignores it. Also, setting
    // the mode means opening it, and under its real name a writer could take us for its reader.
    const std::filesystem::path temporary =
        path.parent_path() / fmt::format(".fifomux-run.{}", ::getpid());
    if (::mkfifo(temporary.c_str(), 0600) != 0) return false;
    const Fd fifo(::open(temporary.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (fifo && ::fstat(fifo.get(), &status) == 0 && S_ISFIFO(status.st_mode) &&
        set_access(fifo.get(), temporary, settings_) &&
        std::rename(temporary.c_str(), path.c_str()) == 0) {
      return true;
    }
    const int error = errno;
    ::unlink(temporary.c_str());
    errno = error;
    return false;
  }

  int connect() override {
    struct stat status {};
    if (!strangers_link_in(settings_.path).empty()) return EPERM;
    if (!make() || ::lstat(settings_.path.c_str(), &status) != 0) return errno;
    if (!suspicion_of(settings_.path, status).empty()) return EPERM;
    if (!S_ISFIFO(status.st_mode)) return EEXIST;
    // If the FIFO has been replaced, tell the reader of the old one that we stopped and were not
    // killed.
    if (std::exchange(id_, FileId::of(status)) != FileId::of(status) && fd_) {
      const std::string end = mark::line_of(mark::End{.cause = mark::End::Cause::kStop});
      [[maybe_unused]] const ssize_t written = ::write(fd_.get(), end.data(), end.size());
      fd_.reset();
    }
    Fd fresh = open_fifo(AT_FDCWD, settings_.path, Links::kRefuse, id_, O_WRONLY);
    // If it has just been replaced, the next try finds out by what.
    if (!fresh) return errno == ESTALE ? ENXIO : errno;
    // Closing the old descriptor any earlier would lose what the last reader left in the pipe.
    fd_ = std::move(fresh);
    return 0;
  }

  Result write(std::string_view lines) override {
    struct stat status {};
    if (::lstat(settings_.path.c_str(), &status) != 0 || FileId::of(status) != id_) {
      return {0, ENXIO};
    }
    // A write of up to PIPE_BUF is atomic, so a reader that leaves has had only whole lines.
    Result result = write_lines(fd_.get(), lines, PIPE_BUF);
    if (result.error == EPIPE) result.error = ENXIO;
    return result;
  }

 private:
  DestinationSettings settings_;
  FileId id_;
  Fd fd_;
};

/// It is opened for each write, since NFS may not pass on what is written until a close.
class FileDestination final : public Destination {
 public:
  explicit FileDestination(DestinationSettings settings) : settings_(std::move(settings)) {}

  int connect() override { return open() ? 0 : errno; }

  Result write(std::string_view lines) override {
    Fd file = open();
    const off_t size = file ? ::lseek(file.get(), 0, SEEK_END) : 0;
    if (size > 0 && static_cast<Bytes>(size) + lines.size() > settings_.rotate_at) {
      file = rotate() ? open() : Fd();
    }
    if (!file) return {0, errno};
    Result result = write_lines(file.get(), lines, SIZE_MAX);
    if (result.error == 0 && ::close(file.release()) != 0) result.error = errno;
    return result;
  }

 private:
  Fd open() {
    constexpr int kFlags = O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    Fd file(::open(settings_.path.c_str(), kFlags));
    if (struct stat status{}; file && ::fstat(file.get(), &status) == 0 &&
                              FileId::of(status) != own_ &&
                              !suspicion_of(settings_.path, status).empty()) {
      errno = EPERM;
      return {};
    }
    if (file || errno != ENOENT) return file;
    if (!strangers_link_in(settings_.path).empty()) {
      errno = EPERM;
      return {};
    }
    file = Fd(::open(settings_.path.c_str(), kFlags | O_CREAT | O_EXCL, 0600));
    // A share may show it as another's.
    if (struct stat status{}; file && ::fstat(file.get(), &status) == 0) own_ = FileId::of(status);
    return file && set_access(file.get(), settings_.path, settings_) ? std::move(file) : Fd();
  }

  [[nodiscard]] bool rotate() const {
    const auto name = [&](std::size_t age) {
      return age == 0 ? settings_.path : fmt::format("{}.{}", settings_.path, age);
    };
    std::size_t free = 1;
    while (free < settings_.keep && ::access(name(free).c_str(), F_OK) == 0) ++free;
    for (; free > 0; --free) {
      if (std::rename(name(free - 1).c_str(), name(free).c_str()) != 0) return false;
    }
    return true;
  }

  DestinationSettings settings_;
  FileId own_;  // the last file that we made
};

}  // namespace

std::shared_ptr<Destination> open_destination(const DestinationSettings& settings) {
  if (settings.path == "-") return std::make_shared<StdoutDestination>();
  if (const uid_t owner = status_of_directory(settings.path).st_uid;
      owner != 0 && owner != ::geteuid()) {
    log::info("{}: its directory belongs to the user {}, who can read it", settings.path, owner);
  }
  struct stat status {};
  const bool is_there = ::lstat(settings.path.c_str(), &status) == 0;
  if (const std::string sign =
          is_there && !S_ISDIR(status.st_mode) ? suspicion_of(settings.path, status) : "";
      !sign.empty()) {
    throw SettingError(fmt::format(
        "{}: {}, so the output could go astray; remove it, or use a directory of the daemon's",
        settings.path, sign));
  }
  if (is_there && !S_ISREG(status.st_mode) && (settings.is_file || !S_ISFIFO(status.st_mode))) {
    throw SettingError(fmt::format("{}: it is no {}; remove it, or name another", settings.path,
                                   settings.is_file ? "regular file" : "FIFO"));
  }
  const auto share = remote_file_system(directory_of(settings.path));
  if (share && !settings.is_file && !S_ISREG(status.st_mode)) {
    const std::string fault =
        fmt::format("{}: on {}, over which a FIFO does not connect to another machine; ",
                    settings.path, *share);
    if (!is_there) {
      throw SettingError(fault + "add --append, or if the daemon runs here, make it with mkfifo");
    }
    log::warning("{}unless the daemon runs here, remove it and add --append", fault);
  }
  if (settings.is_file || S_ISREG(status.st_mode)) {
    if (!settings.is_file) {
      log::warning(
          "{}: a regular file, which is appended to; the daemon must --follow it, or else remove "
          "it to get a FIFO",
          settings.path);
    }
    auto file = std::make_shared<FileDestination>(settings);
    if (file->connect() == 0) return file;
  } else if (auto fifo = std::make_shared<FifoDestination>(settings);
             fifo->make() && ::access(settings.path.c_str(), W_OK) == 0) {
    return fifo;
  }
  throw SettingError(
      fmt::format("{}: cannot be made or written to: {}; check its directory, and that this user "
                  "may write there{}",
                  settings.path, error_text(),
                  share && share->starts_with("nfs") ? "; NFS usually takes root for nobody" : ""));
}

WriterLock::WriterLock(const std::string& destination) {
  if (destination == "-") return;
  if (const std::string link = strangers_link_in(destination); !link.empty()) {
    throw SettingError(fmt::format("{}: {} is another user's link; give the directory's own path",
                                   destination, link));
  }
  const std::filesystem::path path = destination;
  path_ = path.parent_path() / ('.' + path.filename().string() + ".lock");
  file_ = Fd(::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
  if (!file_ || try_lock(file_.get())) return;
  // A stranger's is no lock, in a directory that is open to all.
  struct stat lock {};
  if (::fstat(file_.get(), &lock) == 0 && lock.st_uid != 0 && lock.st_uid != ::geteuid() &&
      (status_of_directory(destination).st_mode & S_IWOTH) != 0) {
    file_.reset();
    return;
  }
  throw SettingError(destination +
                     ": another fifomux-run writes to it; stop that, or name another");
}

WriterLock::~WriterLock() {
  if (file_) ::unlink(path_.c_str());
}

}  // namespace fifomux::run
