#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace fifomux::run {

struct DestinationSettings {
  std::string path;  // or "-"
  std::optional<mode_t> mode;
  std::optional<gid_t> group;
  bool is_file = false;
  Bytes rotate_at = 64 * kMiB;
  std::size_t keep = 4;  // rotated files
};

struct Settings {
  enum class Action : unsigned char { kRun, kDryRun, kHelp, kVersion };

  Action action = Action::kRun;
  DestinationSettings destination;
  std::vector<std::string> command;
  Duration every{};  // zero if the command prints by itself
  bool clears = false;
  bool sums = false;
  bool as_is = false;
  bool once = false;
  bool merges_errors = false;
  Bytes buffer = 16 * kMiB;
  Duration drain = std::chrono::seconds(5);
  Duration stop_timeout = std::chrono::minutes(1);
  std::string own_name;  // by which we were started
};

/// Throws SettingError.
Settings read_settings(int argc, char** argv);
std::string_view help();

}  // namespace fifomux::run
