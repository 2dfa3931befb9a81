#pragma once

#include "run/plan.hpp"

namespace fifomux::run {

/// Keeps the command running until a signal says otherwise. Returns the exit status. Throws
/// SettingError if it cannot begin.
int supervise(const Settings& settings, const Plan& plan);

}  // namespace fifomux::run
