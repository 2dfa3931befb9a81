#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "metric/text.hpp"

namespace fifomux {

/// A file name holds 255 bytes, and carbon adds ".wsp".
inline constexpr std::size_t kMaxSegment = 251;

constexpr bool is_segment_char(char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }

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

/// Cuts what follows `start` in `text` to `limit` bytes, between characters. A cut text ends in a
/// checksum of the whole, so that long names with a common beginning stay apart.
void shorten(std::string& text, std::size_t start, std::size_t limit);

/// Appends `text` as one segment of a metric path.
void append_segment(std::string& out, std::string_view text);

/// The Prometheus label for a part of a key that is not a tag: key, key2 and so on. `number` is
/// from 1.
std::string key_label(std::size_t number);

/// Whether the name means something else to one of the receivers.
bool is_reserved_tag(std::string_view name);

/// The name of a tag, with `_` added for as long as `is_taken(name)`.
template <typename IsTaken>
std::string free_tag_name(std::string name, IsTaken is_taken) {
  while (is_taken(name)) name += '_';
  return name;
}

/// Makes each dot-separated part of `text` a segment.
std::string legal_path(std::string_view text);

/// With a byte in place of each %XX.
std::string percent_decoded(std::string_view text);

}  // namespace fifomux
