#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parse/tools/tool.hpp"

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
  const ToolColumn* described = nullptr;
  std::string unnamed_end;  // a last word that is no part of its name, though a rule may have it
};

inline bool begin_with_clock(std::span<const Heading> headings) {
  return !headings.empty() && headings[0].clock_words > 0;
}

struct Header {
  std::vector<Heading> headings;
  std::optional<char> separator;
  bool is_padded = false;  // so cells can be matched to headings by position
  bool has_bars = false;
};

/// The lines that may be a table's header.
struct HeaderLines {
  void persist(auto& archive) {
    archive(above, line, is_timestamped);
    if (!archive.is_of_release_2()) archive(titled_tool);
  }

  std::string above;  // perhaps its upper line
  std::string line;
  bool is_timestamped = false;  // a time stood above them, or at their start
  std::string titled_tool;      // whose title stood above them
};

/// All that a plan is made from, which is saved in its place.
struct Evidence {
  void persist(auto& archive) {
    archive(header, row, cells, overprint, has_broken_rows, is_tree, is_over_histograms,
            numbered_column);
  }

  HeaderLines header;
  std::string row;  // which shows where the columns are
  /// For each column, a cell that is typical of the first rows. If empty, those of `row` stand in.
  std::vector<std::string> cells;
  /// If the gaps that all those rows leave are to part the headings: the rows on top of each other.
  std::string overprint;
  bool has_broken_rows = false;
  bool is_tree = false;
  std::optional<std::size_t> numbered_column;  // which is a key, though its heading is not known
  bool is_over_histograms = false;             // each row is the key of one
};

/// The ways in which the lines could be the header of the row, the likeliest first. One blank can
/// part two headings or two words of one, and only rows or a description can tell.
std::vector<Header> readings_of(const Evidence& evidence, std::optional<char> separator,
                                const ToolTable* described);

}  // namespace fifomux::table
