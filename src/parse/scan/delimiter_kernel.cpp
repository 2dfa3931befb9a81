#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "parse/scan/kernels.hpp"
#include "parse/scan/row_check.hpp"
#include "parse/scan/wide_word.hpp"

// Turns each line into a few masks with a bit for each byte, and finds its fields in those, with no
// branch on their lengths. It tries masks of 64, 128 and 512 bits in turn.

namespace fifomux {
namespace {

using Delimiter = Delimiters::Kind;

template <Delimiter Cut>
class DelimiterKernel {
 public:
  DelimiterKernel(std::string_view text, const Layout& layout, const RowJudge* judge)
      : text_(text),
        layout_(&layout),
        judge_(judge),
        separator_(std::get<Delimiters>(layout.cut).separator),
        opening_(std::get<Delimiters>(layout.cut).opening),
        spans_(std::get<Delimiters>(layout.cut).widths.spans.data(),
               std::get<Delimiters>(layout.cut).widths.spans.size()),
        count_(layout.roles.size()),
        is_guessed_(layout.guessed),
        // A last field that is a number rules out headers, frames and much else.
        ends_in_number_(layout.roles.back() == Layout::Role::kValue &&
                        (is_blank(separator_) || separator_ == ',')),
        one_key_takes_all_(count_ == 2 && layout.roles[0] == Layout::Role::kKey &&
                           ends_in_number_) {
    opening_.copy(reinterpret_cast<char*>(&short_opening_), ShortText::kCapacity);
  }

  /// A line that needs a second look ends the hot loops, so that they make no call.
  [[nodiscard]] std::size_t cut(FieldTable table) const {
    std::size_t rows = 0;
    while (true) {
      // Nearly all rows have two or three fields, and a loop over so few is mostly overhead.
      rows = count_ == 2   ? cut_while_sure<Word, 2>(table, rows)
             : count_ == 3 ? cut_while_sure<Word, 3>(table, rows)
                           : cut_while_sure<Word, 0>(table, rows);
      if (rows < table.most_rows) rows = cut_while_sure<WideWord<2>, 0>(table, rows);
      const std::uint32_t at = rows == 0 ? 0 : table.line_ends[rows - 1];
      if (rows == table.most_rows || at == text_.size()) return rows;
      const unsigned size = cut_slowly(at, table.fields + rows * count_);
      if (size == 0) return rows;
      table.line_ends[rows++] = at + size;
    }
  }

 private:
  enum class Fit : std::uint8_t { kNo, kInDoubt, kYes };

  /// A line, and where its fields are to go.
  template <typename Mask>
  struct Cutting : LineMasks<Mask> {
    std::uint32_t offset;  // in the text
    FieldPlace* fields;
    std::size_t count;  // of fields
  };

  /// Cuts lines from `first_row` on while they fit a Mask and are beyond doubt. Returns the next
  /// row. `Count` is the number of fields, or 0.
  template <typename Mask, std::size_t Count>
  [[nodiscard]] std::size_t cut_while_sure(FieldTable table, std::size_t first_row) const {
    return run_hot([*this, table, first_row](auto cpu) {
      const std::size_t count = Count != 0 ? Count : count_;
      std::size_t row = first_row;
      for (std::uint32_t at = row == 0 ? 0 : table.line_ends[row - 1];
           row < table.most_rows && at < text_.size(); ++row) {
        Cutting<Mask> line{{}, at, table.fields + row * count, count};
        if (!line.template read<Cut>(cpu, text_.data() + at, separator_) ||
            cut_line(line) != Fit::kYes) {
          break;
        }
        table.line_ends[row] = at += line.size + 1;
      }
      return row;
    });
  }

  /// For a line that is long or in doubt. Returns its size with its newline, or 0 if it does not
  /// fit.
  unsigned cut_slowly(std::uint32_t at, FieldPlace* fields) const {
    if (text_[at] == '\n') return 0;
    Cutting<WideWord<(kLongestScanned + 1) / 64>> line{{}, at, fields, count_};
    if (!line.template read<Cut>(AnyCpu{}, text_.data() + at, separator_)) return 0;
    const Fit fit = cut_line(line);
    if (fit != Fit::kInDoubt) return fit == Fit::kYes ? line.size + 1 : 0;
    Fields texts;
    for (const FieldPlace field : std::span(fields, count_)) {
      texts.push_back(text_.substr(field.start, field.size));
    }
    return judge_->is_row({line.text, line.size}, texts, *layout_) ? line.size + 1 : 0;
  }

  template <typename Mask>
  Fit cut_line(const Cutting<Mask>& line) const {
    if (line.words == 0) return Fit::kNo;
    if constexpr (Cut == Delimiter::kGaps) return cut_at_gaps(line);
    if constexpr (Cut == Delimiter::kBlanks) return cut_at_blanks(line);
    if constexpr (Cut == Delimiter::kPadding) return cut_at_padding(line) ? Fit::kYes : Fit::kNo;
    if constexpr (Cut == Delimiter::kUnsigned) return cut_unsigned(line) ? Fit::kYes : Fit::kNo;
    if constexpr (Cut == Delimiter::kSeparator) {
      return cut_at_separator(line) ? check_row(line) : Fit::kNo;
    }
    return cut_in_brackets(line) ? Fit::kYes : Fit::kNo;
  }

  /// Makes a field of each run of bits in `text`. Returns whether there are just `line.count`.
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
    Mask last_word = 0;
    set_bits(last_word, 1, last_bit(line.words & ~(line.words << 1)));
    return single_spaces(line) & ~(last_word >> 1);
  }

