#include "run/destination.hpp"

#include <fcntl.h>
#include <poll.h>

#include <climits>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "metric/mark.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "os/mounts.hpp"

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

/// The daemon's account is not known, least of all in a zone. If no group is given, here or by the
/// directory, it is the directory that has to keep others out.
bool set_access(int fd, const DestinationSettings& settings) {
  struct stat directory {};
  ::stat(std::filesystem::path(settings.path).parent_path().c_str(), &directory);
  const bool has_group = settings.group || (directory.st_mode & S_ISGID) != 0;
  return (!settings.group || ::fchown(fd, static_cast<uid_t>(-1), *settings.group) == 0) &&
         ::fchmod(fd, settings.mode.value_or(has_group ? 0640 : 0644)) == 0;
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
    if (struct stat status{}; ::stat(path.c_str(), &status) == 0) {
      errno = EEXIST;
      return S_ISFIFO(status.st_mode);
    }
    // It has a hidden name until its mode is right, so that the daemon ignores it. Also, setting
    // the mode means opening it, and under its real name a writer could take us for its reader.
    const std::filesystem::path temporary =
        path.parent_path() / fmt::format(".fifomux-run.{}", ::getpid());
    if (::mkfifo(temporary.c_str(), 0600) != 0) return false;
    const Fd fifo(::open(temporary.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (fifo && ::fstat(fifo.get(), &status) == 0 && S_ISFIFO(status.st_mode) &&
        set_access(fifo.get(), settings_) && std::rename(temporary.c_str(), path.c_str()) == 0) {
      return true;
    }
    const int error = errno;
    ::unlink(temporary.c_str());
    errno = error;
    return false;
  }

  int connect() override {
    struct stat status {};
    if (!make() || ::stat(settings_.path.c_str(), &status) != 0) return errno;
    // If the FIFO has been replaced, tell the reader of the old one that we stopped and were not
    // killed.
    if (std::exchange(id_, FileId::of(status)) != FileId::of(status) && fd_) {
      const std::string end = mark::line_of(mark::End{.cause = mark::End::Cause::kStop});
      [[maybe_unused]] const ssize_t written = ::write(fd_.get(), end.data(), end.size());
      fd_.reset();
    }
    Fd fresh = open_fifo(AT_FDCWD, settings_.path, Links::kFollow, id_, O_WRONLY);
    if (!fresh) return errno;
    // Closing the old descriptor any earlier would lose what the last reader left in the pipe.
    fd_ = std::move(fresh);
    return 0;
  }

  Result write(std::string_view lines) override {
    struct stat status {};
    if (::stat(settings_.path.c_str(), &status) != 0 || FileId::of(status) != id_) {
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
  [[nodiscard]] Fd open() const {
    constexpr int kFlags = O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    Fd file(::open(settings_.path.c_str(), kFlags));
    if (file || errno != ENOENT) return file;
    file = Fd(::open(settings_.path.c_str(), kFlags | O_CREAT | O_EXCL, 0600));
    return file && set_access(file.get(), settings_) ? std::move(file) : Fd();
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
};

}  // namespace

std::shared_ptr<Destination> open_destination(const DestinationSettings& settings) {
  if (settings.path == "-") return std::make_shared<StdoutDestination>();
  struct stat status {};
  const bool is_there = ::stat(settings.path.c_str(), &status) == 0;
  if (is_there && !S_ISREG(status.st_mode) && (settings.is_file || !S_ISFIFO(status.st_mode))) {
    throw SettingError(fmt::format("{}: it is no {}; remove it, or name another", settings.path,
                                   settings.is_file ? "regular file" : "FIFO"));
  }
  const auto share =
      remote_file_system(std::filesystem::absolute(settings.path).parent_path().string());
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

}  // namespace fifomux::run
