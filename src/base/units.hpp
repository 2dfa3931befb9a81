#pragma once

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fifomux {

using Duration = std::chrono::milliseconds;
using Bytes = std::uint64_t;
using Timestamp = std::chrono::sys_seconds;
using Instant = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::sys_time<Duration>;

/// The time, twice: the wall clock stamps points, and the steady one measures durations.
struct Moment {
  WallTime wall;
  Instant steady;
};

inline constexpr Bytes kKiB = 1024;
inline constexpr Bytes kMiB = 1024 * kKiB;
inline constexpr Bytes kGiB = 1024 * kMiB;

/// A fault in the usage or the configuration. Its text names the remedy; callers add the place.
struct SettingError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// These read settings, and throw SettingError.
Duration parse_duration(std::string_view text);
Bytes parse_size(std::string_view text);
std::size_t parse_positive(std::string_view text);
bool parse_switch(std::string_view text);

std::string duration_text(Duration duration);
std::string size_text(Bytes size);
/// "1 row" or "2 rows", for a noun whose plural ends in a plain s.
std::string count_text(std::uint64_t count, std::string_view noun);

}  // namespace fifomux
