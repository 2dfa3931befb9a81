#pragma once

#include "run/settings.hpp"

namespace fifomux::run {

/// Keeps the command running until a signal says otherwise. Returns the exit status. Throws
/// SettingError if it cannot begin.
int supervise(const Settings& settings);

}  // namespace fifomux::run
