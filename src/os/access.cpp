#include "os/access.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "os/fd.hpp"

namespace fifomux {
namespace {

/// What is mounted on each mount point, as a path within its own file system. Empty but on Linux.
const std::map<std::string, std::string>& mounted_roots() {
  static const auto roots = [] {
    std::map<std::string, std::string> found;
    std::ifstream table("/proc/self/mountinfo");
    for (std::string line, skipped, root, point; std::getline(table, line);) {
      std::istringstream(line) >> skipped >> skipped >> skipped >> root >> point;
      found[point] = root;
    }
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
           "and let the account write there";
  }
  if (error == EACCES) {
    return fmt::format("{} for the user {}; give that user access, with chown or chmod", text,
                       own_account());
  }
  return remedy.empty() ? text : fmt::format("{}; {}", text, remedy);
}

}  // namespace fifomux
