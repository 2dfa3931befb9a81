#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parse/recognise/classify.hpp"
#include "parse/recognise/vocabulary.hpp"
#include "parse/table/header.hpp"

// Settles what each heading means, by the others beside it and by a typical cell, which only
// shows whether the column has numbers.
// Decides what a row of a table stands for: a key's value, one event, or else the sum of many.

namespace fifomux::table {

/// One column, as its heading and a typical cell show it.
struct Observed {
  enum class Holds : std::uint8_t { kText, kNumber, kClock };

  Heading heading;
  std::string_view cell;
  Holds holds = Holds::kText;
  Term term;
  bool contradicts_heading = false;
  bool counts_things = false;  // though it is taken for a level

  /// It is a number in a form that cannot be read, such as 0:01 or 1.2g.
  [[nodiscard]] bool is_unreadable() const {
    return contradicts_heading && term.sense == Sense::kShortLivedId;
  }
};
using Columns = std::span<const Observed>;

std::vector<Observed> observe(const Header& header, std::span<const std::string_view> row);
/// The same for a number that has its name beside it, and no header.
Observed observe_number(std::string_view heading, std::string_view cell);

/// The one of these cells that stands for all, whatever their order.
std::string typical_cell(const Heading& heading, std::vector<std::string> cells);

/// By its description, or else by its words.
Sense sense_of(const Heading& heading);
/// Where some numbers are of no known kind, and so are averaged, the spelling of a heading is no
/// reason to sum their neighbours.
void agree_on_arithmetic(std::span<Observed> columns);

bool has_any(Columns columns, std::initializer_list<Sense> senses);
/// Its heading says nothing, and its cell is a number.
bool is_unknown_number(const Observed& column);
bool is_value(const Observed& column);

/// Whether it is keys and then one value, which are named as if there were no header.
bool is_keys_and_value(Columns columns, bool in_default_widths);
/// Whether each row is one event. `is_timestamped` says that a time stands above the header, or in
/// it.
bool is_of_events(Columns columns, bool is_timestamped);

}  // namespace fifomux::table
