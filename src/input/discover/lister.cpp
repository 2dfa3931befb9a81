#include "input/discover/lister.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "input/diagnose.hpp"
#include "input/follow/directory_view.hpp"
#include "os/access.hpp"
#include "os/file.hpp"

namespace fifomux {
namespace {

/// Such as io.80, which has no io.79 or io.81 beside it. `files` are in the order of their names.
bool is_lone_number(const Rotation& rotation, const std::vector<Listing::File>& files) {
  const auto is_there = [&](std::int64_t age) {
    const std::string name = fmt::format("{}.{}", rotation.stem, age);
    const auto found = std::ranges::lower_bound(files, name, {}, &Listing::File::name);
    return found != files.end() && found->name.starts_with(name);
  };
  return rotation.age > 2 && rotation.age < INT32_MAX && !rotation.is_compressed &&
         !is_there(rotation.age - 2) && !is_there(rotation.age - 1) && !is_there(rotation.age + 1);
}

}  // namespace

Lister::Lister(std::shared_ptr<const ScanSettings> settings, Listing blank, Result earlier)
    : settings_(std::move(settings)), blank_(std::move(blank)), result_(std::move(earlier)) {}

bool Lister::is_stale(const struct stat& status) {
  result_.is_first = false;
  const auto now = std::chrono::steady_clock::now();
  // A share's directory may show no sign of what another kernel has made in it.
  const bool is_due = is_remote_ && now - read_at_ > std::chrono::seconds(1);
  if (settled_ && !is_due && id_ == FileId::of(status) && result_.changed == change_time(status)) {
    return false;
  }
  // A share is listed each second, and asking again would read the table of mounts.
  if (!is_remote_ || id_ != FileId::of(status)) {
    is_remote_ = settings_->lists_files && remote_file_system(blank_.path);
  }
  id_ = FileId::of(status);
  result_.changed = change_time(status);
  settled_ = has_settled(status);
  read_at_ = now;
  return true;
}

void Lister::publish(Listing listing) {
  result_.is_first = std::exchange(blank_.is_first, false);
  listing.id = id_;
  if (listing.problems.size() > kMostProblems) {
    listing.problems.resize(kMostProblems);
    listing.problems.push_back(listing.path + ": there are more such problems than are shown");
  }
  const Listing* last = result_.listing.get();
  if (last == nullptr || last->fifos != listing.fifos || last->files != listing.files ||
      last->problems != listing.problems || (listing.directory && !last->directory) ||
      last->id != listing.id) {
    result_.listing = std::make_shared<const Listing>(std::move(listing));
  }
}

void Lister::list_named(const std::vector<std::string>& paths) {
  struct stat status {};
  ::stat(blank_.path.c_str(), &status);
  if (!is_stale(status)) return;
  Listing listing = blank_;
  listing.problems = directory_problems(listing.path, status, settings_->lists_files);
  for (const std::string& path : paths) {
    // What a link leads to can change without any change here.
    if (::lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode)) settled_ = false;
    if (::stat(path.c_str(), &status) != 0) {
      listing.problems.push_back(fmt::format("{}: {}; make it{}, and it will be read", path,
                                             error_text(),
                                             settings_->lists_files ? "" : " with mkfifo"));
    } else if (S_ISFIFO(status.st_mode)) {
      listing.fifos.push_back({path, FileId::of(status)});
    } else if (S_ISREG(status.st_mode) && settings_->lists_files) {
      listing.files.push_back({path, FileStamp::of(status)});
    } else if (std::ranges::count(settings_->directories, path) == 0) {
      listing.problems.push_back(not_a_fifo(path, status.st_mode));
    }
  }
  publish(std::move(listing));
}

/// Leaves out the rotated ones. `files` are in the order of their names.
void Lister::add_files(Listing& listing, std::vector<Listing::File> files) {
  std::set<std::string> rotated;
  for (const Listing::File& file : files) {
    const auto rotation = read_rotation(file.name);
    if (!rotation) {
      listing.files.push_back(file);
      continue;
    }
    const std::string base = rotation->base();
    // Its base is missing for a moment at each rotation.
    const bool has_base = rotated_.contains(base) ||
                          std::ranges::binary_search(files, base, {}, &Listing::File::name);
    if (has_base) rotated.insert(base);
    if ((!has_base || is_lone_number(*rotation, files)) &&
        listing.problems.size() <= kMostProblems) {
      listing.problems.push_back(
          fmt::format("{}: it is named like a rotated file, so it is not read as a metric; if it "
                      "is one, rename it",
                      listing.path_of(file.name)));
    }
  }
  rotated_ = std::move(rotated);
  if (listing.zone.empty() || listing.files.size() <= settings_->zone_files) return;
  listing.problems.insert(
      listing.problems.begin(),
      fmt::format("{}: its zone has too many files; remove some, or raise limits.zone_fifos",
                  listing.path));
  // Those that were found before must not seem to have gone.
  std::set<std::string> before;
  if (result_.listing) {
    for (const Listing::File& file : result_.listing->files) before.insert(file.name);
  }
  std::stable_partition(listing.files.begin(), listing.files.end(),
                        [&](auto& file) { return before.contains(file.name); });
  listing.files.resize(settings_->zone_files);
  std::ranges::sort(listing.files, {}, &Listing::File::name);
}

