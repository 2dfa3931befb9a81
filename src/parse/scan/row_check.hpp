#pragma once

#include <string_view>

#include "base/byte_masks.hpp"
#include "parse/cells/layout.hpp"
#include "parse/lines/diagnostic.hpp"
#include "parse/recognise/decoration.hpp"

// A line can have the fields of a layout and still be no row of it: a banner, say, that ends in a
// number. The quick tests here clear nearly all rows, and leave the rest to a RowJudge.

namespace fifomux {

/// One line as a few masks, each with a bit for each byte and none from beyond the line. `Mask` is
/// a Word or a WideWord.
template <typename Mask>
struct LineMasks {
  /// Makes those that the delimiter `Cut` needs. Returns false if the line is too long for them.
  template <Delimiters::Kind Cut, typename Cpu>
  bool read(Cpu cpu, const char* line, char separator) {
    using Kind = Delimiters::Kind;
    Mask newlines = 0;
    Mask tabs = 0;
#pragma GCC unroll 16
    for (unsigned at = 0; at < sizeof(Mask) * 8; at += 32) {
      const auto equal = [&](char byte) { return thirty_two_equal(cpu, line + at, byte); };
      const Word ends = equal('\n');
      set_bits(newlines, ends, at);
      set_bits(spaces, equal(' '), at);
      set_bits(tabs, equal('\t'), at);
      if (Cut == Kind::kSeparator || Cut == Kind::kBrackets) {
        set_bits(separators, equal(separator), at);
      }
      if (Cut == Kind::kUnsigned || Cut == Kind::kPadding) {
        set_bits(digits, thirty_two_between(cpu, line + at, '0', '9'), at);
      }
      if (Cut == Kind::kBrackets) {
        set_bits(colons, equal(':'), at);
        set_bits(parentheses, thirty_two_equal(cpu, line + at, ')', 1), at);
      } else if (Cut != Kind::kUnsigned) {
        const Word control_c =
            (equal('-') | equal('+')) & thirty_two_equal(cpu, line + at + 1, 'C');
        set_bits(punctuation, thirty_two_between(cpu, line + at, ':', '@') | equal('|') | control_c,
                 at);
      }
      if (ends != 0) break;
    }
    if (newlines == 0) return false;

    const Mask all = ~newlines & (newlines - 1);
    text = line;
    size = first_bit(newlines);
    spaces &= all;
    separators &= all;
    digits &= all;
    colons &= all;
    parentheses &= all;
    punctuation &= all;
    blanks = spaces | (tabs & all);
    words = all & ~blanks;
    return true;
  }

  const char* text = nullptr;
  unsigned size = 0;
  Mask spaces = 0;
  Mask blanks = 0;
  Mask words = 0;  // all that is not blank
  Mask separators = 0;
  Mask digits = 0;
  Mask colons = 0;
  Mask parentheses = 0;
  Mask punctuation = 0;  // any of :;<=>?@| and the dash of Ctrl-C, which few keys have
};

/// A quick test, true of every banner, time, probe line, message and line of another format.
template <typename Mask>
bool may_be_non_row(const LineMasks<Mask>& line) {
  const char first = line.text[first_bit(line.words)];
  if ((first | 0x20) == '{' || (first == '-' && line.text[first_bit(line.words) + 1] == ' ') ||
      first == kByteOrderMark[0] || begins_like_banner(line.text) ||
      begins_like(line.text, "failed")) {
    return true;
  }
  if (line.punctuation == 0) return false;
  // Punctuation inside a word, as in kworker/0:1, can only be part of a time, or the end of a bar.
  const char* const word = line.text + first_bit(line.words);
  const bool is_address = is_digit(first) && (word[1] == '.' || word[2] == '.' || word[3] == '.');
  const bool may_be_time = !is_lower(first) && first != '/' && first != '_' && !is_address;
  if (may_be_time || (line.punctuation & line.punctuation << 3) != 0 ||
      (line.punctuation & (line.blanks << 1 | line.blanks >> 1)) != 0) {
    return true;
  }
  for (Mask pairs = line.punctuation & line.punctuation << 1; pairs != 0; pairs &= pairs - 1) {
    if (line.text[first_bit(pairs)] == '|') return true;
  }
  return false;
}

/// Such a line ends in a field of 17 columns, or is one padded string.
template <typename Mask>
bool may_be_in_default_widths(const LineMasks<Mask>& line) {
  constexpr unsigned kValueSize = FixedWidths::kWidestNumber;
  if (line.size < kValueSize) return false;
  const Word last = bits_from(line.words, line.size - kValueSize);
  const bool ends_in_value = last + (last & -last) == Word{1} << kValueSize;
  const char first = line.text[first_bit(line.words)];
  return line.size == FixedWidths::kStringSize ||
         (ends_in_value && (line.size > FixedWidths::kStringSize || first <= '9'));
}

/// The same for a line under a header, which has no masks: it is no probe line, banner, total,
/// message or line of another tracer. The few rows that fail it are read one at a time.
inline bool is_clearly_row(std::string_view line, bool has_colon) {
  const std::string_view text = trim_left(line);
  if (text.empty() || line.ends_with('\r')) return false;
  if (is_digit(text[0])) {
    // DTrace's probe lines have two numbers, and a name that ends in column 43 or later.
    if (line.size() >= 43 && line[3] == ' ' && is_digit(line[2]) && is_digit(line[9]) &&
        line[10] == ' ' && contains(line.substr(11), ":")) {
      return false;
    }
  } else if (contains("@{-=:|`\\\xE2\xEF", text.substr(0, 1)) || begins_like_banner(line.data()) ||
             begins_like_footer(text) || contains(line, "Ctrl") ||
             trim_right(text).ends_with("- count")) {
    return false;
  }
  if (has_colon && (contains(line, " = ") || contains(line, " -> ") || line.ends_with('n'))) {
    return false;  // bcc's "disk = sda", "0 -> 1 : 7" and "usecs : count distribution"
  }
  // The other messages with no colon end in "events" or "samples".
  return !(has_colon || line.ends_with('s') || may_be_bare_message(line)) || !find_diagnostic(line);
}

}  // namespace fifomux
