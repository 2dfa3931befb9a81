#include "os/access.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "os/fd.hpp"
#include "os/mounts.hpp"

namespace fifomux {
namespace {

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

}  // namespace fifomux
