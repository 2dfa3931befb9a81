#include "metric/unit.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/words.hpp"

namespace fifomux {
namespace {

struct Spellings {
  double nanoseconds;
  std::string_view name;
  std::string_view words;
};
constexpr std::array<Spellings, 4> kTimes{{{1, "nanoseconds", "ns nsec nsecs nseconds"},
                                           {1e3, "microseconds", "us usec usecs useconds \u00B5s"},
                                           {1e6, "milliseconds", "ms msec msecs mseconds"},
                                           {1e9, "seconds", "s sec secs"}}};

}  // namespace

std::optional<Unit> read_unit(std::string_view word) {
  const std::string lower = lower_case(word);
  for (auto [nanoseconds, name, words] : kTimes) {
    while (!words.empty()) {
      if (take_word(words) == lower || name == lower) return Unit{Unit::Kind::kTime, nanoseconds};
    }
  }
  std::string_view rest = lower;
  const std::size_t power = rest.empty() ? kNowhere : kMultiples.find(rest[0]);
  if (power != kNowhere) rest.remove_prefix(rest.substr(1).starts_with('i') ? 2 : 1);
  if (rest != "b" && rest != "byte" && rest != "bytes") return std::nullopt;
  return Unit{Unit::Kind::kSize, power == kNowhere ? 1 : std::pow(1024, power + 1)};
}

std::string_view name_of_time(double nanoseconds) {
  const auto* found = std::ranges::find(kTimes, nanoseconds, &Spellings::nanoseconds);
  return found != kTimes.end() ? found->name : "";
}

}  // namespace fifomux
