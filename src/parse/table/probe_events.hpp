#pragma once

#include <string_view>

#include "parse/frame/framer.hpp"

// Unless it is quiet, DTrace prints a probe line for each firing. If what follows the probe's name
// is under no header and is no row, the line counts as one event of that probe.

namespace fifomux::table {

/// `rest` is what follows the probe's name in `line`.
bool is_probe_event(std::string_view line, std::string_view rest, const ParseSettings& settings);
void write_probe_event(const Line& line, Framer& out);

}  // namespace fifomux::table
