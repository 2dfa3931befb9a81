#include "parse/local_time.hpp"

#include <algorithm>
#include <ctime>

namespace fifomux {
namespace {

struct LocalTime {
  Timestamp time;
  int is_summer;  // as mktime() leaves tm_isdst
};

/// `is_summer` is as tm_isdst: 1, 0, or -1 to let the system decide.
LocalTime make_local_time(std::chrono::sys_days date, std::chrono::seconds time_of_day,
                          int is_summer) {
  const std::chrono::year_month_day civil(date);
  const std::chrono::hh_mm_ss clock(time_of_day);
  std::tm local{};
  local.tm_year = static_cast<int>(civil.year()) - 1900;
  local.tm_mon = static_cast<int>(static_cast<unsigned>(civil.month())) - 1;
  local.tm_mday = static_cast<int>(static_cast<unsigned>(civil.day()));
  local.tm_hour = static_cast<int>(clock.hours().count());
  local.tm_min = static_cast<int>(clock.minutes().count());
  local.tm_sec = static_cast<int>(clock.seconds().count());
  local.tm_isdst = is_summer;
  const Timestamp time(std::chrono::seconds(std::mktime(&local)));
  return {time, local.tm_isdst};
}

}  // namespace

Timestamp from_local_time(std::chrono::sys_days date, std::chrono::seconds time_of_day,
                          Timestamp now, std::optional<Timestamp> last) {
  const LocalTime usual = make_local_time(date, time_of_day, -1);
  // mktime() accepts the opposite flag only for a time that comes twice.
  const int opposite = usual.is_summer > 0 ? 0 : 1;
  const LocalTime other = make_local_time(date, time_of_day, opposite);
  if (other.is_summer != opposite) return usual.time;
  const auto [first, second] = std::minmax(usual.time, other.time);
  // Rows may be a little out of order, so going back by up to a minute is allowed.
  if (last) return first + (second - first) / 60 < *last ? second : first;
  const bool has_just_passed = second <= now + kClockSkew && now - second < second - first;
  return has_just_passed ? second : first;
}

}  // namespace fifomux
