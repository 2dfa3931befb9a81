#pragma once

#include "run/script/script.hpp"

namespace fifomux::run {

/// The text of a timer that prints values can be read as it is if it has only fresh counts, and no
/// map is printed whole beside it. Otherwise each map that it reads counts as printed there.
void add_printings_by_value(Script& script);

}  // namespace fifomux::run
