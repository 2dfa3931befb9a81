#pragma once

#include <string>
#include <string_view>

#include "parse/table/plan.hpp"

namespace fifomux::table {

/// Says which field of a skipped line is at fault, and gives an option that would read the line.
/// Empty if there is no more to say than reason_for() does. `plan` is that of the open table.
std::string remedy_for(std::string_view line, Skip why, const ParseSettings& settings,
                       const Plan* plan);

}  // namespace fifomux::table
