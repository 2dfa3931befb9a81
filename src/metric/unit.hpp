#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fifomux {

struct Unit {
  enum class Kind : std::uint8_t { kNone, kThings, kSize, kTime };

  Kind kind = Kind::kNone;
  double factor = 1;           // in bytes or nanoseconds
  bool has_decimal_k = false;  // so k is 1000 and K is 1024

  bool operator==(const Unit&) const = default;
};

inline constexpr std::string_view kMultiples = "kmgtp";

/// "KB", "MiB", "usecs" and the like, in any case.
std::optional<Unit> read_unit(std::string_view word);

/// "nanoseconds" to "seconds", or else empty.
std::string_view name_of_time(double nanoseconds);

}  // namespace fifomux
