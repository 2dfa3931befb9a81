#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace fifomux {

/// A tracer's own message. With 2>&1 it can land in the middle of a row.
struct Diagnostic {
  enum class Kind : std::uint8_t { kNotice, kDrops, kError };

  Kind kind = Kind::kNotice;
  std::uint64_t count = 1;  // of records dropped, or of errors
  std::size_t start = 0;    // in the line; the message runs to its end
  /// A line of the script follows, and then one that underlines a part of it.
  bool quotes_script = false;
  /// It is known only by its first word, so it could also be a row.
  bool is_guess = false;
};

std::optional<Diagnostic> find_diagnostic(std::string_view line);
/// Whether a line could be the quoted line of a script, or its underlining.
bool is_script_quotation(std::string_view line);

}  // namespace fifomux
