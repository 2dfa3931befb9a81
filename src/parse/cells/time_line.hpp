#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <utility>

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

/// A time as a tool printed it: a time of day, in 12 or 24 hours, perhaps after a date.
struct TimeLine {
  std::optional<std::chrono::month_day> date;
  std::optional<std::chrono::year> year;
  std::chrono::seconds time_of_day{};
  std::optional<std::chrono::minutes> utc_offset;  // otherwise the time is local
  std::string_view rest;                           // of the line

  /// A time without a date or a year takes the latest that does not put it after `now`. In the hour
  /// that autumn repeats, it does not go back behind the `last` time of its input.
  [[nodiscard]] Timestamp resolve(Timestamp now, std::optional<Timestamp> last = {}) const;

  /// `rest` is a view, and is left out.
  void persist(auto& archive) {
    using Date = std::pair<unsigned, unsigned>;
    const auto day =
        archive.pass(date ? std::optional(Date(date->month(), date->day())) : std::nullopt);
    const auto number = archive.pass(year ? std::optional<int>(*year) : std::nullopt);
    if (day) date = std::chrono::month(day->first) / std::chrono::day(day->second);
    if (number) year = std::chrono::year(*number);
    archive(time_of_day, utc_offset);
  }
};

/// Reads a time at the start of a line.
std::optional<TimeLine> read_time_line(std::string_view line);

/// Reads a cell that is known to hold a time. That may also be a count since 1970, of seconds or of
/// their thousandths, millionths or billionths.
std::optional<TimeLine> read_time_cell(std::string_view cell);

/// "Mar", "Tue", "PM" or "UTC", in any case.
bool is_calendar_word(std::string_view word);

}  // namespace fifomux
