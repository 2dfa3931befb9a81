#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "parse/cells/digits.hpp"
#include "parse/scan/kernels.hpp"

// Goes through the lines once for each field, so that every loop has one simple thing to check.

namespace fifomux {
namespace {

using SpanFormat = FixedWidths::Format;

// Each of these four is given the start of a span. It finds the field's place from there, and
// returns whether the span is as its format would print it.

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
  /// Calls `read(cpu, span, offset, out)` for each line, for as long as it returns true, with `out`
  /// moving on by `stride`. Returns the number of lines that were read.
  template <typename Out, typename Read>
  [[nodiscard]] std::size_t for_each(Out* first, std::size_t stride, Read read) const {
    return run_hot([=, *this](auto cpu) {
      Out* out = first;
      const std::size_t end = offset + lines * line_size;
      for (std::size_t at = offset; at != end; at += line_size, out += stride) {
        if (!read(cpu, text + at, static_cast<std::uint32_t>(at), *out)) [[unlikely]] {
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

/// Nearly all integers have no sign and at most eight digits. Where that holds of those in the last
/// 32 bytes of a line, they are all checked at once, and can then be read as one word each.
class LineEnd {
 public:
  LineEnd(std::span<const FixedWidths::Span> spans, std::size_t line_size)
      : start_(line_size - std::min<std::size_t>(line_size, 32)), newline_(line_size - 1 - start_) {
    for (std::size_t offset = 0; const FixedWidths::Span span : spans) {
      if (covers(span, offset)) {
        blanks_ |= lowest_bits(span.size - 8U) << (offset - start_);
        first_digits_ |= Word{1} << (offset - start_ + span.size - 8U);
      }
      offset += span.size;
    }
  }

  [[nodiscard]] bool covers(FixedWidths::Span span, std::size_t offset) const {
    return (span.format == SpanFormat::kInteger || span.format == SpanFormat::kUnsigned) &&
           span.size > 8 && offset >= start_;
  }
  [[nodiscard]] std::size_t start() const { return start_; }

  /// `bytes` points at those 32 bytes. As in RightAligned, adding the first bit of each run of
  /// digits carries to its end, which must be the end of its field.
  template <typename Cpu>
  bool operator()(Cpu cpu, const char* bytes, std::uint32_t offset, std::uint32_t& line_end) const {
    const Word spaces = thirty_two_equal(cpu, bytes, ' ');
    const Word padding = spaces & first_digits_ * 0x7F;
    const Word digits = thirty_two_between(cpu, bytes, '0', '9') & first_digits_ * 0xFF;
    line_end = static_cast<std::uint32_t>(offset + newline_ + 1);
    return digits + ((padding + first_digits_) & ~padding) == first_digits_ << 8 &&
           (~spaces & blanks_) == 0 && bytes[newline_] == '\n';
  }

 private:
  std::size_t start_;
  std::size_t newline_;
  Word blanks_ = 0;
  Word first_digits_ = 0;  // the first of the eight columns of each integer
};

/// `is_checked` says that LineEnd has passed the span.
std::size_t find_places(const FixedColumn& column, FixedWidths::Span span, bool is_checked,
                        FieldPlace* places, std::size_t stride) {
  if (is_checked) {
    return column.for_each(
        places, stride,
        [word = span.size - 8U](auto, const char* bytes, std::uint32_t at, FieldPlace& out) {
          const unsigned padding = first_bit(word_at(bytes + word) ^ each_byte(' ')) / 8;
          out = {at + word + padding, 8 - padding};
          return true;
        });
  }
  return with_format(span, [&](auto format) {
    return column.for_each(places, stride,
                           [format](auto, const char* bytes, std::uint32_t at, FieldPlace& out) {
                             FieldPlace place{};
                             const bool fits = format(bytes, place);
                             out = {at + place.start, place.size};
                             return fits;
                           });
  });
}

std::size_t read_integers(const FixedColumn& column, FixedWidths::Span span, bool is_checked,
                          std::int64_t* values, std::size_t stride) {
  if (is_checked) {
    return run_hot([=, words = column.text + column.offset + span.size - 8](auto cpu) {
      std::size_t line = 0;
      for (; stride == 1 && line + 4 <= column.lines; line += 4) {
        four_after_spaces(cpu, words + line * column.line_size, column.line_size, values + line);
      }
      for (; line < column.lines; ++line) {
        values[line * stride] =
            Digits::after_spaces(word_at(words + line * column.line_size)).value();
      }
      return line;
    });
  }
  return with_format(span, [&](auto format) {
    return column.for_each(
        values, stride, [format](auto, const char* bytes, std::uint32_t, std::int64_t& value) {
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
  if (most == 0 || text[line_size - 1] != '\n') return 0;

  const LineEnd line_end({spans.data(), spans.size()}, line_size);
  const std::size_t passed = FixedColumn{text.data(), line_end.start(), line_size, most}.for_each(
      table.line_ends, 1, line_end);
  // A batch for each few lines would cost more than checking each field by itself.
  constexpr std::size_t kWorthABatch = 32;
  std::size_t lines = passed;
  while (passed < kWorthABatch && lines < most && text[(lines + 1) * line_size - 1] == '\n') {
    table.line_ends[lines] = static_cast<std::uint32_t>((lines + 1) * line_size);
    ++lines;
  }

  FixedColumn column{text.data(), 0, line_size, lines};
  for (std::size_t index = 0; index < spans.size() && column.lines > 0; ++index) {
    const FixedWidths::Span span = spans[index];
    const bool is_checked = lines == passed && line_end.covers(span, column.offset);
    column.lines = layout.roles[index] == Layout::Role::kValue
                       ? read_integers(column, span, is_checked, values++, layout.width())
                       : find_places(column, span, is_checked, table.fields + index, spans.size());
    column.offset += span.size;
  }
  return column.lines;
}

}  // namespace fifomux
