#pragma once

#include <span>
#include <string_view>

#include "metric/hash.hpp"
#include "parse/settings.hpp"

// Lines that tracers print for people. Missing one only costs a warning, unless lines are being
// counted; taking a row for one loses it in silence. So these tests are strict.

namespace fifomux {

/// "Attaching 2 probes...", "Tracing... Hit Ctrl-C to end." and the like.
bool is_banner(std::string_view line);

/// True of every banner that does not mention Ctrl-C. Four bytes can be read at `line`.
inline bool begins_like_banner(const char* line) {
  const auto is = [start = load<std::uint32_t>(line)](const char* word) {
    return start == load<std::uint32_t>(word);
  };
  return is("Attaching") || is("Detaching") || is("Tracing") || is("Sampling");
}

/// The names of a table's columns, or the rule drawn under them.
bool is_column_header(std::string_view line, std::span<const Column> columns);

}  // namespace fifomux
