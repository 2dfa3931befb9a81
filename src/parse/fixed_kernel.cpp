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
  [[gnu::always_inline]] bool operator()(const char* span, FieldPlace& place) const {
    const Word padding = bytes_equal<16>(span + 1, ' ') & all >> 1;
    const Word first = (padding + 1) & ~padding;
    place.start = first_bit(first) + 1;
    place.size = size - place.start;
    // Adding the first bit of a run carries through it, and so shows where it ends.
    const Word digits = bytes_between<16>(span + 1, '0', '9') & all;
    if (digits + first == all + 1) [[likely]] {
      return span[0] == ' ';
    }
    return is_signed && digits != 0 && digits + 2 * first == all + 1 && span[place.start] == '-' &&
           span[0] == ' ';
  }

  unsigned size;
  bool is_signed;
  Word all = lowest_bits(size - 1);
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
    const Word gaps = spaces & spaces >> 1;
    place = {2, first_bit(gaps)};
    const Word in_key = (gaps - 1) & ~gaps;
    // Words that begin like a number could also be read as several integer fields.
    if ((spaces & in_key) != 0 && (text[0] == ' ' || text[0] == '-' || is_digit(text[0]))) {
      return false;
    }
    return load<std::uint16_t>(span) == kTwoSpaces &&
           load<std::uint16_t>(text + 48) == kTwoSpaces && in_key != 0 &&
           (spaces | in_key) == ~Word{0} && !has_control_byte<48>(text);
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
    // Copies, which no store through `out` can be suspected of changing.
    const auto [bytes, start, stride, places, fields] = *this;
    FieldPlace* out = places;
    std::size_t at = start;
    for (std::size_t left = count; left > 0; --left, at += stride, out += fields) {
      FieldPlace place{};
      if (!read(bytes + at, place)) return count - left;
      *out = {static_cast<std::uint32_t>(at + place.start), place.size};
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
        count = column.cut(RightAligned{size, format == SpanFormat::kInteger}, count);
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
