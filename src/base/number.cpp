#include "base/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace fifomux {
namespace {

// Far above any tracer's 20 digits, and far below the 38 at which a sum would overflow.
constexpr std::size_t kMaxDigits = 30;
constexpr std::size_t kFractionDigits = 18;
constexpr auto kPowersOfTen = [] {
  std::array<std::int64_t, kFractionDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();
constexpr double kLargestExactDouble = 0x1p53;

std::optional<Int128> read_digits(std::string_view text, std::size_t significant) {
  Int128 value = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_digit(text[i])) return std::nullopt;
    if (i < significant) value = value * 10 + (text[i] - '0');
  }
  return value;
}

bool is_whole(double value) {
  return std::abs(value) < kLargestExactDouble && value == std::trunc(value);
}

/// Writes what "%.15g" would, ten times as fast. Returns null if that has more than six decimals.
char* write_short_decimal(double value, char* out) {
  constexpr std::int64_t kScale = 1'000'000;
  const double size = std::abs(value) * kScale;
  if (!(size >= 100 && size < 1e15)) return nullptr;
  const auto millionths = static_cast<std::int64_t>(std::llrint(size));
  // Half a unit of the 15th digit is at least 5e-16 of the number.
  if (std::abs(size - static_cast<double>(millionths)) > size * 3e-16) return nullptr;
  if (value < 0) *out++ = '-';
  out = std::to_chars(out, out + kFractionDigits, millionths / kScale).ptr;
  char* end = std::to_chars(out, out + kFractionDigits, kScale + millionths % kScale).ptr;
  *out = '.';
  while (end[-1] == '0') --end;
  return end == out + 1 ? out : end;
}

}  // namespace

Number Number::real(double value) {
  if (is_whole(value)) return Number(static_cast<std::int64_t>(value));
  Number number;
  number.real_ = value;
  return number;
}

std::optional<Number> Number::parse(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view digits = text.substr(0, text.find('.'));
  if (digits.empty() || digits.size() > kMaxDigits) return std::nullopt;
  const auto whole = read_digits(digits, kMaxDigits);
  if (!whole) return std::nullopt;
  if (digits.size() == text.size()) return Number(negative ? -*whole : *whole);

  const std::string_view decimals = text.substr(digits.size() + 1);
  const auto fraction = read_digits(decimals, kFractionDigits);
  if (decimals.empty() || !fraction) return std::nullopt;
  Number number(*whole);
  number.fraction_ = static_cast<std::int64_t>(*fraction) *
                     kPowersOfTen[kFractionDigits - std::min(decimals.size(), kFractionDigits)];
  return negative ? number.negated() : number;
}

double Number::any_to_double() const {
  // With unlike signs, as in 1 - 0.999, adding the parts as doubles would cancel digits.
  const int borrow = integer_ > 0 && fraction_ < 0 ? 1 : integer_ < 0 && fraction_ > 0 ? -1 : 0;
  const Int128 whole = integer_ - borrow;
  const auto small = static_cast<std::int64_t>(whole);  // which converts without a call
  return (small == whole ? static_cast<double>(small) : static_cast<double>(whole)) +
         static_cast<double>(fraction_ + borrow * kOne) / static_cast<double>(kOne) + real_;
}

Number& Number::add(const Number& other) {
  const Int128 whole = other.integer_ + add_fraction(other.fraction_);
  Int128 sum = 0;
  if (__builtin_add_overflow(integer_, whole, &sum)) {
    real_ += static_cast<double>(whole);
  } else {
    integer_ = sum;
  }
  real_ += other.real_;
  return *this;
}

Number Number::negated() const {
  Number number(-integer_);
  number.fraction_ = -fraction_;
  number.real_ -= real_;  // so that no zero is negative
  return number;
}

std::partial_ordering Number::compare(const Number& other) const {
  if (real_ != 0 || other.real_ != 0) return to_double() <=> other.to_double();
  if (fraction_ >= 0 && other.fraction_ >= 0) {
    return integer_ == other.integer_ ? fraction_ <=> other.fraction_ : integer_ <=> other.integer_;
  }
  return (Number(*this) -= other).to_double() <=> 0;
}

Number Number::scaled(double factor) const {
  if (fits_int64() && is_whole(factor)) return Number(integer_ * static_cast<std::int64_t>(factor));
  return real(to_double() * factor);
}

Number Number::over(double divisor) const {
  if (divisor == 1) return *this;
  if (is_integer() && is_whole(divisor)) {
    const auto whole = static_cast<std::int64_t>(divisor);
    if (integer_ % whole == 0) return Number(integer_ / whole);
  }
  return real(to_double() / divisor);
}

char* Number::write(char* out) const {
  if (fits_int64()) return std::to_chars(out, out + kMaxText, int64()).ptr;
  if (is_integer()) return fmt::format_to(out, "{}", integer_);
  // 15 digits hide binary rounding: 3 times 0.1 is sent as 0.3.
  const double value = to_double();
  char* const end = write_short_decimal(value, out);
  return end != nullptr ? end : fmt::format_to(out, "{:.15g}", value);
}

std::string Number::text() const {
  std::array<char, kMaxText> buffer{};
  return {buffer.data(), write(buffer.data())};
}

std::optional<std::int64_t> parse_int64(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace fifomux
