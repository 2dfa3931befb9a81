#pragma once

#include <chrono>
#include <optional>

#include "base/units.hpp"

namespace fifomux {

/// How far ahead of our clock a printed time may be. A live tracer may round its time up, and that
/// must not throw its line back a whole day.
inline constexpr std::chrono::seconds kClockSkew{2};

/// Converts a time in this host's zone. When summer time ends, an hour comes twice. The earlier one
/// is taken, unless that would go back behind `last`, the previous time of the same input; or, with
/// no such time, unless the later one has only just passed.
Timestamp from_local_time(std::chrono::sys_days date, std::chrono::seconds time_of_day,
                          Timestamp now, std::optional<Timestamp> last);

}  // namespace fifomux
