#pragma once

#include <span>
#include <string_view>

#include "parse/settings.hpp"

// Lines that tracers print for people. Missing one only costs a warning, unless lines are being
// counted; taking a row for one loses it in silence. So these tests are strict.

namespace fifomux {

/// "Attaching 2 probes...", "Tracing... Hit Ctrl-C to end." and the like.
bool is_banner(std::string_view line);

/// The names of a table's columns, or the rule drawn under them.
bool is_column_header(std::string_view line, std::span<const Column> columns);

}  // namespace fifomux
