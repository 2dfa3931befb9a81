#pragma once

#include <cstdint>
#include <string_view>

#include "base/hash.hpp"

// Lines that tracers print for people: banners, totals and rules. Missing one only costs a warning,
// unless lines are being counted; taking a row for one loses it in silence. So the tests are
// strict.

namespace fifomux {

/// "Attaching 2 probes...", "Tracing... Hit Ctrl-C to end." and the like.
bool is_banner(std::string_view line);
/// As in "Tracing off-CPU time (us)" and "Sampling at 49 Hertz". Empty if it tells none.
std::string_view unit_in_banner(std::string_view line);

/// Whether a banner has the gaps or the numbers of a row, whose process can have any name and
/// arguments.
bool banner_may_be_row(std::string_view line);

/// A quick test, true of every banner that does not mention Ctrl-C. Four bytes can be read at
/// `line`.
inline bool begins_like_banner(const char* line) {
  const auto is = [start = load<std::uint32_t>(line)](const char* word) {
    return start == load<std::uint32_t>(word);
  };
  return is("Attaching") || is("Detaching") || is("Tracing") || is("Sampling") || is("Linux") ||
         is("SunOS");
}

/// "Total", "Average:" and the like, which repeat the rows above them.
bool is_footer(std::string_view line);
/// A quick test, true of every footer that begins with a letter, once its blanks are trimmed.
inline bool begins_like_footer(std::string_view text) {
  if (text.size() < 3) return false;
  // The test for 'A' spares each row a call of memcmp(), which GCC does not always inline.
  return (text[0] | 0x20) == 't'
             ? (text[1] | 0x20) == 'o' && (text[2] | 0x20) == 't'
             : text[0] == '"' || (text[0] == 'A' && text.starts_with("Average"));
}

/// "Total", "Grand total" and the like, as a whole cell.
bool is_total_label(std::string_view cell);
/// A quick test, true of every such cell.
inline bool ends_like_total(std::string_view cell) {
  if (cell.size() < 5) return false;
  const std::uint32_t end = load<std::uint32_t>(cell.data() + cell.size() - 4) | 0x20202020U;
  return end == load<std::uint32_t>("tal}") || end == load<std::uint32_t>("all)") ||
         end == load<std::uint32_t>("otal") || end == load<std::uint32_t>("tals");
}

/// "loadavg: 0.50 0.40 0.30 2/180 4242", which follows the time above a top-style table.
inline bool is_load_line(std::string_view text) { return text.starts_with("loadavg: "); }

/// Dashes or equals signs.
bool is_rule(std::string_view line);

}  // namespace fifomux
