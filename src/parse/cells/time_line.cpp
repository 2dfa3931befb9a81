#include "parse/cells/time_line.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <span>
#include <string>

#include "base/words.hpp"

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

namespace {

using namespace std::chrono;

std::optional<int> take_number(std::string_view& text, std::size_t fewest, std::size_t most) {
  const std::string_view digits = take_while(text, is_digit);
  if (digits.size() < fewest || digits.size() > most) return std::nullopt;
  return static_cast<int>(parse_int64(digits).value_or(0));
}

constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays{"sunday",   "monday", "tuesday", "wednesday",
                                                    "thursday", "friday", "saturday"};

/// The index of the name that `word` is, whole or in three letters.
std::optional<unsigned> index_of_name(std::string_view word,
                                      std::span<const std::string_view> names) {
  if (word.size() < 3 || word.size() > names[0].size() + 3) return std::nullopt;
  const std::string lower = lower_case(word);
  const auto found = std::ranges::find_if(
      names, [&](std::string_view name) { return lower == name || lower == name.substr(0, 3); });
  if (found == names.end()) return std::nullopt;
  return static_cast<unsigned>(found - names.begin());
}

std::optional<unsigned> take_name(std::string_view& text, std::span<const std::string_view> names) {
  std::string_view rest = trim_left(text);
  if (rest.empty() || !is_upper(rest[0])) return std::nullopt;
  const auto index = index_of_name(take_while(rest, is_letter), names);
  take(rest, ",");
  if (index) text = trim_left(rest);
  return index;
}

struct Date {
  std::optional<int> y;
  std::optional<int> m;
  std::optional<int> d;
};

std::optional<int> take_month(std::string_view& text) {
  const auto index = take_name(text, kMonths);
  return index ? std::optional(static_cast<int>(*index) + 1) : std::nullopt;
}

std::optional<int> take_year(std::string_view& text) {
  std::string_view rest = trim_left(text);
  const auto year = take_number(rest, 4, 4);
  if (year) text = rest;
  return year;
}

Date take_date_fields(std::string_view& text) {
  Date date;
  if (date.m = take_month(text); date.m) {  // Mar  4
    date.d = take_number(text, 1, 2);
    date.y = take_year(text);
    return date;
  }
  date.y = take_year(text);
  if (date.y && (take(text, "-") || take(text, "/"))) {  // 2031-03-04
    date.m = take_number(text, 2, 2);
    if (take(text, "-") || take(text, "/")) date.d = take_number(text, 2, 2);
    take(text, "T");
  } else if (date.y) {  // 2031 Mar  4
    date.m = take_month(text);
    date.d = take_number(text, 1, 2);
  } else if (date.d = take_number(text, 1, 2); take(text, "/")) {  // 03/04/31, as in the C locale
    date.m = std::exchange(date.d, take_number(text, 2, 2));
    if (date.m > 12) std::swap(date.m, date.d);
    date.y = take(text, "/") ? take_number(text, 2, 4) : std::nullopt;
    if (date.y && *date.y < 100) *date.y += 2000;
  } else {  // 04 Mar 2031
    date.m = take_month(text);
    date.y = take_year(text);
  }
  return date;
}

/// Returns the day of the week, if that was printed.
std::optional<weekday> take_date(std::string_view& text, TimeLine& time) {
  std::string_view rest = text;
  const auto day_of_week = take_name(rest, kWeekdays);
  const auto [y, m, d] = take_date_fields(rest);
  if (!m || !d) return std::nullopt;
  time.date = month(static_cast<unsigned>(*m)) / day(static_cast<unsigned>(*d));
  if (y) time.year = year(*y);
  text = trim_left(rest);
  return day_of_week ? std::optional(weekday(*day_of_week)) : std::nullopt;
}

/// DTrace's %T prints the year of the ISO week, which is off by one for a few days at New Year.
void correct_year(TimeLine& time, weekday printed) {
  if (!time.date || !time.year) return;
  const month in = time.date->month();
  const year other = *time.year + years(in == January ? 1 : in == December ? -1 : 0);
  if (weekday(sys_days(other / *time.date)) == printed) time.year = other;
}

std::optional<seconds> take_time_of_day(std::string_view& text) {
  const auto h = take_number(text, 1, 2);
  const auto m = h && take(text, ":") ? take_number(text, 2, 2) : std::nullopt;
  const auto s = m && take(text, ":") ? take_number(text, 2, 2) : std::nullopt;
  if (!h || !m || !s || *h > 23 || *m > 59 || *s > 60) return std::nullopt;
  if (take(text, ".")) take_while(text, is_digit);
  hours hour(*h);
  std::string_view rest = text;
  take(rest, " ");
  if (const std::string_view half = take_while(rest, is_letter);
      (half == "AM" || half == "PM") && *h >= 1 && *h <= 12) {
    hour = make24(hour, half == "PM");
    text = rest;
  }
  return hour + minutes(*m) + seconds(*s);
}

std::optional<minutes> zone_offset(std::string_view name) {
  struct Zone {
    std::string_view name;
    int hours;
  };
  // Only names that mean one thing. CST, IST and BST do not, so they are read as local time.
  static constexpr std::array<Zone, 19> kZones{{{"UTC", 0},
                                                {"GMT", 0},
                                                {"Z", 0},
                                                {"WET", 0},
                                                {"WEST", 1},
                                                {"CET", 1},
                                                {"CEST", 2},
                                                {"EET", 2},
                                                {"EEST", 3},
                                                {"MSK", 3},
                                                {"JST", 9},
                                                {"KST", 9},
                                                {"EST", -5},
                                                {"EDT", -4},
                                                {"CDT", -5},
                                                {"MST", -7},
                                                {"MDT", -6},
                                                {"PST", -8},
                                                {"PDT", -7}}};
  if (const auto* const zone = std::ranges::find(kZones, name, &Zone::name); zone != kZones.end()) {
    return hours(zone->hours);
  }
  const bool west = take(name, "-");
  if (!west && !take(name, "+")) return std::nullopt;
  std::string_view h = name.substr(0, 2);
  name.remove_prefix(h.size());
  take(name, ":");
  const auto whole = take_number(h, 2, 2);
  const auto part = name.empty() ? 0 : take_number(name, 2, 2);
  if (!whole || !part || !name.empty()) return std::nullopt;
  return (hours(*whole) + minutes(*part)) * (west ? -1 : 1);
}

void take_zone(std::string_view& text, TimeLine& time) {
  std::string_view rest = text;
  if (rest.starts_with("  ")) return;
  std::string_view word = take_word(rest);
  if (word.ends_with(',')) word.remove_suffix(1);
  std::string_view after_year = rest;
  if (!time.year) take_year(after_year);
  const bool is_last = trim(after_year).empty();
  // After a bare time, "-12" is more likely a value than a zone.
  if (word.empty() || (!time.date && (!is_last || (!is_upper(word[0]) && word.size() < 5)))) return;
  time.utc_offset = zone_offset(word);
  if (time.utc_offset || (time.date && is_last && std::ranges::all_of(word, is_upper))) text = rest;
}

}  // namespace

