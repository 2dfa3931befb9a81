#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "parse/cells/cell_cutters.hpp"
#include "parse/scan/kernels.hpp"
#include "parse/scan/row_check.hpp"

// Finds the words of each line under a header, 64 bytes at a time, and gives them to the cutters.

namespace fifomux {
namespace {

/// Finds up to `most` words, and the end of the line. Returns whether the line has a colon
/// before a blank, as nearly every message has.
template <typename Cpu>
bool find_words(Cpu cpu, std::size_t most, char blank, Words& words) {
  Word in_word = 0;  // at the end of the last 64 bytes
  Word colons = 0;
  std::size_t edges = 0;
  for (std::uint32_t at = 0;; at += 64) {
    const auto equal = [=, bytes = words.line + at](char byte) {
      return thirty_two_equal(cpu, bytes, byte) | thirty_two_equal(cpu, bytes + 32, byte) << 32;
    };
    const Word newlines = equal('\n');
    const Word all = ~newlines & (newlines - 1);
    const Word blanks = equal(' ') | equal('\t') | (blank != ' ' ? equal(blank) : 0);
    const Word text = ~blanks & all;
    colons |= equal(':') & all & (blanks >> 1 | Word{1} << 63);
    for (Word found = text ^ (text << 1 | in_word); found != 0 && edges < 2 * most;
         found &= found - 1) {
      words.edges[edges++] = at + first_bit(found);
    }
    in_word = text >> 63;
    if (newlines == 0) continue;
    words.size = at + first_bit(newlines);
    words.count = edges / 2;
    return colons != 0;
  }
}

bool may_be_total(const char* text, std::span<const TableCells::Cell> cells,
                  const FieldPlace* fields) {
  for (std::size_t index = 0; index < cells.size(); ++index) {
    if (cells[index].kind >= TableCells::Kind::kText &&
        ends_like_total({text + fields[index].start, fields[index].size})) {
      return true;
    }
  }
  return false;
}

[[gnu::always_inline]] inline bool cut_words(const Words& words, const TableCells& cells,
                                             FieldPlace* fields) {
  if (cells.separator) return cut_separated(words, cells, fields);
  if (words.count == 0 || words.start(0) >= cells.too_far_right) return false;
  if (cells.is_by_place) return cut_by_place(words, cells.cells, fields);
  return cut_in_order(words, cells.cells, {.by_position = cells.is_aligned}, fields) ||
         cut_unusual(words, cells, fields);
}

std::size_t most_words(const TableCells& cells) {
  constexpr std::size_t kMostInCell = 6;
  return cells.cells.back().kind == TableCells::Kind::kRest
             ? std::min(cells.cells.size() + 3 * kMostInCell, Words::kMost)
             : Words::kMost;
}

}  // namespace

std::size_t cut_cells(std::string_view text, const TableCells& cells, FieldTable table) {
  return run_hot([text, &cells, table, most = most_words(cells)](auto cpu) {
    const std::span each(cells.cells);
    Words words;
    std::size_t row = 0;
    for (std::uint32_t at = 0; row < table.most_rows && at < text.size(); ++row) {
      words.line = text.data() + at;
      words.offset = at;
      const bool has_colon = find_words(cpu, cells.separator ? 0 : most, cells.blank, words);
      FieldPlace* fields = table.fields + row * each.size();
      if (words.size > kLongestScanned || !is_clearly_row({words.line, words.size}, has_colon)) {
        break;
      }
      if (!cut_words(words, cells, fields) || may_be_total(text.data(), each, fields)) break;
      table.line_ends[row] = at += words.size + 1;
    }
    return row;
  });
}

bool cut_cells_of_line(std::string_view line, const TableCells& cells, FieldPlace* fields) {
  Words words;
  words.line = line.data();
  find_words(AnyCpu{}, most_words(cells), cells.blank, words);
  return cut_words(words, cells, fields);
}

}  // namespace fifomux
