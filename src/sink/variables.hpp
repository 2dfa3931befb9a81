#pragma once

#include <string>
#include <vector>

#include "metric/point.hpp"

// Variables of the environment, as OpenTelemetry writes them.

namespace fifomux {

/// Trimmed, and empty if it is not set.
std::string value_of_variable(const std::string& variable);
/// Reads a=1,b=2, with %XX in the values. Throws SettingError, which quotes nothing.
std::vector<Tag> pairs_in_variable(const std::string& variable);
SettingError malformed_pairs(const std::string& variable);

}  // namespace fifomux
