#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fifomux {

/// A file name holds 255 bytes, and carbon adds ".wsp".
inline constexpr std::size_t kMaxSegment = 251;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_upper(c) || is_lower(c); }
constexpr bool is_segment_char(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '-';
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
    const Character character = first_character(text);
    out += keep(character) ? text.substr(0, character.size) : "_";
    text.remove_prefix(character.size);
  }
}

/// Cuts what follows `start` in `text` to `limit` bytes, between characters. A cut text ends in a
/// checksum of the whole, so that long names with a common beginning stay apart.
void shorten(std::string& text, std::size_t start, std::size_t limit);

/// Appends `text` as one segment of a metric path.
void append_segment(std::string& out, std::string_view text);

/// Makes each dot-separated part of `text` a segment.
std::string legal_path(std::string_view text);

/// Appends `text` as a JSON string, with its quotes.
void append_json(std::string& out, std::string_view text);

}  // namespace fifomux
