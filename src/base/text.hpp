#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fifomux {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_upper(c) || is_lower(c); }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }
/// Of a name in C, D or bpftrace.
constexpr bool is_identifier_char(char c) { return is_alphanumeric(c) || c == '_'; }

/// Removes and returns the text before the first `separator`.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t end = text.find(separator);
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return taken;
}

constexpr bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

/// The first character of a text. A byte that is not valid UTF-8 counts as one, of code kInvalid.
struct Character {
  static constexpr char32_t kInvalid = 0xFFFFFFFF;

  char32_t code;
  std::size_t size;

  /// Neither invalid, nor a control, nor a line separator.
  [[nodiscard]] bool is_printable() const;
};
Character first_character(std::string_view text);

/// Appends `text`, with `_` for each character that `keep` refuses, and for an empty text.
template <typename Keep>
void append_legal(std::string& out, std::string_view text, Keep keep) {
  if (text.empty()) out += '_';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const Character character = byte < 0x80 ? Character{byte, 1} : first_character(text);
    if (!keep(character)) {
      out += '_';
    } else if (character.size == 1) {
      out += text.front();
    } else {
      out += text.substr(0, character.size);
    }
    text.remove_prefix(character.size);
  }
}

/// With a byte in place of each %XX.
std::string percent_decoded(std::string_view text);

}  // namespace fifomux
