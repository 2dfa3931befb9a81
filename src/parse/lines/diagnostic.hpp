#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/hash.hpp"

namespace fifomux {

/// A tracer's own message. With 2>&1 it can land in the middle of a row.
struct Diagnostic {
  enum class Kind : std::uint8_t {
    kNotice,
    kDrops,
    kError,
    kCannotTrace,  // it could not attach a probe, or load its program
  };

  Kind kind = Kind::kNotice;
  std::uint64_t count = 1;  // of records dropped, or of errors
  std::size_t start = 0;    // in the line; the message runs to its end
  /// A line of the script follows, and then one that underlines a part of it.
  bool quotes_script = false;
  /// It is known only by its first word, so it could also be a row.
  bool is_guess = false;
};

std::optional<Diagnostic> find_diagnostic(std::string_view line);
/// Whether the first four bytes are those of `word`, the first of them in either case.
inline bool begins_like(const char* line, const char* word) {
  return (load<std::uint32_t>(line) | load<std::uint32_t>(" \0\0\0")) == load<std::uint32_t>(word);
}
/// A quick test, true of every message that has no colon and does not end in "s".
/// Those of them that end in a number all begin like "failed".
inline bool may_be_bare_message(std::string_view line) {
  return line.size() > 12 &&
         (begins_like(line.data(), "failed") || begins_like(line.data(), "cannot") ||
          begins_like(line.data(), "lost"));
}
/// The same as find_diagnostic(), for a line that is known to be no data.
std::optional<Diagnostic> read_message(std::string_view line);
/// Whether a line could be the quoted line of a script, or its underlining.
bool is_script_quotation(std::string_view line);

}  // namespace fifomux
