#include "base/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "base/number.hpp"
#include "base/text.hpp"

namespace fifomux {
namespace {

struct Unit {
  std::string_view suffix;
  std::uint64_t factor;
};

// Largest first.
constexpr std::array<Unit, 5> kTimeUnits{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};
constexpr std::array<Unit, 6> kSizeUnits{
    {{"TiB", 1024 * kGiB}, {"GiB", kGiB}, {"MiB", kMiB}, {"KiB", kKiB}, {"B", 1}, {"", 1}}};

std::optional<std::uint64_t> read_amount(std::string_view text, std::span<const Unit> units,
                                         double most) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const auto number = Number::parse(digits);
  const auto unit = std::ranges::find(units, text.substr(digits.size()), &Unit::suffix);
  if (!number || unit == units.end()) return std::nullopt;
  const double amount = std::round(number->to_double() * static_cast<double>(unit->factor));
  if (amount > most) return std::nullopt;
  return static_cast<std::uint64_t>(amount);
}

std::string amount_text(std::uint64_t amount, std::span<const Unit> units) {
  const auto unit = std::ranges::find_if(units, [&](Unit u) { return amount % u.factor == 0; });
  return fmt::format("{}{}", amount / unit->factor, unit->suffix);
}

}  // namespace

Duration parse_duration(std::string_view text) {
  constexpr double kTenYears = 10 * 366 * 86'400'000.0;
  if (text == "0") return {};
  if (const auto amount = read_amount(text, kTimeUnits, kTenYears)) return Duration(*amount);
  throw SettingError(fmt::format("\"{}\" is not a duration; write 250ms, 10s, 5m or 2h", text));
}

Bytes parse_size(std::string_view text) {
  if (const auto amount = read_amount(text, kSizeUnits, 0x1p53)) return *amount;
  throw SettingError(fmt::format("\"{}\" is not a size; write 512, 64KiB, 16MiB or 1GiB", text));
}

std::size_t parse_positive(std::string_view text) {
  const std::int64_t number = parse_int64(text).value_or(0);
  if (number > 0 && number <= INT32_MAX) return static_cast<std::size_t>(number);
  throw SettingError(fmt::format("\"{}\" is not a whole number from 1 to {}", text, INT32_MAX));
}

bool parse_switch(std::string_view text) {
  std::string word(text);
  for (char& c : word) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  throw SettingError(fmt::format("\"{}\" is not a switch; write true or false", text));
}

std::string duration_text(Duration duration) {
  if (duration == Duration::zero()) return "0s";
  return amount_text(static_cast<std::uint64_t>(duration.count()), kTimeUnits);
}

std::string size_text(Bytes size) { return size == 0 ? "0" : amount_text(size, kSizeUnits); }

std::string count_text(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace fifomux
