#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parse/layout.hpp"
#include "parse/settings.hpp"
#include "parse/table/header.hpp"
#include "parse/table/vocabulary.hpp"

// Decides what each column of a table is for, by its heading and by the others beside it. The first
// row only shows which cells are numbers.

namespace fifomux::table {

/// One column, as the header and the first row show it.
struct Observed {
  enum class Holds : std::uint8_t { kText, kNumber, kClock };

  Heading heading;
  std::string_view cell;
  Holds holds = Holds::kText;
  Term term;
  bool contradicts_heading = false;
};
std::vector<Observed> observe(const Header& header, std::span<const std::string_view> row);

struct Use {
  Layout::Role role = Layout::Role::kSkip;
  std::string name;  // of a value or a tag; a key without one is a part of the path
  ValueName::Kind kind = ValueName::Kind::kAmount;
  Unit unit;
};

/// Whether it is keys and then one value, which are named as if there were no header.
bool is_keys_and_value(std::span<const Observed> columns, bool in_default_widths);
/// Whether each row is one event. A table that `is_ticked` has the time above it.
bool is_of_events(std::span<const Observed> columns, bool is_ticked);

std::vector<Use> uses_of(std::span<const Observed> columns, bool of_events,
                         const ParseSettings& settings);
/// Names a measure that is left out because of its form, if there is one.
std::string advice_on(std::span<const Observed> columns, const ParseSettings& settings);
/// What a role of --columns comes to.
Use use_of(const Column& column);
/// Of the column that holds the measure under `heading`.
Use measure_of(std::string_view heading, std::string_view cell);

}  // namespace fifomux::table
