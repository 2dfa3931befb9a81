#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "metric/blocks.hpp"

// The fixed widths in which DTrace prints when a script gives no format.

namespace fifomux {

enum class Layout : std::uint8_t {
  kOther,
  kPlain,
  /// Plain, but a 64-bit integer just before the value could be a key or another value.
  kPlainAmbiguous,
};

/// Splits keys and then a value, in default widths, into `fields`.
Layout split_plain_row(std::string_view line, std::vector<std::string_view>& fields);

/// Splits keys with no value, as stand above a histogram or a stack.
bool split_plain_keys(std::string_view line, std::vector<std::string_view>& fields);

/// Whether the line is one string key, with its padding and no value.
bool is_plain_string_key(std::string_view line);

/// Whether the line is a value with no key.
bool is_plain_value(std::string_view line);

/// What follows the CPU, ID and probe name that DTrace prints for each firing unless it is quiet.
std::optional<std::string_view> after_probe_name(std::string_view line);
/// The same as -F prints it.
bool is_flow_line(std::string_view line);
/// Whether what follows a probe name is in trace()'s layout for a string.
bool is_traced_string(std::string_view text);

}  // namespace fifomux
