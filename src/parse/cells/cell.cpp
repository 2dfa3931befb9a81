#include "parse/cells/cell.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "metric/blocks.hpp"

namespace fifomux {
namespace {

/// Without the `mark`s, if those stand between thousands and nowhere else.
std::optional<std::string> without_thousands(std::string_view text, char mark) {
  std::string digits(take(text, "-") ? "-" : "");
  const std::string_view first = take_while(text, is_digit);
  if (first.empty() || first.size() > 3 || first[0] == '0' || text.empty()) return std::nullopt;
  for (digits += first; !text.empty();) {
    if (!take(text, {&mark, 1})) return std::nullopt;
    const std::string_view group = take_while(text, is_digit);
    if (group.size() != 3) return std::nullopt;
    digits += group;
  }
  return digits;
}

/// The last comma or point is the decimal mark.
std::optional<Number> read_decimal(std::string_view text) {
  const std::size_t point = text.find_last_of(",.");
  const std::string_view before = text.substr(0, point);
  const std::string whole =
      without_thousands(before, text[point] == ',' ? '.' : ',').value_or(std::string(before));
  return Number::parse(whole + '.' + std::string(text.substr(point + 1)));
}

std::optional<Number> read_with_commas(std::string_view text) {
  if (has_doubtful_comma(text)) return std::nullopt;
  const auto whole = without_thousands(text, ',');
  return whole ? Number::parse(*whole) : read_decimal(text);
}

/// Moves the point in the text, so that the result is as exact as any other decimal.
std::optional<Number> times_power_of_ten(const Number& number, std::int64_t exponent) {
  constexpr std::int64_t kMostPlaces = 18;
  if (exponent < -kMostPlaces || exponent > kMostPlaces) return std::nullopt;
  const std::string whole_text = number.text();
  std::string_view text = whole_text;
  const std::string sign = take(text, "-") ? "-" : "";
  const std::string_view whole = take_until(text, '.');
  const std::string zeros(kMostPlaces + 1, '0');
  std::string digits = zeros + std::string(whole) + std::string(text) + zeros;
  digits.insert(static_cast<std::size_t>(std::ssize(zeros) + std::ssize(whole) + exponent), ".");
  digits.erase(0, std::min(digits.find_first_not_of('0'), digits.find('.') - 1));
  return Number::parse(sign + digits);
}

/// What converts a number with this suffix to the `wanted` unit, if that is certain.
std::optional<double> factor_of(std::string_view suffix, Unit wanted) {
  using Kind = Unit::Kind;
  if (suffix.size() == 2 && suffix[1] == 'i' && wanted.kind != Kind::kTime) {
    return factor_of(suffix.substr(0, 1), {Kind::kSize, wanted.factor});
  }
  if (wanted.kind == Kind::kTime && (suffix == "m" || suffix == "h")) {
    return (suffix == "m" ? 60e9 : 3600e9) / wanted.factor;
  }
  // A small m is milli as often as mega, and a small g may stand among plain kilobytes.
  const bool may_be_small = suffix == "k" || wanted.kind == Kind::kSize;
  const std::size_t power = suffix.size() == 1 && (may_be_small || is_upper(suffix[0]))
                                ? kMultiples.find(lower_case(suffix))
                                : kNowhere;
  if (power != kNowhere && wanted.kind != Kind::kTime) {
    const bool is_decimal = wanted.kind == Kind::kThings || (wanted.has_decimal_k && suffix == "k");
    return std::pow(is_decimal ? 1000 : 1024, power + 1) / wanted.factor;
  }
  const auto unit = read_unit(suffix);
  const bool fits = unit && (unit->kind == wanted.kind ||
                             (unit->kind == Kind::kSize && wanted.kind != Kind::kTime));
  return fits ? std::optional(unit->factor / wanted.factor) : std::nullopt;
}

}  // namespace

std::optional<Number> converted(const Number& number, double factor) {
  const double exponent = std::round(std::log10(factor));
  if (std::abs(factor / std::pow(10, exponent) - 1) > 1e-9) return number.times(factor);
  return times_power_of_ten(number, static_cast<std::int64_t>(exponent));
}

bool has_doubtful_comma(std::string_view text) {
  return std::ranges::count(text, ',') == 1 && without_thousands(text, ',');
}

bool has_decimal_comma(std::string_view text) {
  const std::size_t mark = text.find_last_of(",.");
  return mark != kNowhere && text[mark] == ',' && read_local_number(text) &&
         !without_thousands(text, ',');
}

std::optional<Number> read_local_number(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  if (text.empty() || !is_digit(text.back())) return std::nullopt;
  if (const auto number = Number::parse(text)) return number;
  const std::size_t e = text.find_first_of("eE");
  if (e == kNowhere) return contains(text, ",") ? read_with_commas(text) : std::nullopt;
  // With neither a point nor a sign, as in 12e4, it is more likely hexadecimal.
  const std::string_view digits = text.substr(0, e);
  std::string_view exponent = text.substr(e + 1);
  const bool is_surely_decimal =
      take(exponent, "+") || exponent.starts_with('-') || contains(digits, ".");
  const auto number = contains(digits, ",") ? read_with_commas(digits) : Number::parse(digits);
  const auto power = parse_int64(exponent);
  return is_surely_decimal && number && power ? times_power_of_ten(*number, *power) : std::nullopt;
}

bool is_placeholder(std::string_view text) {
  static constexpr std::array<std::string_view, 13> kSpellings{
      "", "-", "--", ".", "?", "n/a", "na", "nan", "inf", "-nan", "null", "<none>", "[unknown]"};
  return text.size() <= kSpellings.back().size() &&
         std::ranges::count(kSpellings, lower_case(text)) > 0;
}

std::string_view suffix_of(std::string_view text) {
  return trim_left(text.substr(text.find_last_of("0123456789") + 1));
}

bool has_time_suffix(std::string_view text) {
  return read_unit(suffix_of(text)).value_or(Unit{}).kind == Unit::Kind::kTime;
}

bool is_quantity(std::string_view text) {
  return !text.empty() && is_digit(text[0]) &&
         (read_cell(text, {Unit::Kind::kSize}) || read_cell(text, {Unit::Kind::kTime}));
}

std::optional<Number> read_cell(std::string_view text, Unit unit, DecimalMark mark) {
  if (mark == DecimalMark::kComma) {
    // Here 4.096 is probably 4096, but a script may print both points and commas, so it is refused.
    if (without_thousands(text, '.')) return std::nullopt;
    if (has_doubtful_comma(text)) return read_decimal(text);
  }
  if (const auto number = read_local_number(text)) return number;
  if (is_placeholder(text)) return Number(Values::kAbsent);
  const std::string_view suffix = suffix_of(text);
  const std::string_view digits = trim_right(text.substr(0, text.size() - suffix.size()));
  const auto number = digits.starts_with('.') && !suffix.empty()
                          ? Number::parse('0' + std::string(digits))
                          : read_local_number(digits);
  if (!number || suffix == "%" || (suffix == "." && is_digits(digits))) return number;
  const auto factor = factor_of(suffix, unit);
  return factor ? converted(*number, *factor) : std::nullopt;
}

}  // namespace fifomux
