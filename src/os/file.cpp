#include "os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <filesystem>
#include <future>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

namespace fifomux {
namespace {

Fd if_same(Fd fd, mode_t type, FileId id) {
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0) return {};
  if ((status.st_mode & S_IFMT) == type && FileId::of(status) == id) return fd;
  errno = ESTALE;
  return {};
}

Fd open_checked(int directory, const std::string& name, Links links, mode_t type, FileId id,
                int access) {
  const int flags = access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
#ifdef FIFOMUX_LINUX_SHORTCUTS
  // O_PATH pins the file without opening it, so a device swapped in is never touched.
  const Fd pinned = if_same(open_at(directory, name, links, O_PATH | O_CLOEXEC), type, id);
  if (!pinned) return {};
  Fd fd(::open(("/proc/self/fd/" + std::to_string(pinned.get())).c_str(), flags));
  // Otherwise every read may write an access time to the disk. Only the owner and root may ask.
  if (fd) ::fcntl(fd.get(), F_SETFL, O_NONBLOCK | O_NOATIME);
  if (fd || errno != ENOENT) return fd;  // ENOENT: /proc is not mounted
#endif
  return if_same(open_at(directory, name, links, flags), type, id);
}

std::int64_t nanoseconds_of(const timespec& time) {
  return std::int64_t{std::clamp<time_t>(time.tv_sec, 0, 9'000'000'000)} * 1'000'000'000 +
         time.tv_nsec;
}

}  // namespace

FileStamp FileStamp::of(const struct stat& status) {
#ifdef __APPLE__
  const timespec& time = status.st_mtimespec;
#else
  const timespec& time = status.st_mtim;
#endif
  return {FileId::of(status), static_cast<std::uint64_t>(status.st_size), nanoseconds_of(time)};
}

Fd open_fifo(int directory, const std::string& name, Links links, FileId id, int access) {
  return open_checked(directory, name, links, S_IFIFO, id, access);
}

Fd open_regular(int directory, const std::string& name, Links links, FileId id) {
  return open_checked(directory, name, links, S_IFREG, id, O_RDONLY);
}

Fd open_to_search(const std::string& path) {
#if defined(O_SEARCH)
  constexpr int kAccess = O_SEARCH;
#elif defined(FIFOMUX_LINUX_SHORTCUTS)
  constexpr int kAccess = O_PATH;
#else
  constexpr int kAccess = O_RDONLY;
#endif
  return Fd(::open(path.c_str(), kAccess | O_DIRECTORY | O_CLOEXEC));
}

std::uint64_t start_of_data([[maybe_unused]] int fd, std::uint64_t offset) {
#ifdef SEEK_DATA
  struct stat status {};
  if (::fstat(fd, &status) != 0) return offset;
  const off_t data = ::lseek(fd, static_cast<off_t>(offset), SEEK_DATA);
  if (data >= 0) return static_cast<std::uint64_t>(data);
  // The hole goes to the end, as that was before the call.
  if (errno == ENXIO) return std::max(offset, static_cast<std::uint64_t>(status.st_size));
#endif
  return offset;
}

Fd open_at(int directory, const std::string& name, Links links, int flags) {
  Fd fd(::openat(directory, name.c_str(), flags | (links == Links::kRefuse ? O_NOFOLLOW : 0)));
  if (!fd && errno == EMLINK) errno = ELOOP;  // FreeBSD
#ifdef EFTYPE
  if (!fd && errno == EFTYPE) errno = ELOOP;  // NetBSD
#endif
  return fd;
}

std::string directory_of(const std::string& path) {
  return std::filesystem::absolute(path).parent_path();
}

struct stat status_of_directory(const std::string& path) {
  struct stat status {};
  ::stat(directory_of(path).c_str(), &status);
  return status;
}

bool try_lock(int fd) { return ::flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

std::optional<mode_t> parse_mode(std::string_view text) {
  unsigned mode = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mode, 8);
  if (error != std::errc{} || end != text.data() + text.size() || mode > 0777) return std::nullopt;
  return static_cast<mode_t>(mode);
}

std::int64_t change_time(const struct stat& status) {
#ifdef __APPLE__
  const timespec& time = status.st_ctimespec;
#else
  const timespec& time = status.st_ctim;
#endif
  return nanoseconds_of(time);
}

std::vector<DirectoryEntry> read_directory(int directory, std::size_t most) {
  std::vector<DirectoryEntry> entries;
  // A descriptor of its own, since closedir() closes it.
  const int fd = ::openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR* stream = fd < 0 ? nullptr : ::fdopendir(fd);
  if (stream == nullptr) throw std::system_error(errno, std::generic_category());
  while (const dirent* entry = entries.size() <= most ? ::readdir(stream) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    entries.push_back({std::string(name)});
#ifdef DT_DIR
    entries.back().is_directory = entry->d_type == DT_DIR;
#endif
  }
  ::closedir(stream);
  return entries;
}

bool has_settled(const struct stat& status) {
  // Some file systems keep times to the second.
  constexpr std::chrono::milliseconds kCoarsestTime{1100};
  const std::chrono::nanoseconds changed(change_time(status));
  return std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - changed) >
         kCoarsestTime;
}

std::optional<int> stat_in_time(const std::string& path, struct stat& status) {
  std::packaged_task task([path] {
    struct stat found {};
    const int error = ::stat(path.c_str(), &found) == 0 ? 0 : errno;
    return std::pair(error, found);
  });
  auto answer = task.get_future();
  std::thread thread(std::move(task));
  if (answer.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
    thread.detach();
    return std::nullopt;
  }
  thread.join();
  const auto [error, found] = answer.get();
  status = found;
  return error;
}

}  // namespace fifomux
