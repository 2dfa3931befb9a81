#include <algorithm>

#include "parse/byte_masks.hpp"
#include "parse/classify.hpp"
#include "parse/diagnostic.hpp"
#include "parse/heading.hpp"
#include "parse/kernels.hpp"
#include "parse/tracers/tracer.hpp"
#include "parse/wide_word.hpp"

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
  // Each kind of delimiter needs only some of these.
  Mask separators = 0;
  Mask digits = 0;
  Mask colons = 0;
  Mask signs = 0;  // any of :;<=>?@| and the dash of Ctrl-C, which few keys have

  template <Delimiter Cut, typename Cpu>
  void add_32_bytes(Cpu cpu, const char* line, unsigned at, char separator) {
    const auto equal = [&](char byte) { return thirty_two_equal(cpu, line + at, byte); };
    newlines |= Mask{equal('\n')} << at;
    spaces |= Mask{equal(' ')} << at;
    tabs |= Mask{equal('\t')} << at;
    if (Cut == Delimiter::kSeparator || Cut == Delimiter::kBrackets) {
      separators |= Mask{equal(separator)} << at;
    }
    if (Cut == Delimiter::kUnsigned) {
      digits |= Mask{thirty_two_between(cpu, line + at, '0', '9')} << at;
    } else if (Cut == Delimiter::kBrackets) {
      colons |= Mask{equal(':')} << at;
    } else {
      const Word control_c = equal('-') & thirty_two_equal(cpu, line + at + 1, 'C');
      signs |= Mask{thirty_two_between(cpu, line + at, ':', '@') | equal('|') | control_c} << at;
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
        layout_(&layout),
        settings_(&settings),
        separator_(std::get<Delimiters>(layout.cut).separator),
        opening_(std::get<Delimiters>(layout.cut).opening),
        count_(layout.roles.size()),
        is_guessed_(layout.guessed),
        // A last field that is a number rules out headers, frames and much else.
        ends_in_number_(layout.roles.back() == Layout::Role::kValue &&
                        (is_blank(separator_) || separator_ == ',')),
        one_key_takes_all_(count_ == 2 && layout.roles[0] == Layout::Role::kKey &&
                           ends_in_number_) {
    opening_.copy(reinterpret_cast<char*>(&short_opening_), ShortText::kCapacity);
  }

  /// Lines that need a second look end the hot loop, so that it makes no call.
  [[nodiscard]] std::size_t cut(FieldTable table) const {
    for (std::size_t row = 0;; ++row) {
      // Nearly all rows have two or three fields, and a loop over so few is mostly overhead.
      row = count_ == 2   ? cut_while_sure<Word, 2>(table, row)
            : count_ == 3 ? cut_while_sure<Word, 3>(table, row)
                          : cut_while_sure<Word, 0>(table, row);
      if (row < table.most_rows) row = cut_while_sure<WideWord, 0>(table, row);
      const std::uint32_t at = row == 0 ? 0 : table.line_ends[row - 1];
      if (row == table.most_rows || at == text_.size()) return row;
      const unsigned taken = cut_doubtful(at, table.fields + row * count_);
      if (taken == 0) return row;
      table.line_ends[row] = at + taken;
    }
  }

 private:
  enum class Fit : std::uint8_t { kNo, kInDoubt, kYes };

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
    Mask digits;
    Mask colons;
    Mask signs;
    FieldPlace* fields;
    std::size_t count;  // of fields
  };

  template <typename Mask, typename Cpu>
  [[nodiscard]] LineMasks<Mask> masks_at(Cpu cpu, std::uint32_t at) const {
    LineMasks<Mask> masks;
#pragma GCC unroll 4
    for (unsigned next = 0; next < sizeof(Mask) * 8; next += 32) {
      masks.template add_32_bytes<Cut>(cpu, text_.data() + at, next, separator_);
      if (masks.newlines != 0) break;
    }
    return masks;
  }

  /// Cuts lines from `first_row` on while they fit a Mask and are beyond doubt. Returns the next
  /// row. `Count` is the number of fields, or 0.
  template <typename Mask, std::size_t Count>
  [[nodiscard]] std::size_t cut_while_sure(FieldTable table, std::size_t first_row) const {
    return run_hot([*this, table, first_row](auto cpu) {
      const std::size_t count = Count != 0 ? Count : count_;
      std::size_t row = first_row;
      for (std::uint32_t at = row == 0 ? 0 : table.line_ends[row - 1];
           row < table.most_rows && at < text_.size(); ++row) {
        const LineMasks<Mask> masks = masks_at<Mask>(cpu, at);
        if (masks.newlines == 0 ||
            cut_line(masks, at, table.fields + row * count, count) != Fit::kYes) {
          break;
        }
        table.line_ends[row] = at += first_bit(masks.newlines) + 1;
      }
      return row;
    });
  }

  /// Returns the size of the line with its newline, or 0 if it does not fit.
  unsigned cut_doubtful(std::uint32_t at, FieldPlace* fields) const {
    if (text_[at] == '\n') return 0;
    const auto masks = masks_at<WideWord>(AnyCpu{}, at);
    if (masks.newlines == 0 || cut_line(masks, at, fields, count_) == Fit::kNo) return 0;
    const std::string_view line = text_.substr(at, first_bit(masks.newlines));
    const bool fits = is_surely_row(line, text_.data(), {fields, count_}, *layout_, *settings_);
    return fits ? static_cast<unsigned>(line.size() + 1) : 0;
  }

  template <typename Mask>
  Fit cut_line(const LineMasks<Mask>& masks, std::uint32_t at, FieldPlace* fields,
               std::size_t count) const {
    const Mask all = ~masks.newlines & (masks.newlines - 1);
    const Mask blanks = (masks.spaces | masks.tabs) & all;
    const Cutting<Mask> line{text_.data() + at,
                             at,
                             first_bit(masks.newlines),
                             masks.spaces & all,
                             blanks,
                             all & ~blanks,
                             masks.separators & all,
                             masks.digits & all,
                             masks.colons & all,
                             masks.signs & all,
                             fields,
                             count};
    if (line.words == 0) return Fit::kNo;
    if constexpr (Cut == Delimiter::kGaps) return cut_at_gaps(line);
    if constexpr (Cut == Delimiter::kBlanks) return cut_at_blanks(line) ? judge(line) : Fit::kNo;
    if constexpr (Cut == Delimiter::kUnsigned) return cut_unsigned(line) ? Fit::kYes : Fit::kNo;
    if constexpr (Cut == Delimiter::kSeparator)
      return cut_at_separator(line) ? judge(line) : Fit::kNo;
    return cut_in_brackets(line) ? Fit::kYes : Fit::kNo;
  }

  /// Makes a field of each run of bits in `text`. Returns whether there are as many as there
  /// should.
  template <typename Mask>
  static bool take_runs(const Cutting<Mask>& line, Mask text) {
    Mask edges = text ^ text << 1;
    for (std::size_t index = 0; index < line.count; ++index) {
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
  Fit cut_at_gaps(const Cutting<Mask>& line) const {
    const Mask inside = spaces_inside_keys(line);
    if (!take_runs(line, line.words | inside)) return Fit::kNo;
    // "worker 3" could be a key and a value.
    for (std::size_t index = 0; inside != 0 && index + 1 < line.count; ++index) {
      if (ends_like_number(line.fields[index])) return Fit::kInDoubt;
    }
    return judge(line);
  }

  template <typename Mask>
  bool cut_at_blanks(const Cutting<Mask>& line) const {
    if (take_runs(line, line.words)) return true;
    const Mask inside = one_key_takes_all_ ? spaces_inside_keys(line) : single_spaces(line);
    return take_runs(line, line.words | inside);
  }

  template <typename Mask>
  bool cut_unsigned(const Cutting<Mask>& line) const {
    return line.words == line.digits && (line.blanks & 1) != 0 &&
           last_bit(line.words) + 1 == line.size && take_runs(line, line.words);
  }

  template <typename Mask>
  bool cut_at_separator(const Cutting<Mask>& line) const {
    Mask stops = line.separators | Mask{1} << line.size;
    Mask words = line.words & ~line.separators;
    for (std::size_t index = 0; index < line.count; ++index) {
      if (stops == 0) return false;
      const Mask text = words & ~stops & (stops - 1);
      const unsigned start = text == 0 ? 0 : first_bit(text);
      line.fields[index] = {line.offset + start, text == 0 ? 0 : last_bit(text) + 1 - start};
      words ^= text;
      stops &= stops - 1;
    }
    return stops == 0;
  }

  template <typename Mask>
  bool cut_in_brackets(const Cutting<Mask>& line) const {
    // A second colon with a blank after it could be part of a message.
    const Mask colons = line.colons & line.blanks >> 1;
    if (colons == 0 || (colons & (colons - 1)) != 0) return false;
    const unsigned colon = first_bit(colons);
    auto start = static_cast<unsigned>(opening_.size());
    if (colon <= start || line.text[colon - 1] != ']' || line.text[colon + 1] != ' ' ||
        !has_opening(line.text)) {
      return false;
    }
    unsigned end = colon - 1;
    // Some versions keep the parentheses of a tuple.
    if (line.count > 2 && line.text[start] == '(' && line.text[end - 1] == ')') {
      ++start;
      --end;
    }
    Mask commas = line.separators & line.spaces >> 1;
    for (std::size_t index = 0; index + 2 < line.count; ++index) {
      if (commas == 0 || first_bit(commas) >= end) return false;
      line.fields[index] = {line.offset + start, first_bit(commas) - start};
      start = first_bit(commas) + 2;
      commas &= commas - 1;
    }
    line.fields[line.count - 2] = {line.offset + start, end - start};
    line.fields[line.count - 1] = {line.offset + colon + 2, line.size - colon - 2};
    return commas == 0;
  }

  bool has_opening(const char* line) const {
    if (opening_.size() > ShortText::kCapacity)
      return std::ranges::equal(opening_, std::string_view(line, opening_.size()));
    ShortText start;
    start.read(line, opening_.size());
    return start == short_opening_;
  }

  /// Of a line that has been cut as a formatted row. Nearly all are seen at a glance to be one.
  template <typename Mask>
  [[nodiscard]] Fit judge(const Cutting<Mask>& line) const {
    if (!ends_in_number_ || may_be_markup(line) ||
        (line.text[0] == ' ' && may_be_in_default_widths(line))) {
      return Fit::kInDoubt;
    }
    for (std::size_t index = 1; index + 1 < line.count && is_guessed_; ++index) {
      const FieldPlace key = line.fields[index];
      if (text_[key.start] <= '9' && key.size > 0 && ends_like_number(key)) return Fit::kInDoubt;
    }
    return Fit::kYes;
  }

  /// True of every banner, time, probe line, message and line of another format.
  template <typename Mask>
  static bool may_be_markup(const Cutting<Mask>& line) {
    const char first = line.text[first_bit(line.words)];
    if ((first | 0x20) == '{' || first == kByteOrderMark[0] || begins_like_banner(line.text))
      return true;
    if (line.signs == 0) return false;
    // A sign inside a word, as in kworker/0:1, can only be part of a time, or the end of a bar.
    const char* const word = line.text + first_bit(line.words);
    const bool is_address = is_digit(first) && (word[1] == '.' || word[2] == '.' || word[3] == '.');
    const bool may_be_time = !is_lower(first) && first != '/' && first != '_' && !is_address;
    if (may_be_time || (line.signs & (line.blanks << 1 | line.blanks >> 1)) != 0) return true;
    for (Mask pairs = line.signs & line.signs << 1; pairs != 0; pairs &= pairs - 1) {
      if (line.text[first_bit(pairs)] == '|') return true;
    }
    return false;
  }

  /// Such a line ends in a field of 17 columns, or is one padded string.
  template <typename Mask>
  static bool may_be_in_default_widths(const Cutting<Mask>& line) {
    constexpr unsigned kValueSize = FixedWidths::kWidestNumber;
    if (line.size < kValueSize) return false;
    const auto last = static_cast<Word>(line.words >> (line.size - kValueSize));
    const bool ends_in_value = last + (last & -last) == Word{1} << kValueSize;
    const char first = line.text[first_bit(line.words)];
    return line.size == FixedWidths::kStringSize ||
           (ends_in_value && (line.size > FixedWidths::kStringSize || first <= '9'));
  }

  [[nodiscard]] bool ends_like_number(FieldPlace field) const {
    const char last = text_[field.start + field.size - 1];
    return is_digit(last) || last == '%';
  }

  std::string_view text_;
  const Layout* layout_;
  const ParseSettings* settings_;
  char separator_;
  std::string_view opening_;
  ShortText short_opening_{};
  std::size_t count_;
  bool is_guessed_;
  bool ends_in_number_;
  bool one_key_takes_all_;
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