  template <typename Mask>
  Fit cut_at_gaps(const Cutting<Mask>& line) const {
    const Mask inside = spaces_inside_keys(line);
    if (!take_runs(line, line.words | inside)) return Fit::kNo;
    // "worker 3" could be a key and a value.
    for (std::size_t index = 0; inside != 0 && index + 1 < line.count; ++index) {
      if (ends_like_number(line.fields[index])) return Fit::kInDoubt;
    }
    return check_row(line);
  }

  template <typename Mask>
  Fit cut_at_blanks(const Cutting<Mask>& line) const {
    if (take_runs(line, line.words)) return check_row(line);
    const Mask inside = one_key_takes_all_ ? spaces_inside_keys(line) : single_spaces(line);
    if (!take_runs(line, line.words | inside)) return Fit::kNo;
    // A number inside a key may be a column that the list lacks.
    for (Mask spaces = inside; spaces != 0; spaces &= spaces - 1) {
      if (line.text[first_bit(spaces) + 1] <= '9') return Fit::kInDoubt;
    }
    return check_row(line);
  }

  template <typename Mask>
  bool cut_unsigned(const Cutting<Mask>& line) const {
    return line.words == line.digits && (line.blanks & 1) != 0 &&
           last_bit(line.words) + 1 == line.size && take_runs(line, line.words);
  }

  template <typename Mask>
  bool cut_at_padding(const Cutting<Mask>& line) const {
    if (line.blanks != line.spaces || !take_runs(line, line.words | single_spaces(line)) ||
        may_be_non_row(line)) {
      return false;
    }
    unsigned end = 0;  // of the last span
    for (const FieldPlace* field = line.fields; const FixedWidths::Span span : spans_) {
      const unsigned start = field->start - line.offset;
      const unsigned size = field++->size;
      if (span.format == FixedWidths::Format::kString) {
        // One that begins like a number could also be read as an integer field.
        if (start != end + 2 || is_digit(line.text[start]) || line.text[start] == '-') return false;
        end = std::max(end + span.size, start + size);
      } else {
        const bool is_aligned = start > end && start + size == end + span.size;
        if (!is_aligned || (~bits_from(line.digits, start) & lowest_bits(size)) != 0) return false;
        end += span.size;
      }
    }
    return end == line.size;
  }

  template <typename Mask>
  bool cut_at_separator(const Cutting<Mask>& line) const {
    Mask stops = line.separators;
    set_bits(stops, 1, line.size);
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
    // Any other parenthesis may be that of a nested tuple.
    Mask others = line.parentheses;
    for (unsigned outer = end + 1 < colon ? 2 : 0; outer > 0; --outer) others &= others - 1;
    if (line.count > 2 && others != 0) return false;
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
    if (opening_.size() > ShortText::kCapacity) {
      return std::ranges::equal(opening_, std::string_view(line, opening_.size()));
    }
    ShortText start;
    start.read(line, opening_.size());
    return start == short_opening_;
  }

  /// Checks that a line which could be cut is really a row. Quick tests clear nearly all lines, and
  /// leave the rest in doubt.
  template <typename Mask>
  [[nodiscard]] Fit check_row(const Cutting<Mask>& line) const {
    if (!ends_in_number_ || may_be_non_row(line) ||
        (line.text[0] == ' ' && may_be_in_default_widths(line))) {
      return Fit::kInDoubt;
    }
    for (std::size_t index = 1; index + 1 < line.count && is_guessed_; ++index) {
      const FieldPlace key = line.fields[index];
      if (text_[key.start] <= '9' && key.size > 0 && ends_like_number(key)) return Fit::kInDoubt;
    }
    return Fit::kYes;
  }

  [[nodiscard]] bool ends_like_number(FieldPlace field) const {
    const char last = text_[field.start + field.size - 1];
    return is_digit(last) || last == '%';
  }

  std::string_view text_;
  const Layout* layout_;
  const RowJudge* judge_;
  char separator_;
  std::string_view opening_;
  ShortText short_opening_{};
  std::span<const FixedWidths::Span> spans_;
  std::size_t count_;
  bool is_guessed_;
  bool ends_in_number_;
  bool one_key_takes_all_;
};

template <Delimiter Cut>
std::size_t cut_with(std::string_view text, const Layout& layout, const RowJudge* judge,
                     FieldTable table) {
  return DelimiterKernel<Cut>(text, layout, judge).cut(table);
}

}  // namespace

std::size_t cut_at_delimiters(std::string_view text, const Layout& layout, const RowJudge* judge,
                              FieldTable table) {
  switch (std::get<Delimiters>(layout.cut).kind) {
    case Delimiter::kGaps: return cut_with<Delimiter::kGaps>(text, layout, judge, table);
    case Delimiter::kBlanks: return cut_with<Delimiter::kBlanks>(text, layout, judge, table);
    case Delimiter::kUnsigned: return cut_with<Delimiter::kUnsigned>(text, layout, judge, table);
    case Delimiter::kSeparator: return cut_with<Delimiter::kSeparator>(text, layout, judge, table);
    case Delimiter::kPadding: return cut_with<Delimiter::kPadding>(text, layout, judge, table);
    case Delimiter::kBrackets: break;
  }
  return cut_with<Delimiter::kBrackets>(text, layout, judge, table);
}

}  // namespace fifomux
