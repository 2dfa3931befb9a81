#include <algorithm>

#include "parse/byte_masks.hpp"
#include "parse/kernels.hpp"
#include "parse/text.hpp"

// Goes through the lines once for each field, so that every loop has one simple thing to check.

namespace fifomux {
namespace {

using SpanFormat = FixedWidths::Format;

/// Each of these is given the start of a span. It finds the field's place from there, and returns
/// whether the span is as its format would print it.

struct RightAligned {
  bool operator()(const char* span, FieldPlace& place) const {
    const Word padding = bytes_equal<16>(span + 1, ' ');
    const unsigned start = first_bit(~padding | Word{1} << (width - 1));
    place = {start + 1, width - start};
    const Word others = (~bytes_between<16>(span + 1, '0', '9') & lowest_bits(width)) >> start;
    if (others == 0) [[likely]] {
      return span[0] == ' ';
    }
    return is_signed && others == 1 && place.size > 1 && span[place.start] == '-' && span[0] == ' ';
  }

  unsigned width;
  bool is_signed;
};

struct LeftAligned {
  bool operator()(const char* span, FieldPlace& place) const {
    const Word digits = bytes_between<16>(span + 1, '0', '9') & lowest_bits(width);
    place = {1, first_bit(~digits)};
    const Word filled = lowest_bits(place.size) | bytes_equal<16>(span + 1, ' ');
    return span[0] == ' ' && place.size > 0 && (~filled & lowest_bits(width)) == 0;
  }

  unsigned width;
};

/// Up to 48 bytes, with no control byte, and no two spaces together: those would make it two keys.
struct PaddedString {
  bool operator()(const char* span, FieldPlace& place) const {
    constexpr auto kTwoSpaces = static_cast<std::uint16_t>(each_byte(' '));
    const char* text = span + 2;
    const Word spaces = bytes_equal<48>(text, ' ') | ~lowest_bits(48);
    place = {2, first_bit(spaces & spaces >> 1)};
    // Words that begin like a number could also be read as several integer fields.
    const bool has_space = first_bit(spaces) < place.size;
    if (has_space && (text[0] == ' ' || text[0] == '-' || is_digit(text[0]))) return false;
    return load<std::uint16_t>(span) == kTwoSpaces &&
           load<std::uint16_t>(text + 48) == kTwoSpaces && place.size > 0 &&
           ~spaces >> place.size == 0 && bytes_between<48>(text, 0, ' ' - 1) == 0;
  }
};

struct Bar {
  bool operator()(const char* span, FieldPlace& place) const {
    constexpr std::size_t kWidth = FixedWidths::kBarSize - 2;
    place = {2, kWidth};
    const Word drawn = bytes_equal<48>(span + 2, ' ') | bytes_equal<48>(span + 2, '@');
    return span[0] == ' ' && span[1] == '|' && (~drawn & lowest_bits(kWidth)) == 0;
  }
};

/// One field of each of `count` lines.
struct FixedColumn {
  template <typename Read>
  [[nodiscard]] std::size_t cut(Read read, std::size_t count) const {
    FieldPlace* out = first;
    std::uint32_t at = offset;
    for (std::size_t row = 0; row < count; ++row, at += line_size, out += fields_in_row) {
      FieldPlace place{};
      if (!read(text + at, place)) return row;
      *out = {at + place.start, place.size};
    }
    return count;
  }

  const char* text;
  std::uint32_t offset;
  std::uint32_t line_size;
  FieldPlace* first;
  std::size_t fields_in_row;
};

}  // namespace

std::size_t cut_fixed_widths(std::string_view text, const FixedWidths& widths, FieldTable table) {
  std::uint32_t line_size = 1;
  for (const FixedWidths::Span span : widths.spans) line_size += span.size;
  const std::size_t most = std::min(table.most_rows, text.size() / line_size);
  std::size_t count = 0;
  for (std::uint32_t end = line_size; count < most && text[end - 1] == '\n'; end += line_size) {
    table.line_ends[count++] = end;
  }

  FixedColumn column{text.data(), 0, line_size, table.fields, widths.spans.size()};
  for (const auto [format, size] : widths.spans) {
    const unsigned width = size - 1U;
    switch (format) {
      case SpanFormat::kInteger:
      case SpanFormat::kUnsigned:
        count = column.cut(RightAligned{width, format == SpanFormat::kInteger}, count);
        break;
      case SpanFormat::kLeftUnsigned: count = column.cut(LeftAligned{width}, count); break;
      case SpanFormat::kString: count = column.cut(PaddedString{}, count); break;
      case SpanFormat::kBar: count = column.cut(Bar{}, count); break;
    }
    column.offset += size;
    ++column.first;
  }
  return count;
}

}  // namespace fifomux
