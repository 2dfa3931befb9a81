#pragma once

#include <cstdint>

#include "parse/byte_masks.hpp"
#include "parse/layout.hpp"
#include "parse/wide_word.hpp"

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

}  // namespace fifomux
