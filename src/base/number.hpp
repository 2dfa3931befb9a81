#pragma once

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fifomux {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// A value or a sum. What a tracer printed stays exact through sums and differences, to 18 decimal
/// places. Only quotients and scaled values are floating point.
class Number {
 public:
  /// The most that write() writes.
  static constexpr std::size_t kMaxText = 48;

  constexpr Number() = default;
  constexpr explicit Number(Int128 integer) : integer_(integer) {}
  static Number real(double value);
  /// `fraction` is in units of 1e-18, and less than 1.
  static Number decimal(std::int64_t whole, std::int64_t fraction) {
    Number number(whole);
    number.fraction_ = fraction;
    return number;
  }

  /// Reads `-12`, `+3` or `0.25`. Hex, exponents and `nan` are words, not values.
  static std::optional<Number> parse(std::string_view text);

  [[nodiscard]] bool is_integer() const {
    return (fraction_ | std::bit_cast<std::int64_t>(real_)) == 0;
  }
  [[nodiscard]] bool fits_int64() const { return is_integer() && integer_ == int64(); }
  /// These two are for a number that is_integer().
  [[nodiscard]] Int128 integer() const { return integer_; }
  [[nodiscard]] std::int64_t int64() const { return static_cast<std::int64_t>(integer_); }
  [[nodiscard]] double to_double() const {
    const bool is_plain = integer_ == int64() && integer_ >= 0 && fraction_ >= 0;
    if (!is_plain) return any_to_double();
    return static_cast<double>(int64()) +
           static_cast<double>(fraction_) / static_cast<double>(kOne) + real_;
  }

  Number& operator+=(const Number& other) {
    if (other.integer_ != other.int64() || other.real_ != 0) return add(other);
    integer_ += other.integer_ + add_fraction(other.fraction_);
    return *this;
  }
  Number& operator-=(const Number& other) {
    if (!other.fits_int64()) return add(other.negated());
    integer_ -= other.integer_;
    return *this;
  }
  [[nodiscard]] Number times(double factor) const { return factor == 1 ? *this : scaled(factor); }
  [[nodiscard]] Number over(double divisor) const;

  std::partial_ordering operator<=>(const Number& other) const {
    if (is_integer() && other.is_integer()) return integer_ <=> other.integer_;
    return compare(other);
  }
  bool operator==(const Number& other) const { return std::is_eq(*this <=> other); }

  /// Writes the number at `out`, which has room for kMaxText bytes, and returns its end.
  char* write(char* out) const;
  [[nodiscard]] std::string text() const;

  void persist(auto& archive) { archive(integer_, fraction_, real_); }

 private:
  static constexpr std::int64_t kOne = 1'000'000'000'000'000'000;

  /// Returns the carry.
  int add_fraction(std::int64_t fraction) {
    fraction_ += fraction;
    const int carry = static_cast<int>(fraction_ >= kOne) - static_cast<int>(fraction_ <= -kOne);
    fraction_ -= carry * kOne;
    return carry;
  }
  Number& add(const Number& other);
  [[nodiscard]] double any_to_double() const;
  [[nodiscard]] Number negated() const;
  [[nodiscard]] std::partial_ordering compare(const Number& other) const;
  [[nodiscard]] Number scaled(double factor) const;

  // The value is the sum of these three.
  Int128 integer_ = 0;
  std::int64_t fraction_ = 0;  // in units of 1e-18, and less than 1 in size
  double real_ = 0;
};

/// Reads an optional minus sign and digits, and nothing else.
std::optional<std::int64_t> parse_int64(std::string_view text);

}  // namespace fifomux
