#include "os/access.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "os/fd.hpp"

#if defined(__linux__)
#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#elif defined(__sun) || defined(__NetBSD__)
#include <sys/statvfs.h>
#else
#include <sys/mount.h>
#include <sys/param.h>
#endif

namespace fifomux {
namespace {

struct Mount {
  std::string device;  // MAJOR:MINOR
  std::string root;    // what is mounted, as a path within its own file system
  std::string point;
  std::string type;
};

/// As this process sees them, the later covering the earlier. None but on Linux.
std::vector<Mount> read_mounts() {
  std::vector<Mount> mounts;
  std::ifstream table("/proc/self/mountinfo");
  for (std::string line, word; std::getline(table, line);) {
    Mount& mount = mounts.emplace_back();
    std::istringstream words(line);
    words >> word >> word >> mount.device >> mount.root >> mount.point;
    while (words >> word && word != "-") continue;
    words >> mount.type;
  }
  return mounts;
}

/// By mount point. A sandbox is made before we start, so once is enough.
const std::map<std::string, std::string>& mounted_roots() {
  static const auto roots = [] {
    std::map<std::string, std::string> found;
    for (const Mount& mount : read_mounts()) found[mount.point] = mount.root;
    return found;
  }();
  return roots;
}

std::string own_account() {
  if (::geteuid() == 0) return "root";
  // Only once, since the lookup may be slow. Only root ever becomes another.
  static const std::string name = [] {
    const passwd* entry = ::getpwuid(::geteuid());
    return entry != nullptr ? entry->pw_name : std::to_string(::geteuid());
  }();
  return name;
}

std::string file_system_name(const std::string& path) {
#if defined(__linux__)
  // statfs() cannot name it, since over 9p it gives the server's type. But it can spare us the
  // table.
  struct statfs space {};
  struct stat status {};
  if (::statfs(path.c_str(), &space) != 0 || space.f_type == TMPFS_MAGIC ||
      ::stat(path.c_str(), &status) != 0 || major(status.st_dev) != 0) {
    return {};
  }
  const std::string device = "0:" + std::to_string(minor(status.st_dev));
  for (const Mount& mount : read_mounts()) {
    if (mount.device == device) return mount.type;
  }
  return {};
#elif defined(__sun)
  struct statvfs status {};
  return ::statvfs(path.c_str(), &status) == 0 ? status.f_basetype : "";
#elif defined(__NetBSD__)
  struct statvfs status {};
  return ::statvfs(path.c_str(), &status) == 0 ? status.f_fstypename : "";
#else
  struct statfs status {};
  return ::statfs(path.c_str(), &status) == 0 ? status.f_fstypename : "";
#endif
}

}  // namespace

const std::string& own_group() {
  static const std::string name = [] {
    const group* entry = ::getgrgid(::getegid());
    return entry != nullptr ? entry->gr_name : std::to_string(::getegid());
  }();
  return name;
}

std::optional<std::string> hidden_by_sandbox(const std::string& path) {
  std::error_code ignored;
  std::filesystem::path point = std::filesystem::absolute(path, ignored).lexically_normal();
  while (point.has_relative_path() && !mounted_roots().contains(point)) point = point.parent_path();
  const auto mount = mounted_roots().find(point);
  if (mount == mounted_roots().end()) return std::nullopt;
  if (mount->second.find("/systemd-private-") != std::string::npos) {
    return fmt::format("the service's sandbox has a {} of its own (PrivateTmp=); use another place",
                       mount->first);
  }
  if (!mount->second.ends_with("/systemd/inaccessible/dir")) return std::nullopt;
  return fmt::format("the service's sandbox hides {} (ProtectHome=); use another place",
                     mount->first);
}

std::string path_error(const std::string& path, int error, std::string_view remedy) {
  const std::string text = error_text(error);
  if (const auto hidden =
          error == ENOENT || error == EACCES ? hidden_by_sandbox(path) : std::nullopt) {
    return fmt::format("{}, as {}", text, *hidden);
  }
  if (error == EROFS && hidden_by_sandbox("/tmp")) {
    return text +
           " in the service's sandbox; add its directory to ReadWritePaths= with systemctl edit, "
           "and see that the mount is writable, also for the account";
  }
  if (error == EACCES) {
    return fmt::format("{} for the user {}; give that user access, with chown or chmod", text,
                       own_account());
  }
  return remedy.empty() ? text : fmt::format("{}; {}", text, remedy);
}

std::optional<std::string> remote_file_system(const std::string& path) {
  std::string name = file_system_name(path);
  for (const char* remote : {"nfs", "smb", "cifs", "9p", "p9fs", "ceph", "fuse", "virtiofs"}) {
    if (name.starts_with(remote)) return name;
  }
  return std::nullopt;
}

}  // namespace fifomux
