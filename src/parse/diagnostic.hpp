#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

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
/// A quick test, true of every message that has no colon.
inline bool may_be_bare_diagnostic(std::string_view line) {
  constexpr std::size_t kCpuNumber = 6;  // "#1023!"
  return line.ends_with('s') || line.starts_with("failed ") || line.starts_with("cannot ") ||
         line.substr(line.size() - std::min(line.size(), kCpuNumber)).find('#') != line.npos;
}
/// The same as find_diagnostic(), for a line that is known to be no data.
std::optional<Diagnostic> read_message(std::string_view line);
/// Whether a line could be the quoted line of a script, or its underlining.
bool is_script_quotation(std::string_view line);

}  // namespace fifomux
