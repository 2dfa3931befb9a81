#pragma once

#include <list>
#include <string>
#include <vector>

#include "aggregate/aggregation.hpp"

namespace fifomux {

/// A warning, with its remedy, for each setting of a rule that can do nothing with what the rule
/// matches. A rule that matches nothing gets none.
std::vector<std::string> find_unsuited(const WindowSettings& settings,
                                       const std::list<Aggregation>& aggregations);

}  // namespace fifomux
