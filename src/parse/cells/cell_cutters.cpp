#include "parse/cells/cell_cutters.hpp"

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

bool is_unusual_number(std::string_view text, const TableCells::Cell& cell) {
  return cell.read(text).has_value();
}

std::optional<std::size_t> last_of_time_or_number(const Words& words, std::size_t first) {
  const std::string_view rest = words.text(first, words.count - 1);
  std::size_t last = first;
  if (const auto time = read_time_line(rest)) {
    const auto end = static_cast<std::size_t>(time->rest.data() - words.line);
    while (last + 1 < words.count && (time->rest.empty() || words.end(last + 1) <= end)) ++last;
    return last;
  }
  if (!read_local_number(words.text(first, first))) return std::nullopt;
  const std::string_view next =
      words.has_close_neighbour(first) ? words.text(first + 1, first + 1) : "";
  return next.size() > 1 && read_unit(next) ? first + 1 : first;
}

bool cut_unusual(const Words& words, const TableCells& cells, FieldPlace* fields) {
  return (cells.is_aligned && (cut_in_order(words, cells.cells, {}, fields) ||
                               cut_by_position(words, cells.cells, fields))) ||
         cut_with_long_text(words, cells.cells, fields);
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
    if (!has_more) return false;
    has_more = take_separated(line, cells.separator.value_or(','), text);
    if (!can_hold(cell, text)) return false;
    *fields++ = words.place(text);
  }
  // Free text is not always quoted.
  return trim(line).empty() || cells.cells.back().kind == TableCells::Kind::kRest;
}

}  // namespace fifomux
