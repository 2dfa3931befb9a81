#pragma once

#include <string>

#include "config/settings.hpp"

namespace fifomux {

/// Adds the settings, rules and inputs of a YAML text to `config`. Throws SettingError.
void read_config_text(const std::string& text, const std::string& file_name, Config& config);
void read_config_file(const std::string& path, Config& config);

}  // namespace fifomux
