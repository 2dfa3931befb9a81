#include "parse/cells/cell_cutters.hpp"

#include "base/pattern.hpp"
#include "metric/blocks.hpp"
#include "parse/cells/time_line.hpp"

namespace fifomux {
namespace {

/// A number must share an edge with its heading, so that a row that was pushed is not misread.
bool stands_under(const TableCells::Cell& cell, std::uint32_t start, std::uint32_t end) {
  if (cell.kind >= TableCells::Kind::kWord) return start < cell.end && end > cell.start;
  return start == cell.start || end == cell.end;
}

bool cut_by_position(const Words& words, std::span<const TableCells::Cell> cells,
                     FieldPlace* fields) {
  std::size_t first = 0;
  bool has_number = false;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const TableCells::Cell& cell = cells[index];
    std::size_t last = first + cell.words - 1;
    if (cell.kind >= TableCells::Kind::kText && first < words.count) {
      last = cell.kind == TableCells::Kind::kRest
                 ? words.count - 1
                 : last_of_text(words, first, cells, index, {.by_position = true});
    }
    const bool is_there =
        last < words.count && stands_under(cell, words.start(first), words.end(last));
    const std::string_view text =
        is_there ? words.text(first, last) : std::string_view(words.line, words.line);
    if (!can_hold(cell, text) || (index == 0 && !is_there)) return false;
    // A cell that reaches under a heading with nothing else beneath it is two that have run
    // together.
    if (is_there
            ? index > 0 && fields[index - 1].size == 0 && words.start(first) < cells[index - 1].end
            : words.end(first - 1) > cell.start) {
      return false;
    }
    fields[index] = words.place(text);
    first = is_there ? last + 1 : first;
    has_number |= is_there && cell.kind <= TableCells::Kind::kDigits;
  }
  return first == words.count && has_number && words.count > 1;
}

/// Lets one cell of text after another take more words. It takes no number, which would more
/// likely be a column that the header lacks.
bool cut_with_long_text(const Words& words, std::span<const TableCells::Cell> cells,
                        FieldPlace* fields) {
  constexpr std::size_t kMostMore = 5;
  for (std::size_t more = 1; more <= kMostMore; ++more) {
    for (std::size_t index = 0; index < cells.size(); ++index) {
      const bool is_text = cells[index].kind == TableCells::Kind::kText;
      if ((!is_text && cells[index].kind != TableCells::Kind::kAny) ||
          !cut_in_order(words, cells, {.cell = index, .more = more}, fields)) {
        continue;
      }
      std::string_view text(words.line + (fields[index].start - words.offset), fields[index].size);
      const bool has_gap = contains(text, "  ");
      take_word(text);
      if (!has_gap && !any_word(text, read_local_number)) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Number> TableCells::Cell::read_by_notes(std::string_view text) const {
  if (missing != nullptr && glob_matches(missing, text)) return Number(Values::kAbsent);
  if (before != 0) text = trim(text.substr(0, text.find(before)));
  const auto number = bare != 1 ? read_local_number(text) : std::nullopt;
  return number ? converted(*number, bare) : read_cell(text, unit, mark);
}

bool is_unusual_number(std::string_view text, const TableCells::Cell& cell) {
  return cell.read(text).has_value();
}

std::optional<std::size_t> last_of_time_or_number(const Words& words, std::size_t first,
                                                  const TableCells::Cell& cell) {
  const std::string_view rest = words.text(first, words.count - 1);
  std::size_t last = first;
  if (const auto time = read_time_line(rest)) {
    const auto end = static_cast<std::size_t>(time->rest.data() - words.line);
    while (last + 1 < words.count && (time->rest.empty() || words.end(last + 1) <= end)) ++last;
    return last;
  }
  if (!is_digit(rest[0]) && !read_local_number(words.text(first, first))) return std::nullopt;
  const std::string_view next =
      words.has_close_neighbour(first) ? words.text(first + 1, first + 1) : "";
  if (next == "/" && words.has_close_neighbour(first + 1)) return first + 2;  // "1kB / 2kB"
  if (!read_local_number(words.text(first, first))) return std::nullopt;
  // One letter could as well be the next cell.
  const bool is_unit =
      next.size() > 1
          ? read_unit(next).has_value()
          : !next.empty() && contains("smhB", next) &&
                (words.start(first + 1) < cell.end || cell.unit.kind == Unit::Kind::kTime ||
                 (next == "h" && contains(words.text(first, first), ".")));
  return is_unit || (cell.before == ' ' && !next.empty()) ? first + 1 : first;
}

bool cut_unusual(const Words& words, const TableCells& cells, FieldPlace* fields) {
  return (cells.is_aligned && (cut_in_order(words, cells.cells, {}, fields) ||
                               cut_by_position(words, cells.cells, fields))) ||
         cut_in_order(words, cells.cells, {.by_position = cells.is_aligned, .finds_units = true},
                      fields) ||
         cut_with_long_text(words, cells.cells, fields);
}

bool cut_by_place(const Words& words, std::span<const TableCells::Cell> cells, FieldPlace* fields) {
  const auto distance = [&](std::size_t word, std::size_t index) {
    return std::int64_t{std::max(words.start(word), cells[index].start)} -
           std::min(words.end(word), cells[index].end);
  };
  std::size_t numbers = 0;
  std::size_t first = 0;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    std::size_t end = first;
    for (; end < words.count && index + 1 < cells.size(); ++end) {
      const std::int64_t to_next = distance(end, index + 1);
      if (to_next < 0 && distance(end, index) < 0) return false;  // two that have run together
      const bool follows = end > first && words.has_close_neighbour(end - 1) && to_next >= 0;
      // The words of one cell stay together.
      std::size_t last = end;
      while (!follows && distance(end, index) >= 0 && words.has_close_neighbour(last) &&
             distance(last, index + 1) >= 0) {
        ++last;
      }
      if (!follows && distance(last, index + 1) < distance(end, index)) break;
    }
    if (index + 1 == cells.size()) end = words.count;
    const std::string_view text =
        end > first ? words.text(first, end - 1) : std::string_view(words.line, words.line);
    if (!can_hold(cells[index], text) || (index == 0 && text.empty())) return false;
    fields[index] = words.place(text);
    first = end;
    numbers += cells[index].kind <= TableCells::Kind::kDigits && !text.empty() && is_digit(text[0])
                   ? 1
                   : 0;
  }
  // Any line has words that stand somewhere.
  return numbers > 0 && words.count > 1;
}

bool take_separated(std::string_view& line, char separator, std::string_view& cell) {
  const auto is_padding = [=](char c) { return is_blank(c) && c != separator; };
  take_while(line, is_padding);
  std::size_t quote = line.starts_with('"') ? line.find('"', 1) : kNowhere;
  while (quote != kNowhere && line.substr(quote + 1).starts_with('"')) {
    quote = line.find('"', quote + 2);
  }
  std::size_t end = quote == kNowhere ? 0 : quote;
  while (end < line.size() && line[end] != separator) ++end;
  cell = trim_right(line.substr(0, end));
  if (quote != kNowhere && quote + 1 == cell.size()) cell = trim(cell.substr(1, quote - 1));
  const bool has_more = end < line.size();
  line.remove_prefix(has_more ? end + 1 : end);
  return has_more;
}

bool cut_separated(const Words& words, const TableCells& cells, FieldPlace* fields) {
  std::string_view line(words.line, words.size);
  bool has_more = true;
  for (const TableCells::Cell& cell : cells.cells) {
    std::string_view text = line;
    // Tools that print tabs leave out the last numbers where they have none.
    if (!has_more && (cells.separator != '\t' || cell.kind != TableCells::Kind::kNumber ||
                      &cell - cells.cells.data() <= std::ssize(cells.cells) / 2)) {
      return false;
    }
    has_more = take_separated(line, cells.separator.value_or(','), text);
    if (!can_hold(cell, text)) return false;
    *fields++ = words.place(text);
  }
  // Free text is not always quoted.
  return trim(line).empty() || cells.cells.back().kind == TableCells::Kind::kRest;
}

}  // namespace fifomux
