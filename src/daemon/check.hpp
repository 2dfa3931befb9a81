#pragma once

#include <optional>

#include "config/settings.hpp"
#include "os/process.hpp"

namespace fifomux {

/// Warns if the spool is there, and this user may not write to it.
void check_spool_access(const DaemonSettings& settings);

/// --check: prints the settings in force for each input, and warns of what would keep one from
/// being read. Touches no sink, and reads no FIFO. Throws SettingError.
void check_configuration(const Config& config, const std::optional<Account>& account);

}  // namespace fifomux
