#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fifomux {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// A value or a sum. Integers and decimals are summed apart, so that integers stay exact.
class Number {
 public:
  /// The most that write() writes.
  static constexpr std::size_t kMaxText = 48;

  constexpr Number() = default;
  constexpr explicit Number(Int128 integer) : integer_(integer) {}
  static Number real(double value);

  /// Reads `-12`, `+3` or `0.25`. Hex, exponents and `nan` are words, not values.
  static std::optional<Number> parse(std::string_view text);

  [[nodiscard]] bool is_exact() const { return real_ == 0; }
  [[nodiscard]] Int128 integer() const { return integer_; }
  [[nodiscard]] double to_double() const { return static_cast<double>(integer_) + real_; }
  [[nodiscard]] bool fits_int64() const {
    return is_exact() && integer_ == static_cast<std::int64_t>(integer_);
  }

  Number& operator+=(std::int64_t other) {
    integer_ += other;
    return *this;
  }
  Number& operator+=(const Number& other);
  [[nodiscard]] Number operator-(const Number& other) const;
  [[nodiscard]] Number times(double factor) const;
  [[nodiscard]] Number over(double divisor) const;

  std::partial_ordering operator<=>(const Number& other) const;
  bool operator==(const Number& other) const { return std::is_eq(*this <=> other); }

  /// Writes the number at `out`, which has room for kMaxText bytes, and returns its end.
  char* write(char* out) const;
  [[nodiscard]] std::string text() const;

 private:
  Int128 integer_ = 0;
  double real_ = 0;
};

/// Reads an optional minus sign and digits, and nothing else.
std::optional<std::int64_t> parse_int64(std::string_view text);

}  // namespace fifomux
