#include <algorithm>

#include "parse/byte_masks.hpp"
#include "parse/classify.hpp"
#include "parse/diagnostic.hpp"
#include "parse/heading.hpp"
#include "parse/kernels.hpp"
#include "parse/tracers/tracer.hpp"

// Turns each line into a few masks with a bit for each byte, and finds its fields in those, with no
// branch on their lengths. A line of more than 127 bytes fits no mask, and is classified.

namespace fifomux {
namespace {

using Delimiter = Delimiters::Kind;

template <typename Mask>
struct LineMasks {
  Mask newlines = 0;
  Mask spaces = 0;
  Mask tabs = 0;
  Mask separators = 0;
  Mask signs = 0;  // : ; < = > ? @ and |, of which times, messages and headers nearly all have one

  template <Delimiter Cut>
  [[gnu::always_inline]] void add_32_bytes(const char* line, unsigned at, char separator) {
    const char* bytes = line + at;
    newlines |= Mask{bytes_equal<32>(bytes, '\n')} << at;
    spaces |= Mask{bytes_equal<32>(bytes, ' ')} << at;
    tabs |= Mask{bytes_equal<32>(bytes, '\t')} << at;
    if (Cut == Delimiter::kSeparator || Cut == Delimiter::kBrackets) {
      separators |= Mask{bytes_equal<32>(bytes, separator)} << at;
    }
    if (Cut == Delimiter::kUnsigned) {
      signs |= Mask{bytes_between<32>(bytes, '0', '9')} << at;
    } else if (Cut == Delimiter::kBrackets) {
      signs |= Mask{bytes_equal<32>(bytes, ':')} << at;
    } else {
      signs |= Mask{bytes_between<32>(bytes, ':', '@') | bytes_equal<32>(bytes, '|')} << at;
    }
  }
};

/// The full test of a line that has been cut, for the few that a glance cannot clear.
[[gnu::noinline]] bool is_surely_row(std::string_view line, const char* text,
                                     std::span<const FieldPlace> places, const Layout& layout,
                                     const ParseSettings& settings) {
  if (line.ends_with('\r') || line.starts_with(kByteOrderMark) || line.starts_with('{') ||
      find_diagnostic(line) || find_tracer(line, settings) != nullptr ||
      outranks_formatted_row(line, settings)) {
    return false;
  }
  if (!layout.guessed) return true;
  Fields fields;
  for (const FieldPlace place : places) fields.emplace_back(text + place.start, place.size);
  return !doubt_about_guess(line, fields, settings);
}

template <Delimiter Cut>
class DelimiterKernel {
 public:
  DelimiterKernel(std::string_view text, const Layout& layout, const ParseSettings& settings)
      : text_(text),
        layout_(layout),
        delimiters_(std::get<Delimiters>(layout.cut)),
        settings_(settings),
        count_(layout.roles.size()),
        // A last field that is a number rules out headers, frames and much else.
        ends_in_number_(layout.roles.back() == Layout::Role::kValue &&
                        (is_blank(delimiters_.separator) || delimiters_.separator == ',')) {
    delimiters_.opening.copy(reinterpret_cast<char*>(&short_opening_), ShortText::kCapacity);
  }

  [[nodiscard]] std::size_t cut(FieldTable table) const {
    const char separator = delimiters_.separator;
    std::size_t row = 0;
    for (std::uint32_t at = 0; row < table.most_rows && at < text_.size(); ++row) {
      const char* line = text_.data() + at;
      FieldPlace* fields = table.fields + row * count_;
      LineMasks<Word> masks;
      masks.template add_32_bytes<Cut>(line, 0, separator);
      if (masks.newlines == 0) masks.template add_32_bytes<Cut>(line, 32, separator);
      const unsigned taken =
          masks.newlines != 0 ? cut_line(masks, at, fields) : cut_long_line(masks, at, fields);
      if (taken == 0) break;
      table.line_ends[row] = at += taken;
    }
    return row;
  }

 private:
  /// The masks of one line, with no bits from beyond it.
  template <typename Mask>
  struct Cutting {
    const char* text;
    std::uint32_t offset;
    unsigned size;
    Mask spaces;
    Mask blanks;
    Mask words;  // all that is not blank
    Mask separators;
    Mask signs;
    FieldPlace* fields;
  };

  [[gnu::noinline]] unsigned cut_long_line(const LineMasks<Word>& start, std::uint32_t at,
                                           FieldPlace* fields) const {
    LineMasks<Uint128> masks{0, start.spaces, start.tabs, start.separators, start.signs};
    for (unsigned next = 64; next < 128 && masks.newlines == 0; next += 32) {
      masks.template add_32_bytes<Cut>(text_.data() + at, next, delimiters_.separator);
    }
    return masks.newlines != 0 ? cut_line(masks, at, fields) : 0;
  }

