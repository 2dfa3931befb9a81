#include "parse/time_line.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "parse/text.hpp"

namespace fifomux {
namespace {

using namespace std::chrono;

std::optional<int> take_number(std::string_view& text, std::size_t fewest, std::size_t most) {
  const std::string_view digits = take_while(text, is_digit);
  if (digits.size() < fewest || digits.size() > most) return std::nullopt;
  return static_cast<int>(parse_int64(digits).value_or(0));
}

std::optional<int> take_month(std::string_view& text) {
  constexpr std::array<std::string_view, 12> kMonths{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const auto* const found = std::ranges::find(kMonths, take_word(text));
  if (found == kMonths.end()) return std::nullopt;
  text = trim_left(text);
  return static_cast<int>(found - kMonths.begin()) + 1;
}

std::optional<year_month_day> take_date(std::string_view& text) {
  std::string_view rest = text;
  std::optional<int> y;
  std::optional<int> m;
  std::optional<int> d;
  if (rest.size() > 5 && rest[3] == ',' && is_upper(rest[0])) {  // Tue, 04 Mar 2031
    rest.remove_prefix(5);
    d = take_number(rest, 1, 2);
    m = take_month(rest);
    y = take_number(rest, 4, 4);
  } else if (y = take_number(rest, 4, 4); y && take(rest, "-")) {  // 2031-03-04
    m = take_number(rest, 2, 2);
    if (take(rest, "-")) d = take_number(rest, 2, 2);
    take(rest, "T");
  } else if (y) {  // 2031 Mar  4
    m = take_month(rest);
    d = take_number(rest, 1, 2);
  }
  if (!y || !m || !d) return std::nullopt;
  const year_month_day date{year(*y), month(static_cast<unsigned>(*m)),
                            day(static_cast<unsigned>(*d))};
  if (!date.ok()) return std::nullopt;
  text = trim_left(rest);
  return date;
}

std::optional<seconds> take_time_of_day(std::string_view& text) {
  const auto h = take_number(text, 1, 2);
  const auto m = h && take(text, ":") ? take_number(text, 2, 2) : std::nullopt;
  const auto s = m && take(text, ":") ? take_number(text, 2, 2) : std::nullopt;
  if (!h || !m || !s || *h > 23 || *m > 59 || *s > 60) return std::nullopt;
  if (take(text, ".")) take_while(text, is_digit);
  return hours(*h) + minutes(*m) + seconds(*s);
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
  std::string_view word = take_word(rest);
  if (word.ends_with(',')) word.remove_suffix(1);
  const bool is_last = trim(rest).empty();
  // After a bare time, "-12" is more likely a value than a zone.
  if (word.empty() || (!time.date && (!is_last || (!is_upper(word[0]) && word.size() < 5)))) return;
  time.utc_offset = zone_offset(word);
  if (time.utc_offset || (time.date && is_last && std::ranges::all_of(word, is_upper))) text = rest;
}

Timestamp on_day(sys_days date, const TimeLine& time) {
  if (time.utc_offset) return date + time.time_of_day - *time.utc_offset;
  const year_month_day civil(date);
  const hh_mm_ss clock(time.time_of_day);
  std::tm local{};
  local.tm_year = static_cast<int>(civil.year()) - 1900;
  local.tm_mon = static_cast<int>(static_cast<unsigned>(civil.month())) - 1;
  local.tm_mday = static_cast<int>(static_cast<unsigned>(civil.day()));
  local.tm_hour = static_cast<int>(clock.hours().count());
  local.tm_min = static_cast<int>(clock.minutes().count());
  local.tm_sec = static_cast<int>(clock.seconds().count());
  local.tm_isdst = -1;
  return Timestamp(seconds(std::mktime(&local)));
}

}  // namespace

Timestamp TimeLine::resolve(Timestamp now) const {
  if (date) return on_day(*date, *this);
  // A live tracer's clock may round up; that must not throw its line back a whole day.
  constexpr seconds kSkew{2};
  sys_days day = floor<days>(now) + days(1);
  while (on_day(day, *this) > now + kSkew) day -= days(1);
  return on_day(day, *this);
}

std::optional<TimeLine> read_time_line(std::string_view line) {
  line = trim_left(line);
  const bool bracketed = take(line, "[");
  TimeLine time;
  time.date = take_date(line);
  const auto time_of_day = take_time_of_day(line);
  if (!time_of_day || (bracketed && !take(line, "]"))) return std::nullopt;
  time.time_of_day = *time_of_day;
  take_zone(line, time);
  if (!line.empty() && !is_blank(line[0]) && line[0] != ',' && line[0] != ':') return std::nullopt;
  time.rest = trim(line);
  return time;
}

}  // namespace fifomux
