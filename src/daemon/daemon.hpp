#pragma once

#include <string>
#include <vector>

#include "config/command_line.hpp"

namespace fifomux {

enum ExitStatus : int { kSuccess = 0, kFailure = 1, kUsage = 2 };

/// All of fifomux and dtrace2wf but their defaults. `vet` may turn the arguments down, by
/// returning false once it has said why.
ExitStatus run_program(const Program& program, const std::vector<std::string>& arguments,
                       bool (*vet)(const CommandLine&) = nullptr);

}  // namespace fifomux
