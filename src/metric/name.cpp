#include "metric/name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>

#include "metric/hash.hpp"

namespace fifomux {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

bool Character::is_printable() const {
  return code >= 0x20 && (code < 0x7F || code > 0x9F) && code != 0x2028 && code != 0x2029 &&
         code != kInvalid;
}

Character first_character(std::string_view text) {
  constexpr Character kBadByte{Character::kInvalid, 1};
  constexpr std::array<char32_t, 5> kLeastOfSize{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return kBadByte;
  char32_t code = lead & (0x7FU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if (!is_continuation(byte)) return kBadByte;
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeastOfSize[size] || code > 0x10FFFF || surrogate) return kBadByte;
  return {code, size};
}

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

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    unsigned char byte = 0;
    const bool is_escape =
        text.size() > 2 && text[0] == '%' &&
        std::from_chars(&text[1], text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += is_escape ? static_cast<char>(byte) : text[0];
    if (is_escape) text.remove_prefix(2);
  }
  return decoded;
}

}  // namespace fifomux
