#include "input/follow/directory_view.hpp"

#include <fcntl.h>

#include <algorithm>
#include <initializer_list>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "os/file.hpp"

namespace fifomux {
namespace {

bool take_ending(std::string_view& name, std::initializer_list<std::string_view> endings) {
  const auto* found = std::ranges::find_if(endings, [&](std::string_view each) {
    return name.size() > each.size() && name.ends_with(each);
  });
  if (found != endings.end()) name.remove_suffix(found->size());
  return found != endings.end();
}

/// Such as 20310304, 2031-03-04T09:15 or a count of seconds.
bool is_date(std::string_view text) {
  return !text.empty() && is_digit(text.front()) && is_digit(text.back()) &&
         text.find_first_not_of("0123456789-_.:T") == std::string_view::npos &&
         std::ranges::all_of(text.substr(0, 4), is_digit) &&
         std::ranges::count_if(text, is_digit) >= 8;
}

}  // namespace

std::optional<Rotation> read_rotation(std::string_view name) {
  const bool is_compressed =
      take_ending(name, {".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip", ".Z"});
  if (take_ending(name, {".old", ".bak", "~"})) return Rotation{name, 0, is_compressed};
  // logrotate's `extension` stays at the end. Any other ending is a metric's, as in cpu.1.idle.
  std::string_view stem = name;
  take_ending(stem, {".log", ".txt", ".out", ".dat", ".csv", ".tsv", ".json", ".jsonl", ".trace"});
  for (std::size_t at = 1; (at = stem.find_first_of("-._", at)) != std::string_view::npos; ++at) {
    const std::string_view ending = stem.substr(at + 1);
    const auto age = is_date(ending) ? 0 : stem[at] == '.' ? parse_int64(ending) : std::nullopt;
    if (age) return Rotation{stem.substr(0, at), *age, is_compressed, name.substr(stem.size())};
  }
  return is_compressed ? std::optional(Rotation{name, 0, true}) : std::nullopt;
}

std::optional<DirectoryView::Entry> DirectoryView::find(const std::string& name) const {
  struct stat status {};
  const int flags = trust_ == Trust::kNamed ? 0 : AT_SYMLINK_NOFOLLOW;
  if (::fstatat(directory_, name.c_str(), &status, flags) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  return Entry{name, FileStamp::of(status), status.st_nlink > 1};
}

void DirectoryView::read_names() {
  struct stat status {};
  ::fstat(directory_, &status);
  if (listed_ == change_time(status)) return;
  listed_ = has_settled(status) ? std::optional(change_time(status)) : std::nullopt;
  names_.clear();
  try {
    for (const DirectoryEntry& each : read_directory(directory_, most_entries_)) {
      rest_ += std::chrono::microseconds(20);
      const auto rotation = read_rotation(each.name);
      if (rotation && !rotation->is_compressed) names_.emplace(rotation->base(), each.name);
    }
  } catch (const std::system_error&) {
    // A named file's directory may be one that can only be searched.
  }
}

std::vector<DirectoryView::Entry> DirectoryView::list_rotations(const std::string& name) {
  read_names();
  std::vector<Entry> found;
  for (auto [each, end] = names_.equal_range(name); each != end; ++each) {
    rest_ += std::chrono::microseconds(40);
    if (auto entry = find(each->second)) found.push_back(std::move(*entry));
  }
  return found;
}

std::vector<DirectoryView::Entry> DirectoryView::rotations_of(const std::string& name) {
  // A file that is renamed while the directory is read can be missed.
  constexpr int kMostTries = 4;
  std::vector<Entry> found = list_rotations(name);
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (const auto before = std::exchange(found, list_rotations(name)); before == found) break;
  }
  // Times are coarse, and several may have the same.
  std::ranges::sort(found, {}, [](const Entry& entry) {
    const std::int64_t age = read_rotation(entry.name).value_or(Rotation()).age;
    return std::tuple(entry.stamp.modified, ~age, std::string_view(entry.name));
  });
  return found;
}

Fd DirectoryView::open(const Entry& entry) const {
  if (trust_ == Trust::kZone && entry.has_other_names) {
    errno = EMLINK;
    return {};
  }
  return open_regular(directory_, entry.name,
                      trust_ == Trust::kNamed ? Links::kFollow : Links::kRefuse, entry.stamp.id);
}

}  // namespace fifomux