void Lister::read_entries(Listing& listing) {
  const bool is_zone = !listing.zone.empty();
  const std::size_t most = is_zone ? settings_->zone_entries : SIZE_MAX - 1;
  std::vector<DirectoryEntry> entries = read_directory(listing.directory->get(), most);
  if (entries.size() > most) {
    listing.problems.push_back(fmt::format(
        "{}: it has more than {} entries, and new FIFOs among the rest are not found; clear it, or "
        "raise limits.zone_entries",
        listing.path, most));
    // Those that were found before must not seem to have gone.
    entries.pop_back();
    if (result_.listing) {
      for (const Listing::Fifo& fifo : result_.listing->fifos) entries.push_back({fifo.name});
      for (const Listing::File& file : result_.listing->files) entries.push_back({file.name});
    }
  }
  std::ranges::sort(entries, {}, &DirectoryEntry::name);
  const auto is_same = [](const auto& a, const auto& b) { return a.name == b.name; };
  entries.erase(std::unique(entries.begin(), entries.end(), is_same), entries.end());

  result_.subdirectories.clear();
  std::vector<Listing::File> files;
  for (const auto& [name, is_directory] : entries) {
    // A subdirectory may be a mount that hangs.
    struct stat status {};
    status.st_mode = S_IFDIR;
    if (name[0] == '.' || (!is_directory && ::fstatat(listing.directory->get(), name.c_str(),
                                                      &status, AT_SYMLINK_NOFOLLOW) != 0)) {
      continue;
    }
    if (S_ISFIFO(status.st_mode)) {
      if (listing.fifos.size() < most) listing.fifos.push_back({name, FileId::of(status)});
    } else if (S_ISDIR(status.st_mode) && !is_zone) {
      result_.subdirectories.push_back(name);
    } else if (S_ISREG(status.st_mode) && settings_->lists_files) {
      files.push_back({name, FileStamp::of(status)});
    } else if (!S_ISSOCK(status.st_mode) && listing.problems.size() <= kMostProblems) {
      listing.problems.push_back(not_a_fifo(listing.path_of(name), status.st_mode));
    }
  }
  add_files(listing, std::move(files));
  if (result_.subdirectories.size() > settings_->zones) {
    result_.subdirectories.resize(settings_->zones);
    listing.problems.insert(
        listing.problems.begin(),
        fmt::format("{}: only its first {} zones are watched; raise limits.zones", listing.path,
                    settings_->zones));
  }
}

void Lister::list(const Fd* parent) {
  const bool is_zone = parent != nullptr;
  const int base = is_zone ? parent->get() : AT_FDCWD;
  const char* name = (is_zone ? blank_.zone : blank_.root).c_str();
  struct stat status {};
  ::fstatat(base, name, &status, is_zone ? AT_SYMLINK_NOFOLLOW : 0);
  if (!is_stale(status)) return;
  Listing listing = blank_;
  try {
    Fd fd = open_at(base, name, is_zone ? Links::kRefuse : Links::kFollow,
                    O_RDONLY | O_DIRECTORY | O_NONBLOCK | O_CLOEXEC);
    if (!fd) throw std::system_error(errno, std::generic_category());
    listing.directory = std::make_shared<const Fd>(std::move(fd));
    listing.problems = directory_problems(listing.path, status, settings_->lists_files);
    read_entries(listing);
  } catch (const std::system_error& error) {
    settled_ = false;
    // A lack of descriptors says nothing about what is in there.
    const int code = error.code().value();
    if (result_.listing && (code == EMFILE || code == ENFILE)) return;
    result_.subdirectories.clear();
    const bool is_no_fault =
        is_zone ? code == ENOENT : std::ranges::count(settings_->fifos, blank_.root) > 0;
    if (!is_no_fault) listing.problems = {cannot_open(listing.path, code)};
  }
  publish(std::move(listing));
}

}  // namespace fifomux
