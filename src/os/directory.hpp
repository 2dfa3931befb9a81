#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace fifomux {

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
