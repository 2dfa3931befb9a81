#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "parse/table/header.hpp"
#include "parse/table/vocabulary.hpp"

// Settles what each heading means, by the others beside it and by the first row, which only shows
// which cells are numbers.

namespace fifomux::table {

/// One column, as the header and the first row show it.
struct Observed {
  enum class Holds : std::uint8_t { kText, kNumber, kClock };

  Heading heading;
  std::string_view cell;
  Holds holds = Holds::kText;
  Term term;
  bool contradicts_heading = false;

  /// It is a number in a form that cannot be read, such as 0:01 or 1.2g.
  [[nodiscard]] bool is_unreadable() const {
    return contradicts_heading && term.sense == Sense::kShortLivedId;
  }
};
using Columns = std::span<const Observed>;

std::vector<Observed> observe(const Header& header, std::span<const std::string_view> row);
/// The same for a number that has its name beside it, and no header.
Observed observe_number(std::string_view heading, std::string_view cell);

bool has_any(Columns columns, std::initializer_list<Sense> senses);
/// Its heading says nothing, and its cell is a number.
bool is_unknown_number(const Observed& column);
bool is_value(const Observed& column);

}  // namespace fifomux::table
