#include "metric/name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "base/hash.hpp"

namespace fifomux {

void shorten(std::string& text, std::size_t start, std::size_t limit) {
  constexpr std::size_t kChecksumText = 9;
  if (text.size() - start <= limit) return;
  const std::uint32_t checksum = crc32_of(std::string_view(text).substr(start));
  std::size_t end = start + limit - kChecksumText;
  while (end > start && is_continuation(text[end])) --end;
  text.resize(end);
  text += fmt::format("-{:08x}", checksum);
}

void append_segment(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  if (!text.empty() && std::ranges::all_of(text, is_segment_char)) {
    out += text;
  } else {
    append_legal(out, text, [](Character c) {
      return c.code < 0x80 && is_segment_char(static_cast<char>(c.code));
    });
  }
  shorten(out, start, kMaxSegment);
}

std::string key_label(std::size_t number) {
  return number == 1 ? "key" : "key" + std::to_string(number);
}

bool is_reserved_tag(std::string_view name) {
  const bool is_key_label =
      name.starts_with("key") && std::ranges::all_of(name.substr(3), is_digit);
  const auto reserved = {"source", "host", "fqdn", "tag", "name", "le", "quantile"};
  return is_key_label || name.starts_with('_') || std::ranges::count(reserved, name) > 0;
}

std::string legal_path(std::string_view text) {
  std::string path;
  for (auto dots = std::ranges::count(text, '.'); dots > 0; --dots) {
    append_segment(path, take_until(text, '.'));
    path += '.';
  }
  append_segment(path, text);
  return path;
}

}  // namespace fifomux
