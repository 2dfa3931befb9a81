#include "os/directory.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <future>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "os/file.hpp"

namespace fifomux {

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
