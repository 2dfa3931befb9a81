#pragma once

#include <optional>
#include <string>
#include <vector>

namespace fifomux {

struct Mount {
  std::string device;  // MAJOR:MINOR
  std::string root;    // what is mounted, as a path within its own file system
  std::string point;
  std::string type;
};

/// As this process sees them, the later covering the earlier. None but on Linux.
std::vector<Mount> read_mounts();

/// The name of the file system at `path`, if it is one across which FIFOs do not connect.
std::optional<std::string> remote_file_system(const std::string& path);

}  // namespace fifomux
