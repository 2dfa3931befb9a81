#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "parse/table/plan.hpp"

namespace fifomux::table {

/// The plan that suits all of a new table's first `lines`, whatever their order, or else null.
/// `first` is what the first of them showed by itself. If `is_whole_report`, a line or a pause
/// ended them.
std::unique_ptr<Plan> plan_for_all(const Plan& first, std::span<const std::string_view> lines,
                                   bool is_whole_report, const ParseSettings& settings);

}  // namespace fifomux::table
