#include "input/file_shelf.hpp"

#include <fcntl.h>

#include <algorithm>
#include <system_error>
#include <tuple>

#include "input/rotation.hpp"
#include "os/directory.hpp"

namespace fifomux {

std::optional<FileShelf::Entry> FileShelf::find(const std::string& name) const {
  struct stat status {};
  const int flags = trust_ == Trust::kNamed ? 0 : AT_SYMLINK_NOFOLLOW;
  if (::fstatat(directory_, name.c_str(), &status, flags) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  return Entry{name, FileStamp::of(status), status.st_nlink > 1};
}

std::vector<FileShelf::Entry> FileShelf::rotations_of(const std::string& name) {
  if (!names_) {
    names_.emplace();
    try {
      for (const DirectoryEntry& entry : read_directory(directory_, most_entries_)) {
        const auto rotation = read_rotation(entry.name);
        if (rotation && !rotation->is_compressed) names_->emplace(rotation->base, entry.name);
      }
    } catch (const std::system_error&) {
      // A named file's directory may be one that can only be searched.
    }
  }
  std::vector<Entry> found;
  for (auto [each, end] = names_->equal_range(name); each != end; ++each) {
    if (auto entry = find(each->second)) found.push_back(std::move(*entry));
  }
  // Times are coarse, and several may have the same.
  std::ranges::sort(found, {}, [](const Entry& entry) {
    const std::int64_t age = read_rotation(entry.name).value_or(Rotation()).age;
    return std::tuple(entry.stamp.modified, ~age, std::string_view(entry.name));
  });
  return found;
}

Fd FileShelf::open(const Entry& entry) const {
  if (trust_ == Trust::kZone && entry.has_other_names) {
    errno = EMLINK;
    return {};
  }
  return open_regular(directory_, entry.name, trust_ == Trust::kNamed ? Links::kFollow : Links::kRefuse,
                      entry.stamp.id);
}

}  // namespace fifomux
