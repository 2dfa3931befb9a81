#include "parse/table/tool_lines.hpp"

namespace fifomux::table {

ToolLine read_tool_line(std::string_view line, const Tool& tool) {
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
