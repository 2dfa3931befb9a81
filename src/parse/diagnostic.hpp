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
};

std::optional<Diagnostic> find_diagnostic(std::string_view line);

}  // namespace fifomux
