#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "metric/units.hpp"

namespace fifomux {

/// A time as a tracer printed it: DTrace's %Y or %T, an ISO date and time, or HH:MM:SS.
struct TimeLine {
  std::optional<std::chrono::year_month_day> date;
  std::chrono::seconds time_of_day{};
  std::optional<std::chrono::minutes> utc_offset;  // otherwise the time is local
  std::string_view rest;                           // of the line

  /// A time without a date takes the latest date that does not put it after `now`.
  [[nodiscard]] Timestamp resolve(Timestamp now) const;
};

/// Reads a time at the start of a line.
std::optional<TimeLine> read_time_line(std::string_view line);

}  // namespace fifomux
