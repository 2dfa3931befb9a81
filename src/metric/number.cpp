#include "metric/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace fifomux {
namespace {

// Far above any tracer's 20 digits, and far below the 38 at which a sum would overflow.
constexpr std::size_t kMaxDigits = 30;
constexpr std::size_t kMaxFractionDigits = 18;
constexpr double kLargestExactDouble = 0x1p53;

std::optional<Int128> read_digits(std::string_view text, std::size_t significant) {
  Int128 value = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] < '0' || text[i] > '9') return std::nullopt;
    if (i < significant) value = value * 10 + (text[i] - '0');
  }
  return value;
}

bool is_whole(double value) {
  return std::abs(value) < kLargestExactDouble && value == std::trunc(value);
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
  const auto fraction = read_digits(decimals, kMaxFractionDigits);
  if (decimals.empty() || !fraction) return std::nullopt;
  const double value = static_cast<double>(*whole) +
                       static_cast<double>(*fraction) /
                           std::pow(10.0, std::min(decimals.size(), kMaxFractionDigits));
  return real(negative ? -value : value);
}

Number& Number::operator+=(const Number& other) {
  Int128 sum = 0;
  if (__builtin_add_overflow(integer_, other.integer_, &sum)) {
    real_ += static_cast<double>(other.integer_);
  } else {
    integer_ = sum;
  }
  real_ += other.real_;
  return *this;
}

Number Number::operator-(const Number& other) const {
  Number difference(-other.integer_);
  difference.real_ = -other.real_;
  difference += *this;
  return difference;
}

Number Number::times(double factor) const {
  if (factor == 1) return *this;
  if (fits_int64() && is_whole(factor)) return Number(integer_ * static_cast<std::int64_t>(factor));
  return real(to_double() * factor);
}

Number Number::over(double divisor) const {
  if (is_exact() && is_whole(divisor)) {
    const auto whole = static_cast<std::int64_t>(divisor);
    if (integer_ % whole == 0) return Number(integer_ / whole);
  }
  return real(to_double() / divisor);
}

std::partial_ordering Number::operator<=>(const Number& other) const {
  if (is_exact() && other.is_exact()) return integer_ <=> other.integer_;
  return to_double() <=> other.to_double();
}

char* Number::write(char* out) const {
  if (fits_int64()) {
    return std::to_chars(out, out + kMaxText, static_cast<std::int64_t>(integer_)).ptr;
  }
  if (is_exact()) return fmt::format_to(out, "{}", integer_);
  // 15 digits hide binary rounding: 0.1 + 0.2 is sent as 0.3.
  return fmt::format_to(out, "{:.15g}", to_double());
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
