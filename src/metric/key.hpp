#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// A row's keys travel as one text, so that a single key can be a view into the read buffer:
//
//     key [LF key]... [LF LF detail]
//
// The detail tells rows apart that have the same name: a whole stack, or columns passed over.

namespace fifomux {

inline constexpr std::string_view kEmptyKey{"\0", 1};
inline constexpr std::string_view kDetailMark = "\n\n";
/// Opens a detail that is a folded stack, which then runs to the next LF.
inline constexpr char kStackMark = ';';
inline constexpr std::string_view kRemainderKey = "_other";

/// Adds one key to those in `keys`.
void append_key(std::string& keys, std::string_view key);

/// Removes and returns the text before the first `separator`.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t end = text.find(separator);
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return taken;
}

inline std::string_view without_detail(std::string_view keys) {
  return keys.substr(0, keys.find(kDetailMark));
}

/// The stack in the detail, root first and joined by semicolons; empty if there is none.
std::string_view folded_stack(std::string_view keys);

}  // namespace fifomux
