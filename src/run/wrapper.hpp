#pragma once

#include <optional>
#include <string>

#include "os/file.hpp"
#include "run/settings.hpp"
#include "run/tracer_command.hpp"
#include "run/workspace.hpp"

// A shell script builds its tracer's program as it runs. So it is given a stand-in for the tracer,
// which starts a second fifomux-run, and that reads the program and then becomes the tracer.

namespace fifomux::run {

struct Wrapper {
  /// Nothing, unless the command is a shell whose script mentions a tracer.
  static std::optional<Wrapper> of(const Words& words);

  /// The command that runs it with stand-ins. `output` is the pipe that we read.
  [[nodiscard]] Words command_with_stand_ins(const Settings& settings, FileId output,
                                             Workspace& workspace) const;

  Command shell;
  std::size_t script_word;  // its path, or after -c its text
  std::string text;
  bool is_file;
};

/// What a stand-in tells the fifomux-run that it starts.
struct StandIn {
  /// Also takes it out of the environment, and the stand-ins out of PATH.
  static std::optional<StandIn> take_from_environment();

  std::string token;
  std::string directory;
  /// Whether the tracer writes straight to us. A filter of the wrapper's would not know our cues.
  bool has_our_output = false;
};

}  // namespace fifomux::run
