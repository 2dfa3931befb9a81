#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/words.hpp"
#include "metric/unit.hpp"

// Numbers as tables spell them.

namespace fifomux {

/// One cell such as 12,50 shows that its whole table has decimal commas.
enum class DecimalMark : std::uint8_t { kUnknown, kComma };

/// A number that may have an exponent or a percent sign, or commas whose meaning is certain: 12,50
/// and 1,234,567 are numbers, but 1,234 could be either.
std::optional<Number> read_local_number(std::string_view text);
/// Whether it is like 1,234, whose comma could be a decimal point or part the thousands.
bool has_doubtful_comma(std::string_view text);

bool has_decimal_comma(std::string_view text);

/// Whether it is empty, or what tools print for a missing value, such as `-`.
bool is_placeholder(std::string_view text);

/// What follows the digits of "85us" or "12 KB".
std::string_view suffix_of(std::string_view text);
/// Whether that is a unit of time.
bool has_time_suffix(std::string_view text);

/// A number, with or without a suffix that is a multiple or a unit.
bool is_quantity(std::string_view text);
/// `number` times `factor`, exactly if that is a power of ten.
std::optional<Number> converted(const Number& number, double factor);

/// A local number, or one with a suffix, which is converted to `unit`. A placeholder gives
/// Values::kAbsent.
std::optional<Number> read_cell(std::string_view text, Unit unit,
                                DecimalMark mark = DecimalMark::kUnknown);

/// Without the quotes of CSV, or the b'' in which Python prints bytes.
inline std::string_view without_quotes(std::string_view text) {
  const bool is_quoted = text.size() > 1 && text.front() == '"' && text.back() == '"';
  return is_quoted ? trim(text.substr(1, text.size() - 2)) : without_python_quotes(text);
}

}  // namespace fifomux
