#pragma once

#include "run/script/script.hpp"
#include "run/script/sent.hpp"

namespace fifomux::run {

/// What makes a script declare each aggregation that it prints, and print those that it does not.
Additions additions_to(const Script& script, const AdditionSettings& settings);

}  // namespace fifomux::run
