#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "parse/cells/layout.hpp"

// Ways to share out the words of a row among the columns of its header. Offsets alone fail, as a
// long cell pushes its neighbours along; and blanks alone fail, as labels have them too. Each
// returns whether every cell could hold what it was given.

namespace fifomux {

/// Where the words of one line begin and end.
struct Words {  // NOLINT(cppcoreguidelines-pro-type-member-init): filled for each line
  static constexpr std::size_t kMost = 2 * TableCells::kMost;

  [[nodiscard]] std::uint32_t start(std::size_t word) const { return edges[2 * word]; }
  [[nodiscard]] std::uint32_t end(std::size_t word) const { return edges[2 * word + 1]; }
  /// Whether there is a next word, just one space on.
  [[nodiscard]] bool has_close_neighbour(std::size_t word) const {
    return word + 1 < count && start(word + 1) == end(word) + 1 && line[end(word)] == ' ';
  }
  [[nodiscard]] std::string_view text(std::size_t first, std::size_t last) const {
    return {line + start(first), end(last) - start(first)};
  }
  [[nodiscard]] FieldPlace place(std::string_view part) const {
    return {offset + static_cast<std::uint32_t>(part.data() - line),
            static_cast<std::uint32_t>(part.size())};
  }

  const char* line = nullptr;
  std::uint32_t offset = 0;  // of the line in its text
  std::uint32_t size = 0;
  std::size_t count = 0;
  std::array<std::uint32_t, 2 * kMost> edges;
};

/// How many words a cell of text takes.
struct TextExtent {
  bool by_position = false;  // those that end before the next heading begins
  // An exception: the cell with this index takes one word and `more` after it.
  std::size_t cell = TableCells::kMost;
  std::size_t more = 0;
  bool finds_units = false;  // so a number has a second word only where a unit follows it
};

/// A placeholder, or a number with a sign or a suffix.
[[gnu::noinline]] bool is_unusual_number(std::string_view text, const TableCells::Cell& cell);
/// The last word of a time or a number that begins at `first`, or else nothing.
[[gnu::noinline]] std::optional<std::size_t> last_of_time_or_number(const Words& words,
                                                                    std::size_t first,
                                                                    const TableCells::Cell& cell);

inline bool can_hold(const TableCells::Cell& cell, std::string_view text) {
  switch (cell.kind) {
    case TableCells::Kind::kNumber:
      // The bytes between are checked later, when the scanner reads the value.
      return (cell.words == 1 && !text.empty() && is_digit(text.front()) &&
              is_digit(text.back())) ||
             is_unusual_number(text, cell);
    case TableCells::Kind::kDigits:
      return !text.empty() && (is_digit(text.back()) ? text[0] <= '9' : is_placeholder(text));
    case TableCells::Kind::kClock: {
      if (text.size() < 7) return false;
      const std::size_t colon = text[2] == ':' ? 2 : text.substr(0, text.size() - 1).find(':');
      return colon != kNowhere && is_digit(text[colon + 1]) &&
             (is_digit(text[1]) || text[1] == ':' || cell.words > 1);
    }
    default: return true;
  }
}

/// The last word of the text cell at `index`, which begins at the word `first`.
inline std::size_t last_of_text(const Words& words, std::size_t first,
                                std::span<const TableCells::Cell> cells, std::size_t index,
                                const TextExtent& extent) {
  if (index == extent.cell) return first + extent.more;
  std::size_t last = first;
  if (index + 1 == cells.size()) {
    while (words.has_close_neighbour(last)) ++last;
  } else if (extent.by_position && words.has_close_neighbour(last)) {
    const bool is_pushed = first > 0 && words.has_close_neighbour(first - 1) &&
                           words.start(first) > cells[index].start;
    const std::uint32_t limit =
        cells[index + 1].start + (is_pushed ? words.start(first) - cells[index].start : 0);
    while (words.has_close_neighbour(last) && words.end(last + 1) < limit) ++last;
    // A number that ends a name is followed by padding, unless the name fills its column.
    if (is_digit(words.line[words.start(last)]) && words.has_close_neighbour(last) &&
        words.end(last) + 1 < limit) {
      return first;
    }
  }
  return last;
}

/// Gives each cell its words in turn. Only text at the end of the row may be missing.
inline bool cut_in_order(const Words& words, std::span<const TableCells::Cell> cells,
                         const TextExtent& extent, FieldPlace* fields) {
  using Kind = TableCells::Kind;
  std::size_t first = 0;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const TableCells::Cell& cell = cells[index];
    if (first == words.count) {
      fields[index] = {words.offset, 0};
      return index > 0 && index + 1 == cells.size() && cell.kind >= Kind::kText;
    }
    if (cell.kind == Kind::kRest) {
      const std::uint32_t start = words.start(first);
      fields[index] = words.place(trim_right({words.line + start, words.size - start}));
      return true;
    }
    std::size_t last = first + cell.words - 1;
    if (cell.kind == Kind::kText) {
      last = last_of_text(words, first, cells, index, extent);
    } else if (cell.kind == Kind::kNumber && extent.finds_units) {
      last = last_of_time_or_number(words, first, cell).value_or(first);
    } else if (cell.kind == Kind::kAny) {
      const auto typed = last_of_time_or_number(words, first, cell);
      last = typed ? *typed : last_of_text(words, first, cells, index, extent);
    }
    if (last >= words.count || !can_hold(cell, words.text(first, last))) return false;
    const std::string_view text = words.text(first, last);
    fields[index] = words.place(cell.kind == Kind::kText ? without_python_quotes(text) : text);
    first = last + 1;
  }
  return first == words.count;
}

/// For a row with an empty cell, or with a label that has blanks in it and overflows its column.
[[gnu::noinline]] bool cut_unusual(const Words& words, const TableCells& cells, FieldPlace* fields);

/// Gives each word to the heading above it, or else to the word that it follows or the nearest.
[[gnu::noinline]] bool cut_by_place(const Words& words, std::span<const TableCells::Cell> cells,
                                    FieldPlace* fields);

/// Takes the first cell of a line in the manner of CSV, without its quotes. Returns whether another
/// follows.
bool take_separated(std::string_view& line, char separator, std::string_view& cell);
[[gnu::noinline]] bool cut_separated(const Words& words, const TableCells& cells,
                                     FieldPlace* fields);

}  // namespace fifomux
