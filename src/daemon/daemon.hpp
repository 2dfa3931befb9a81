#pragma once

#include <string>
#include <vector>

#include "config/command_line.hpp"

namespace fifomux {

/// The `main` of fifomux and of dtrace2wf, which differ in their defaults. `accepts` may turn the
/// arguments down, by returning false once it has said why. Returns the exit status.
int run_program(const Program& program, const std::vector<std::string>& arguments,
                bool (*accepts)(const CommandLine&) = nullptr);

}  // namespace fifomux
