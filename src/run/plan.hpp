#pragma once

#include <string>
#include <vector>

#include "run/cues.hpp"
#include "run/settings.hpp"

namespace fifomux::run {

/// What is really run for a command.
struct Plan {
  std::vector<std::string> environment;  // NAME=VALUE
  std::vector<std::string> command;
  Cues cues;                   // with no aggregations unless a clause was added
  Duration interrupt_every{};  // zero for never
  std::vector<std::string> notes;

  /// As a shell would take it.
  [[nodiscard]] std::string text() const;
};

/// Reads the command's script, if --every needs that. Throws SettingError.
Plan make_plan(const Settings& settings, const std::string& token);

}  // namespace fifomux::run
