#include "os/mounts.hpp"

#include <sys/stat.h>

#include <fstream>
#include <sstream>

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

std::optional<std::string> remote_file_system(const std::string& path) {
  std::string name = file_system_name(path);
  for (const char* remote : {"nfs", "smb", "cifs", "9p", "p9fs", "ceph", "fuse", "virtiofs"}) {
    if (name.starts_with(remote)) return name;
  }
  return std::nullopt;
}

}  // namespace fifomux
