#pragma once

#include <span>
#include <string_view>

#include "parse/decoration.hpp"
#include "parse/diagnostic.hpp"
#include "parse/kernels.hpp"
#include "parse/line_masks.hpp"
#include "parse/text.hpp"

// A line can have the fields of a layout and still be no row of it: a banner, say, that ends in a
// number. The two quick tests here clear nearly all rows, and is_surely_row() decides on the rest.

namespace fifomux {

/// A quick test, true of every banner, time, probe line, message and line of another format.
template <typename Mask>
bool may_be_non_row(const LineMasks<Mask>& line) {
  const char first = line.text[first_bit(line.words)];
  if ((first | 0x20) == '{' || first == kByteOrderMark[0] || begins_like_banner(line.text) ||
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

/// Whether Parser::read_line() would take the line for a formatted row with the fields at `places`,
/// which are offsets into `text`.
bool is_surely_row(std::string_view line, const char* text, std::span<const FieldPlace> places,
                   const Layout& layout, const ParseSettings& settings);

}  // namespace fifomux