Timestamp TimeLine::resolve(Timestamp now, std::optional<Timestamp> last) const {
  const auto on = [&](sys_days day) -> Timestamp {
    if (utc_offset) return day + time_of_day - *utc_offset;
    return from_local_time(day, time_of_day, now, last);
  };
  if (date && year) return on(*year / *date);
  sys_days day = floor<days>(now) + days(1);
  if (date) {
    const std::chrono::year latest = year_month_day(day).year();
    return on((sys_days(latest / *date) <= day ? latest : latest - years(1)) / *date);
  }
  while (on(day) > now + kClockSkew) day -= days(1);
  return on(day);
}

std::optional<TimeLine> read_time_line(std::string_view line) {
  if (!contains(line, ":")) return std::nullopt;
  line = trim_left(line);
  const bool bracketed = take(line, "[");
  TimeLine time;
  const auto day_of_week = take_date(line, time);
  const auto time_of_day = take_time_of_day(line);
  if (!time_of_day) return std::nullopt;
  time.time_of_day = *time_of_day;
  const bool is_closed = bracketed && take(line, "]");
  take_zone(line, time);
  // Only date(1) and ctime(3) put the year last, and both begin with the day of the week.
  if (day_of_week && !time.year) {
    if (const auto last = take_year(line)) time.year = year(*last);
  }
  if (bracketed && !is_closed && !take(line, "]")) return std::nullopt;
  if (day_of_week) correct_year(time, *day_of_week);
  if (time.date && !(time.year ? (*time.year / *time.date).ok() : time.date->ok())) {
    return std::nullopt;
  }
  if (!line.empty() && !is_blank(line[0]) && !contains(",:;", line.substr(0, 1))) {
    return std::nullopt;
  }
  time.rest = trim(line);
  return time;
}

std::optional<TimeLine> read_time_cell(std::string_view cell) {
  if (auto time = read_time_line(cell)) return time;
  constexpr std::size_t kDigitsOfSeconds = 10;
  const std::string_view digits = take_while(cell, is_digit);
  const bool is_epoch = digits.size() >= kDigitsOfSeconds && digits.size() <= 19 &&
                        digits.size() % 3 == 1 && digits[0] >= '1' && digits[0] <= '3';
  if (!is_epoch) return std::nullopt;
  const sys_seconds time(seconds(parse_int64(digits.substr(0, kDigitsOfSeconds)).value_or(0)));
  const year_month_day date(floor<days>(time));
  return TimeLine{date.month() / date.day(), date.year(), time - floor<days>(time), minutes(0)};
}

bool is_calendar_word(std::string_view word) {
  return index_of_name(word, kMonths) || index_of_name(word, kWeekdays) || word == "AM" ||
         word == "PM" || (!word.empty() && is_upper(word[0]) && zone_offset(word));
}

}  // namespace fifomux