  /// Returns the size of the line with its newline, or 0 if it does not fit.
  template <typename Mask>
  [[gnu::always_inline]] unsigned cut_line(const LineMasks<Mask>& masks, std::uint32_t at,
                                           FieldPlace* fields) const {
    const Mask all = ~masks.newlines & (masks.newlines - 1);
    const Mask blanks = (masks.spaces | masks.tabs) & all;
    const Cutting<Mask> line{text_.data() + at,
                             at,
                             first_bit(masks.newlines),
                             masks.spaces & all,
                             blanks,
                             all & ~blanks,
                             masks.separators & all,
                             masks.signs & all,
                             fields};
    if (line.words == 0) return 0;
    bool fits = false;
    if constexpr (Cut == Delimiter::kGaps) fits = cut_at_gaps(line);
    if constexpr (Cut == Delimiter::kBlanks) fits = cut_at_blanks(line);
    if constexpr (Cut == Delimiter::kUnsigned) fits = cut_unsigned(line);
    if constexpr (Cut == Delimiter::kSeparator) fits = cut_at_separator(line);
    if constexpr (Cut == Delimiter::kBrackets) fits = cut_in_brackets(line);
    return fits ? line.size + 1 : 0;
  }

  /// Makes a field of each run of bits in `text`. Returns whether there are as many as there
  /// should.
  template <typename Mask>
  [[gnu::always_inline]] bool take_runs(const Cutting<Mask>& line, Mask text) const {
    Mask edges = text ^ text << 1;
    for (std::size_t index = 0; index < count_; ++index) {
      if (edges == 0) return false;
      const unsigned start = first_bit(edges);
      edges &= edges - 1;
      line.fields[index] = {line.offset + start, first_bit(edges) - start};
      edges &= edges - 1;
    }
    return edges == 0;
  }

  template <typename Mask>
  static Mask single_spaces(const Cutting<Mask>& line) {
    return line.spaces & line.words << 1 & line.words >> 1;
  }

  /// The single spaces, but for one that stands before the last word.
  template <typename Mask>
  static Mask spaces_inside_keys(const Cutting<Mask>& line) {
    const unsigned last_word = last_bit(line.words & ~(line.words << 1));
    return single_spaces(line) & ~(Mask{1} << last_word >> 1);
  }

  template <typename Mask>
  [[gnu::always_inline]] bool cut_at_gaps(const Cutting<Mask>& line) const {
    const Mask inside = spaces_inside_keys(line);
    return take_runs(line, line.words | inside) && is_row(line, inside != 0);
  }

  template <typename Mask>
  [[gnu::always_inline]] bool cut_at_blanks(const Cutting<Mask>& line) const {
    if (take_runs(line, line.words)) return is_row(line, false);
    const bool one_key_takes_all =
        count_ == 2 && layout_.roles[0] == Layout::Role::kKey && ends_in_number_;
    const Mask inside = one_key_takes_all ? spaces_inside_keys(line) : single_spaces(line);
    return take_runs(line, line.words | inside) && is_row(line, false);
  }

  /// Here the signs are the digits.
  template <typename Mask>
  [[gnu::always_inline]] bool cut_unsigned(const Cutting<Mask>& line) const {
    return line.words == line.signs && (line.blanks & 1) != 0 &&
           last_bit(line.words) + 1 == line.size && take_runs(line, line.words);
  }

  template <typename Mask>
  [[gnu::always_inline]] bool cut_at_separator(const Cutting<Mask>& line) const {
    Mask stops = line.separators | Mask{1} << line.size;
    Mask words = line.words & ~line.separators;
    for (std::size_t index = 0; index < count_; ++index) {
      if (stops == 0) return false;
      const Mask text = words & ~stops & (stops - 1);
      const unsigned start = text == 0 ? 0 : first_bit(text);
      line.fields[index] = {line.offset + start, text == 0 ? 0 : last_bit(text) + 1 - start};
      words ^= text;
      stops &= stops - 1;
    }
    return stops == 0 && is_row(line, false);
  }

