#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "run/script/script.hpp"

// What the formats of a script's printf() and printa() say.

namespace fifomux::run {

/// Whether it prints the values of a map one by one, on a timer or at the end.
bool reports_values(const Script& script, const Clause& clause);

/// The outputs that are no data: all but the rows under a header, and lines of nothing but a time.
/// A script with no header and no aggregation to send has only its text, and so has none.
std::vector<const Action*> outputs_that_are_no_data(const Script& script, bool sends_aggregations);

/// A format that prints the keys as `print` does, such as an address as its symbol, but in DTrace's
/// default widths. Empty if the default format will do.
std::string keys_in_default_widths(const Script& script, const Use& print, std::size_t count);

}  // namespace fifomux::run
