#pragma once

#include <string>
#include <vector>

namespace fifomux {

// These run the full-screen view until the user quits. They throw std::runtime_error.

void run_top(const std::string& socket_path);
/// Of standard input, which is read with these options of fifomux.
void run_top_of_stdin(const std::vector<std::string>& options);

}  // namespace fifomux
