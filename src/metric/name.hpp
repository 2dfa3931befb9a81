#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace fifomux {

/// A file name holds 255 bytes, and carbon adds ".wsp".
inline constexpr std::size_t kMaxSegment = 251;

constexpr bool is_segment_char(char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }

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

}  // namespace fifomux