  /// Here the signs are the colons.
  template <typename Mask>
  [[gnu::always_inline]] bool cut_in_brackets(const Cutting<Mask>& line) const {
    // A second colon with a blank after it could be part of a message.
    const Mask colons = line.signs & line.blanks >> 1;
    if (colons == 0 || (colons & (colons - 1)) != 0) return false;
    const unsigned colon = first_bit(colons);
    auto start = static_cast<unsigned>(delimiters_.opening.size());
    if (colon <= start || line.text[colon - 1] != ']' || line.text[colon + 1] != ' ' ||
        !has_opening(line.text)) {
      return false;
    }
    unsigned end = colon - 1;
    // Some versions keep the parentheses of a tuple.
    if (count_ > 2 && line.text[start] == '(' && line.text[end - 1] == ')') {
      ++start;
      --end;
    }
    Mask commas = line.separators & line.spaces >> 1;
    for (std::size_t index = 0; index + 2 < count_; ++index) {
      if (commas == 0 || first_bit(commas) >= end) return false;
      line.fields[index] = {line.offset + start, first_bit(commas) - start};
      start = first_bit(commas) + 2;
      commas &= commas - 1;
    }
    line.fields[count_ - 2] = {line.offset + start, end - start};
    line.fields[count_ - 1] = {line.offset + colon + 2, line.size - colon - 2};
    return commas == 0;
  }

  bool has_opening(const char* line) const {
    const std::string& opening = delimiters_.opening;
    if (opening.size() > ShortText::kCapacity)
      return std::memcmp(line, opening.data(), opening.size()) == 0;
    return short_opening_.equals(line, opening.size());
  }

  /// Whether a line that was cut as a formatted row is one. Nearly all are seen to be at a glance.
  template <typename Mask>
  [[gnu::always_inline]] bool is_row(const Cutting<Mask>& line, bool has_key_of_words) const {
    const bool in_doubt = !ends_in_number_ || has_key_of_words || may_be_markup(line) ||
                          (line.text[0] == ' ' && may_be_in_default_widths(line)) ||
                          (count_ > 2 && layout_.guessed && has_number_among_keys(line.fields));
    return !in_doubt || is_surely_row({line.text, line.size}, text_.data(), {line.fields, count_},
                                      layout_, settings_);
  }

  template <typename Mask>
  [[gnu::always_inline]] static bool may_be_markup(const Cutting<Mask>& line) {
    const char first = line.text[first_bit(line.words)];
    if (first == '[' || first == '{' || first == kByteOrderMark[0]) return true;
    if (is_upper(line.text[0]) && is_banner({line.text, line.size})) return true;
    // A sign inside a word, as in kworker/0:1, can only be part of a time, or the end of a bar.
    const Mask beside_blank = line.blanks << 1 | line.blanks >> 1;
    const bool may_be_time = !is_lower(first);
    if ((line.signs & (may_be_time ? ~Mask{0} : beside_blank)) != 0) return true;
    return (line.signs & line.signs << 1) != 0 && std::memchr(line.text, '|', line.size) != nullptr;
  }

  /// Such a line ends in a field of 17 columns, or is one padded string.
  template <typename Mask>
  static bool may_be_in_default_widths(const Cutting<Mask>& line) {
    constexpr unsigned kValueSize = FixedWidths::kWidestNumber;
    if (line.size < kValueSize) return false;
    const Mask last = line.words >> (line.size - kValueSize);
    const bool ends_in_value = last + (last & -last) == Mask{1} << kValueSize;
    const char first = line.text[first_bit(line.words)];
    return line.size == FixedWidths::kStringSize ||
           (ends_in_value && (line.size > FixedWidths::kStringSize || first <= '9'));
  }

  [[nodiscard]] bool has_number_among_keys(const FieldPlace* fields) const {
    return std::any_of(fields + 1, fields + count_ - 1, [&](FieldPlace key) {
      const char last = key.size == 0 ? ' ' : text_[key.start + key.size - 1];
      return (text_[key.start] <= '9') & (is_digit(last) | (last == '%'));
    });
  }

  std::string_view text_;
  const Layout& layout_;
  const Delimiters& delimiters_;
  const ParseSettings& settings_;
  std::size_t count_;
  bool ends_in_number_;
  ShortText short_opening_{};
};

template <Delimiter Cut>
std::size_t cut_with(std::string_view text, const Layout& layout, const ParseSettings& settings,
                     FieldTable table) {
  return DelimiterKernel<Cut>(text, layout, settings).cut(table);
}

}  // namespace

std::size_t cut_at_delimiters(std::string_view text, const Layout& layout,
                              const ParseSettings& settings, FieldTable table) {
  switch (std::get<Delimiters>(layout.cut).kind) {
    case Delimiter::kGaps: return cut_with<Delimiter::kGaps>(text, layout, settings, table);
    case Delimiter::kBlanks: return cut_with<Delimiter::kBlanks>(text, layout, settings, table);
    case Delimiter::kUnsigned: return cut_with<Delimiter::kUnsigned>(text, layout, settings, table);
    case Delimiter::kSeparator:
      return cut_with<Delimiter::kSeparator>(text, layout, settings, table);
    case Delimiter::kBrackets: break;
  }
  return cut_with<Delimiter::kBrackets>(text, layout, settings, table);
}

}  // namespace fifomux
