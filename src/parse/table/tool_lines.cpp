#include "parse/table/tool_lines.hpp"

#include "base/words.hpp"

namespace fifomux::table {

ToolLine read_tool_line(std::string_view line, const Tool& tool, bool is_chosen) {
  using Kind = ToolLine::Kind;
  if (matches(tool.since_boot_after, line)) return {Kind::kSinceBoot, {&tool}};
  if (matches(tool.totals_after, line)) return {Kind::kTotals, {&tool}};
  if (matches(tool.pass_over, line)) return {Kind::kNoData, {&tool}};
  for (const auto& level : tool.titles) {
    for (const Tool::Title& title : level) {
      if (matches(title.glob, line)) return {Kind::kTitle, {&tool}};
    }
  }
  for (const ToolTable& table : tool.tables) {
    if (matches(table.rows, line)) return {Kind::kRow, {&tool, &table}};
  }
  const bool has_rows = is_chosen && !tool.tables.empty() && !tool.tables[0].rows.empty();
  return has_rows && is_number(take_last_word(line)) && count_words(line) == 1
             ? ToolLine{Kind::kRow, {&tool, tool.tables.data()}}
             : ToolLine();
}

ToolLine read_tool_line(std::string_view line, const ParseSettings& settings) {
  for (const Tool* tool : tools_that_may_print(line, settings)) {
    const ToolLine found = read_tool_line(line, *tool);
    if (found.kind != ToolLine::Kind::kNone) return found;
  }
  return {};
}

}  // namespace fifomux::table
