#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "parse/table/observed.hpp"

// Decides what each column of a table is for, and names it.

namespace fifomux::table {

/// What one column is used for.
struct Use {
  Layout::Role role = Layout::Role::kSkip;
  std::string name;  // of a value or a tag; a key without one is a part of the path
  ValueName::Kind kind = ValueName::Kind::kAmount;
  Unit unit;
};

std::vector<Use> uses_of(Columns columns, bool of_events, const ParseSettings& settings);
/// A warning about the first measure that is left out because its cell cannot be read, or else
/// empty.
std::string advice_on(Columns columns, const ParseSettings& settings);
/// The use that one entry of --columns asks for.
Use use_of(const Column& column);
/// The use of a number that has its name beside it. An identifier, such as a PID, is skipped.
Use measure_of(std::string_view heading, std::string_view cell);

/// Adds `name` to `taken` and returns it, with `_2`, `_3` and so on after it if it was there.
std::string add_unique_name(const std::string& name, std::set<std::string>& taken);

}  // namespace fifomux::table
