#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Where the headings of a header are. What they mean is the vocabulary's business.

namespace fifomux::table {

struct Heading {
  std::string text;  // empty over a column that has none
  std::uint32_t start = 0;
  std::uint32_t end = 0;
  /// If a time of day stands in place of the heading, as in sar(1), its number of words. Otherwise
  /// 0.
  std::uint8_t clock_words = 0;
  std::string group;  // the word above it, in a header of two lines
};

inline bool begin_with_clock(std::span<const Heading> headings) {
  return !headings.empty() && headings[0].clock_words > 0;
}

struct Header {
  std::vector<Heading> headings;
  std::optional<char> separator;
  bool is_padded = false;  // so cells can be matched to headings by position
};

/// The ways in which `line`, perhaps with the line `above`, could be the header of `row`. The
/// likeliest is first. One blank can part two headings or two words of one, and only a row can
/// tell.
std::vector<Header> readings_of(std::string_view above, std::string_view line, std::string_view row,
                                std::optional<char> separator);

}  // namespace fifomux::table
