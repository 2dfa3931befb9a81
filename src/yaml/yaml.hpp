#pragma once

#include <string>

#include "yaml/value.hpp"

namespace fifomux {

/// The one document in `text`, with its aliases and merge keys resolved. Throws SettingError,
/// naming the file and the line.
Value read_yaml(const std::string& text, const std::string& file_name);

}  // namespace fifomux
