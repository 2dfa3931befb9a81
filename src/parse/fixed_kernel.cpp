#include <algorithm>

#include "parse/digits.hpp"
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

/// One span of each of some lines.
struct FixedColumn {
  /// Calls `read(span, offset, out)` from the line `first` on, for as long as it returns true, with
  /// `out` moving on by `stride`. Returns the line that it stopped at.
  template <typename Out, typename Read>
  [[nodiscard]] std::size_t for_each(std::size_t first, Out* outs, std::size_t stride,
                                     Read read) const {
    return run_hot([=, *this](auto /*cpu*/) {
      Out* out = outs + first * stride;
      const std::size_t end = offset + lines * line_size;
      for (std::size_t at = offset + first * line_size; at != end; at += line_size, out += stride) {
        if (!read(text + at, static_cast<std::uint32_t>(at), *out)) [[unlikely]] {
          return (at - offset) / line_size;
        }
      }
      return lines;
    });
  }

  const char* text;
  std::size_t offset;
  std::size_t line_size;
  std::size_t lines;
};

/// Calls `use` with the reader of a span.
template <typename Use>
std::size_t with_format(FixedWidths::Span span, Use use) {
  switch (span.format) {
    case SpanFormat::kInteger: return use(RightAligned{span.size, true});
    case SpanFormat::kUnsigned: return use(RightAligned{span.size, false});
    case SpanFormat::kLeftUnsigned: return use(LeftAligned{span.size - 1U});
    case SpanFormat::kString: return use(PaddedString{});
    case SpanFormat::kBar: break;
  }
  return use(Bar{});
}

std::size_t find_places(const FixedColumn& column, FixedWidths::Span span, FieldPlace* places,
                        std::size_t stride) {
  // An integer of 32 bits has eight columns, which can be read as one word.
  const bool is_one_word = span.format <= SpanFormat::kUnsigned && span.size == 1 + sizeof(Word);
  const std::size_t unsigned_ones =
      !is_one_word ? 0
                   : column.for_each(0, places, stride,
                                     [](const char* bytes, std::uint32_t at, FieldPlace& out) {
                                       const Word word = word_at(bytes + 1);
                                       const unsigned padding = Digits::padding_of(word) / 8;
                                       out = {at + 1 + padding, 8 - padding};
                                       return bytes[0] == ' ' && Digits::padded(word).valid();
                                     });
  if (unsigned_ones == column.lines) return unsigned_ones;
  return with_format(span, [&](auto format) {
    return column.for_each(unsigned_ones, places, stride,
                           [format](const char* bytes, std::uint32_t at, FieldPlace& out) {
                             FieldPlace place{};
                             const bool fits = format(bytes, place);
                             out = {at + place.start, place.size};
                             return fits;
                           });
  });
}

std::size_t read_integers(const FixedColumn& column, FixedWidths::Span span, std::int64_t* values,
                          std::size_t stride) {
  // DTrace's values are 16 wide and mostly in rising order, so they begin with a run of short ones.
  std::size_t short_ones = 0;
  if (span.size >= 16 && span.size <= FixedWidths::kWidestNumber) {
    short_ones = column.for_each(
        0, values, stride,
        [half = std::size_t{span.size} - 8](const char* bytes, std::uint32_t, std::int64_t& value) {
          const Digits digits = Digits::padded(word_at(bytes + half));
          value = digits.value();
          return word_at(bytes) == each_byte(' ') && bytes[half - 1] == ' ' && digits.valid();
        });
  }
  if (short_ones == column.lines) return short_ones;
  return with_format(span, [&](auto format) {
    return column.for_each(
        short_ones, values, stride,
        [format](const char* bytes, std::uint32_t, std::int64_t& value) {
          FieldPlace place{};
          return format(bytes, place) && read_integer({bytes + place.start, place.size}, value);
        });
  });
}

}  // namespace

std::size_t cut_fixed_widths(std::string_view text, const Layout& layout, FieldTable table,
                             std::int64_t* values) {
  const auto& spans = std::get<FixedWidths>(layout.cut).spans;
  std::size_t line_size = 1;
  for (const FixedWidths::Span span : spans) line_size += span.size;
  const std::size_t most = std::min(table.most_rows, text.size() / line_size);
  std::size_t count = 0;
  for (std::size_t end = line_size; count < most && text[end - 1] == '\n'; end += line_size) {
    table.line_ends[count++] = static_cast<std::uint32_t>(end);
  }

  FixedColumn column{text.data(), 0, line_size, count};
  for (std::size_t index = 0; index < spans.size() && column.lines > 0; ++index) {
    column.lines = layout.roles[index] == Layout::Role::kValue
                       ? read_integers(column, spans[index], values++, layout.value_names.size())
                       : find_places(column, spans[index], table.fields + index, spans.size());
    column.offset += spans[index].size;
  }
  return column.lines;
}

}  // namespace fifomux
