#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "parse/table/plan.hpp"

// Rows that are whole only together with the line above them.

namespace fifomux::table {

/// Whether the line is one name, so long that the rest of its row may be on the next.
bool may_be_wrapped(std::string_view line, std::string_view header);
/// The two as one line, if `rest` leaves the first column blank.
std::optional<std::string> unwrapped(std::string_view name, std::string_view rest);

/// If a tree's branches are drawn before the row, the same with blanks for them.
std::optional<std::string> with_branches_as_blanks(std::string_view row);

/// If the row leaves its first labels or its time blank, the same with those of the row `above`.
std::optional<std::string> with_carried_labels(std::string_view row, std::string_view above,
                                               const Plan& plan);

}  // namespace fifomux::table
