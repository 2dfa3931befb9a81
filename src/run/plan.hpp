#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "run/settings.hpp"
#include "run/tracer_command.hpp"
#include "run/workspace.hpp"

namespace fifomux::run {

/// What is really run for a command.
struct Plan {
  enum class Kind : std::uint8_t {
    kAsItIs,
    kAddedTo,  // a script, which prints cues
    kWrapper,  // which may run such a script
  };

  Words command;
  Kind kind = Kind::kAsItIs;
  std::shared_ptr<Workspace> workspace;  // unless it is run as it is
  Duration interrupt_every{};            // zero for never
  bool prints_by_itself = false;         // so even as it is, it need not be interrupted
  std::vector<std::string> notes;

  /// As a shell would take it, and then the files that were made for it.
  [[nodiscard]] std::string text() const;
};

/// What every command gets, as NAME=VALUE.
const Words& environment();

/// Reads the command's script. `output` is the pipe that it will write to. Throws SettingError.
Plan make_plan(const Settings& settings, FileId output);
/// The same for a tracer's command, in the workspace of a wrapper that runs it.
Plan make_plan(const Settings& settings, std::shared_ptr<Workspace> workspace);
/// The command with nothing added.
Plan plan_as_it_is(const Settings& settings, bool prints_by_itself);

/// Says what it means for a script's numbers that it runs as it is.
std::string as_it_is_note(const Settings& settings, std::string_view why);

}  // namespace fifomux::run
