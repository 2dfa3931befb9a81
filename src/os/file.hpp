#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.hpp"

// What differs between systems about identifying, opening, listing and locking files of any kind.

namespace fifomux {

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  static FileId of(const struct stat& status) {
    return {static_cast<std::uint64_t>(status.st_dev), static_cast<std::uint64_t>(status.st_ino)};
  }
  auto operator<=>(const FileId&) const = default;
};

/// What stat() says of a regular file's content.
struct FileStamp {
  static FileStamp of(const struct stat& status);
  bool operator==(const FileStamp&) const = default;
  void persist(auto& archive) { archive(id.inode, size, modified); }

  FileId id;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // in nanoseconds since the epoch
};

/// The absolute path of the directory that `path` is in.
std::string directory_of(const std::string& path);
/// What stat() says of that directory, or all zeros.
struct stat status_of_directory(const std::string& path);

enum class Links : std::uint8_t { kRefuse, kFollow };

/// Opens `name` in `directory`, non-blocking, if it is still the FIFO `id`; fails with ESTALE if
/// it is anything else. `access` is O_RDONLY or O_WRONLY.
Fd open_fifo(int directory, const std::string& name, Links links, FileId id, int access);

/// The same for reading a regular file.
Fd open_regular(int directory, const std::string& name, Links links, FileId id);
/// A directory, even one that may not be read, where the system allows that.
Fd open_to_search(const std::string& path);
/// The end of the hole at `offset`, if the system knows of one there; or else `offset`.
std::uint64_t start_of_data(int fd, std::uint64_t offset);

/// openat(). A symbolic link that is refused gives ELOOP on every system.
Fd open_at(int directory, const std::string& name, Links links, int flags);

/// flock(), which lasts as long as the descriptor. False only if another process holds the lock.
bool try_lock(int fd);

/// Permissions in octal, such as 0640.
std::optional<mode_t> parse_mode(std::string_view text);

/// When a file last changed in any way, in nanoseconds since the epoch.
std::int64_t change_time(const struct stat& status);

struct DirectoryEntry {
  std::string name;
  bool is_directory = false;  // as far as the system tells without a stat()
};

/// Up to `most` entries and one more, so that the caller can tell if there were too many. Throws
/// std::system_error.
std::vector<DirectoryEntry> read_directory(int directory, std::size_t most);

/// Whether its last change is so long ago that a further one would give it another time.
bool has_settled(const struct stat& status);

/// stat(), with a timeout of a second. Returns 0 or an errno, or nothing if it timed out.
std::optional<int> stat_in_time(const std::string& path, struct stat& status);

}  // namespace fifomux
