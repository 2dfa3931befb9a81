#include "daemon/inputs/input_paths.hpp"

#include <fcntl.h>

#include <algorithm>

#include "os/access.hpp"
#include "os/fifo.hpp"
#include "os/file.hpp"
#include "os/log.hpp"

namespace fifomux {
namespace {

std::string place_and_path(const InputEntry& entry) {
  return entry.place.empty() ? entry.path : entry.place + ": " + entry.path;
}

/// A shell's <(...) is a FIFO to stat(), but no second writer will ever come.
bool is_own_descriptor(const std::string& path) {
  return path == "-" || path == "/dev/stdin" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

std::string cannot_create(const InputEntry& entry, int error) {
  return "cannot create the FIFO: " +
         path_error(entry.path, error, "check its directory, and that this user is in its group");
}

void create_fifo(const InputEntry& entry, std::optional<gid_t> group,
                 const std::optional<Account>& account) {
  // Private until its owner and group are right. From then on it is handled by descriptor, so that
  // a link put in its place cannot lead the changes elsewhere.
  const bool made = ::mkfifo(entry.path.c_str(), 0600) == 0;
  const Fd fifo(made ? ::open(entry.path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)
                     : -1);
  struct stat status {};
  if (fifo && ::fstat(fifo.get(), &status) == 0 && S_ISFIFO(status.st_mode) &&
      ::fchown(fifo.get(), account ? account->user : status.st_uid,
               group.value_or(account ? account->group : status.st_gid)) == 0 &&
      ::fchmod(fifo.get(), entry.mode) == 0) {
    return;
  }
  const int error = errno;
  if (made) ::unlink(entry.path.c_str());
  throw SettingError(place_and_path(entry) + ": " + cannot_create(entry, error));
}

}  // namespace

InputPaths::InputPaths(const Config& config, Purpose purpose, const std::optional<Account>& account,
                       const InputPaths* before)
    : config_(config),
      scan_{.zones = config.daemon.zones,
            .zone_entries = config.daemon.zone_entries,
            .zone_files = config.daemon.zone_fifos,
            .lists_files = may_follow(config)} {
  try {
    for (const InputEntry& entry : config.inputs) {
      if (!entries_.emplace(entry.path, &entry).second) continue;
      classify(entry, purpose, account, before);
    }
  } catch (const SettingError&) {
    remove_created();
    throw;
  }
}

void InputPaths::remove_created() const {
  for (const InputEntry* entry : created_) ::unlink(entry->path.c_str());
}

void InputPaths::classify(const InputEntry& entry, Purpose purpose,
                          const std::optional<Account>& account, const InputPaths* before) {
  const auto complain = [&](const std::string& problem) {
    const std::string text = place_and_path(entry) + ": " + problem;
    if (purpose == Purpose::kRun || entry.place.empty()) throw SettingError(text);
    log::warning("{}{}", text, kWillNotStart);
  };
  if (is_own_descriptor(entry.path)) return files_.push_back(&entry);
  const std::optional<gid_t> group = entry.group.empty() ? std::nullopt : find_group(entry.group);
  if (!entry.group.empty() && !group) {
    complain("there is no group \"" + entry.group + "\"; add it, or name another");
  }

  struct stat status {};
  const bool was_there = before != nullptr && before->entry(entry.path) != nullptr;
  const bool follows = scan_.lists_files && resolve(entry, entry.path).follow;
  int error = ETIMEDOUT;
  if (!scan_.lists_files) {
    error = ::stat(entry.path.c_str(), &status) == 0 ? 0 : errno;
  } else if (!was_there || entry.create) {
    // It may be on a share that hangs, and a reload runs in the loop.
    error = stat_in_time(entry.path, status).value_or(ETIMEDOUT);
  }
  const auto was = [&](std::vector<std::string> ScanSettings::*list) {
    return was_there && (error != 0 || S_ISREG(status.st_mode)) &&
           std::ranges::count(before->scan_.*list, entry.path) > 0;
  };
  if (const auto hidden = error == ENOENT && (entry.create || follows)
                              ? hidden_by_sandbox(entry.path)
                              : std::nullopt) {
    log::warning("{}: no tracer outside can write to it, as {}", place_and_path(entry), *hidden);
  }
  if (error == ENOENT && entry.create && purpose == Purpose::kCheck) {
    const std::string directory = directory_of(entry.path);
    if (::access(directory.c_str(), W_OK | X_OK) != 0) complain(cannot_create(entry, errno));
    absent_.push_back(&entry);
  } else if (error == ENOENT && entry.create) {
    create_fifo(entry, group, account);
    created_.push_back(&entry);
    scan_.fifos.push_back(entry.path);
  } else if (error == ETIMEDOUT &&
             (!was_there || (was(&ScanSettings::directories) && was(&ScanSettings::fifos)))) {
    // The scans will tell which it is.
    scan_.directories.push_back(entry.path);
    scan_.fifos.push_back(entry.path);
  } else if (S_ISDIR(status.st_mode) || was(&ScanSettings::directories)) {
    scan_.directories.push_back(entry.path);
  } else if (S_ISFIFO(status.st_mode) || (error == 0 && entry.create) ||
             was(&ScanSettings::fifos) ||
             (follows && (S_ISREG(status.st_mode) || error == ENOENT))) {
    scan_.fifos.push_back(entry.path);
  } else if (error == 0 || was_there) {
    files_.push_back(&entry);
  } else {
    complain(
        path_error(entry.path, error,
                   "make it with mkfifo or mkdir, or give it create: true in the configuration"));
    absent_.push_back(&entry);
  }
}

const InputEntry* InputPaths::entry(const std::string& path) const {
  const auto found = entries_.find(path);
  return found == entries_.end() ? nullptr : found->second;
}

ResolvedInput InputPaths::resolve(const InputEntry& entry, const std::string& path,
                                  const std::string& zone) const {
  return resolve_input(config_, entry, file_name_of(path), zone);
}

std::string file_name_of(const std::string& path) {
  return path == "-" ? "stdin" : path.substr(path.rfind('/') + 1);
}

FoundFifos::FoundFifos(const Listings& listings, const InputPaths& paths) {
  for (const auto& listing : listings) {
    for (const Listing::Fifo& fifo : listing->fifos) {
      const InputEntry* entry = paths.entry(listing->entry_of(fifo.name));
      if (entry == nullptr) continue;
      names.push_back({fifo.id, listing->path_of(fifo.name)});
      locations.push_back({listing.get(), &fifo, entry});
    }
  }
}

admission::Round new_round(const DaemonSettings& settings, std::size_t descriptor_limit,
                           std::size_t open) {
  const std::size_t budget =
      admission::descriptor_budget(descriptor_limit, reopening_clears_hangup());
  return {{.sent_per_zone = settings.zone_fifos, .descriptors = budget}, {.descriptors = open}};
}

}  // namespace fifomux
