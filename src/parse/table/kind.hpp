#pragma once

#include "parse/table/observed.hpp"

// Decides what a row of a table stands for: a key's value, one event, or else the sum of many.

namespace fifomux::table {

/// Whether it is keys and then one value, which are named as if there were no header.
bool is_keys_and_value(Columns columns, bool in_default_widths);
/// Whether each row is one event. `is_timestamped` says that a time stands above the header, or in
/// it.
bool is_of_events(Columns columns, bool is_timestamped);

}  // namespace fifomux::table
