#pragma once

#include <cstdint>
#include <string_view>

#include "parse/table/toolbox.hpp"

namespace fifomux::table {

/// What a line is by a tool's description, other than a header or a row under one.
struct ToolLine {
  enum class Kind : std::uint8_t { kNone, kNoData, kTitle, kSinceBoot, kTotals, kRow };

  Kind kind = Kind::kNone;
  KnownTable of;  // with a table only for a row
};

/// If the tool `is_chosen` by the user, any name and number is a row of it.
ToolLine read_tool_line(std::string_view line, const Tool& tool, bool is_chosen = false);
/// The same, by the first tool that knows the line.
ToolLine read_tool_line(std::string_view line, const ParseSettings& settings);

}  // namespace fifomux::table
