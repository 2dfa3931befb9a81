#pragma once

#include <string_view>

#include "run/script/aggregation.hpp"

namespace fifomux::run {

/// What the values of an aggregation are in, or a histogram's bounds. Empty unless all of its
/// updates plainly say the same.
std::string_view unit_of(const Script& script, const Aggregation& aggregation);

}  // namespace fifomux::run
