#pragma once

#include <string>

namespace fifomux {

/// Runs the full-screen view until the user quits. Throws std::runtime_error.
void run_top(const std::string& socket_path);

}  // namespace fifomux
