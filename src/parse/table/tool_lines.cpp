#include "parse/table/tool_lines.hpp"

namespace fifomux::table {

ToolLine read_tool_line(std::string_view line, const Tool& tool) {
  using Kind = ToolLine::Kind;
  if (matches(tool.pass_over, line)) return {Kind::kNoData, {&tool}};
  if (matches(tool.since_boot_after, line)) return {Kind::kSinceBoot, {&tool}};
  if (matches(tool.totals_after, line)) return {Kind::kTotals, {&tool}};
  for (std::size_t level = 0; level < tool.titles.size(); ++level) {
    if (matches(tool.titles[level], line)) return {Kind::kTitle, {&tool}, level};
  }
  for (const ToolTable& table : tool.tables) {
    if (matches(table.rows, line)) return {Kind::kRow, {&tool, &table}};
  }
  return {};
}

ToolLine read_tool_line(std::string_view line, const ParseSettings& settings) {
  for (const Tool* tool : tools_that_may_print(line, settings)) {
    const ToolLine found = read_tool_line(line, *tool);
    if (found.kind != ToolLine::Kind::kNone) return found;
  }
  return {};
}

}  // namespace fifomux::table
