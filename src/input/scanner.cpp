#include "input/scanner.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "input/diagnose.hpp"

namespace fifomux {
namespace {

// Some file systems keep times to the second.
constexpr std::int64_t kCoarsestTime = 1'100'000'000;
constexpr std::size_t kMostProblems = 10;

std::int64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// Up to `most` names and one more, so that the caller can tell if there were too many.
std::vector<std::string> read_names(int directory, std::size_t most) {
  std::vector<std::string> names;
  // A descriptor of its own, since closedir() closes it.
  const int fd = ::openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR* stream = fd < 0 ? nullptr : ::fdopendir(fd);
  if (stream == nullptr) throw std::system_error(errno, std::generic_category());
  while (const dirent* entry = names.size() <= most ? ::readdir(stream) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  ::closedir(stream);
  return names;
}

std::shared_ptr<const Fd> open_directory(int parent, const std::string& name, int flags) {
  Fd fd(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NONBLOCK | O_CLOEXEC | flags));
  if (!fd) throw std::system_error(errno, std::generic_category());
  return std::make_shared<const Fd>(std::move(fd));
}

}  // namespace

Scanner::Scanner(ScanSettings settings, const Listings& earlier) : settings_(std::move(settings)) {
  for (const auto& listing : earlier) {
    struct stat status {};
    if (!listing->directory || ::fstat(listing->directory->get(), &status) != 0) continue;
    Known& known = known_[listing->root + '\0' + listing->zone];
    known.listing = listing;
    known.listed_id = FileId::of(status);
    if (!listing->zone.empty()) {
      known_[listing->root + '\0'].subdirectories.push_back(listing->zone);
    }
  }
  for (const std::string& path : settings_.fifos) {
    const std::string parent = std::filesystem::path(path).parent_path();
    named_[parent.empty() ? "." : parent].push_back(path);
  }
}

/// Returns what is known of a directory if it has to be read again.
Scanner::Known* Scanner::if_stale(const std::string& key, const struct stat& status) {
  Known& known = known_[key];
  known.seen = true;
  if (known.settled && known.id == FileId::of(status) && known.changed == change_time(status)) {
    return nullptr;
  }
  known.id = FileId::of(status);
  known.changed = change_time(status);
  known.settled = std::abs(nanoseconds_now() - known.changed) > kCoarsestTime;
  return &known;
}

void Scanner::publish(Known& known, Listing listing) {
  if (listing.problems.size() > kMostProblems) {
    listing.problems.resize(kMostProblems);
    listing.problems.push_back(listing.path + ": there are more such problems than are shown");
  }
  if (!known.listing || known.listing->fifos != listing.fifos ||
      known.listing->problems != listing.problems ||
      (listing.directory && !known.listing->directory) || known.listed_id != known.id) {
    known.listing = std::make_shared<const Listing>(std::move(listing));
    known.listed_id = known.id;
  }
}

void Scanner::scan_named(const std::string& parent, const std::vector<std::string>& paths) {
  const std::string key = "named " + parent;
  struct stat status {};
  ::stat(parent.c_str(), &status);
  if (Known* known = if_stale(key, status)) {
    Listing listing{.path = parent, .problems = directory_problems(parent, status)};
    for (const std::string& path : paths) {
      // What a link leads to can change without any change here.
      if (::lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode)) known->settled = false;
      if (::stat(path.c_str(), &status) != 0) {
        listing.problems.push_back(
            fmt::format("{}: {}; make it with mkfifo, and it will be read", path, error_text()));
      } else if (S_ISFIFO(status.st_mode)) {
        listing.fifos.push_back({path, FileId::of(status)});
      } else {
        listing.problems.push_back(not_a_fifo(path, status));
      }
    }
    publish(*known, std::move(listing));
  }
  next_.push_back(known_[key].listing);
}

void Scanner::read_directory(Known& known, Listing listing) const {
  const bool is_zone = !listing.zone.empty();
  const std::size_t most = is_zone ? settings_.zone_entries : SIZE_MAX - 1;
  std::vector<std::string> names = read_names(listing.directory->get(), most);
  if (names.size() > most) {
    listing.problems.push_back(fmt::format(
        "{}: it has more than {} entries, and new FIFOs among the rest are not found; clear it, or "
        "raise limits.zone_entries",
        listing.path, most));
    // Those that were found before must not seem to have gone.
    names.pop_back();
    if (known.listing) {
      std::ranges::transform(known.listing->fifos, std::back_inserter(names), &Listing::Fifo::name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());

  known.subdirectories.clear();
  for (const std::string& name : names) {
    struct stat status {};
    if (name[0] == '.' ||
        ::fstatat(listing.directory->get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    if (S_ISFIFO(status.st_mode)) {
      if (listing.fifos.size() < most) listing.fifos.push_back({name, FileId::of(status)});
    } else if (S_ISDIR(status.st_mode) && !is_zone) {
      known.subdirectories.push_back(name);
    } else if (!S_ISSOCK(status.st_mode) && listing.problems.size() <= kMostProblems) {
      listing.problems.push_back(not_a_fifo(listing.path + '/' + name, status));
    }
  }
  if (known.subdirectories.size() > settings_.zones) {
    known.subdirectories.resize(settings_.zones);
    listing.problems.insert(
        listing.problems.begin(),
        fmt::format("{}: only its first {} zones are watched; raise limits.zones", listing.path,
                    settings_.zones));
  }
  publish(known, std::move(listing));
}

void Scanner::refresh(Listing listing, int parent, const std::string& name) {
  const std::string key = listing.root + '\0' + listing.zone;
  const bool is_zone = !listing.zone.empty();
  struct stat status {};
  ::fstatat(parent, name.c_str(), &status, is_zone ? AT_SYMLINK_NOFOLLOW : 0);
  Known* known = if_stale(key, status);
  if (known == nullptr) return;
  try {
    listing.directory = open_directory(parent, name, is_zone ? O_NOFOLLOW : 0);
    listing.problems = directory_problems(listing.path, status);
    read_directory(*known, listing);
  } catch (const std::system_error& error) {
    known->settled = false;
    // A lack of descriptors says nothing about what is in there.
    const int code = error.code().value();
    if (known->listing && (code == EMFILE || code == ENFILE)) return;
    known->subdirectories.clear();
    if (!is_zone || code != ENOENT) listing.problems = {cannot_open(listing.path, code)};
    publish(*known, std::move(listing));
  }
}

void Scanner::scan_root(const std::string& root) {
  std::string path = root;
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  refresh({.root = root, .path = path}, AT_FDCWD, root);
  const Known& top = known_[root + '\0'];
  next_.push_back(top.listing);

  std::vector<const Known*> zones;
  for (const std::string& zone : top.subdirectories) {
    refresh({.root = root, .zone = zone, .path = path + '/' + zone}, top.listing->directory->get(),
            zone);
    zones.push_back(&known_[root + '\0' + zone]);
  }
  // Planting a link changes a directory, so the one that changed first more likely made the FIFO.
  std::ranges::stable_sort(zones, {}, &Known::changed);
  for (const Known* zone : zones) next_.push_back(zone->listing);
}

bool Scanner::scan() {
  next_.clear();
  for (const auto& [parent, paths] : named_) scan_named(parent, paths);
  for (const std::string& root : settings_.directories) scan_root(root);
  std::erase_if(known_, [](auto& entry) { return !entry.second.seen; });
  for (auto& [key, known] : known_) known.seen = false;
  listings_.swap(next_);
  const bool changed = !std::ranges::is_permutation(listings_, next_);
  next_.clear();
  return changed;
}

}  // namespace fifomux
