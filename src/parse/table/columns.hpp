#pragma once

#include <optional>
#include <set>
#include <span>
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
  bool is_total = false;
  bool is_code = false;  // it is left out, and may be a number in one row and words in the next
  const ToolColumn* described = nullptr;

  [[nodiscard]] ValueName value_name() const;
};

std::vector<Use> uses_of(Columns columns, bool of_events, const ParseSettings& settings);
/// A warning about the numbers that are left out though they may be measures, or else empty.
std::string advice_on(Columns columns, std::span<const Use> uses, const ParseSettings& settings);
/// What its cells are converted to, if the description says so.
std::optional<Unit> unit_of(const ToolColumn& column);
/// The use that one entry of --columns asks for.
Use use_of(const Column& column);
/// The use of a number that has its name beside it. An identifier, such as a PID, is skipped.
Use measure_of(std::string_view heading, std::string_view cell);

/// Adds `name` to `taken` and returns it, with `_2`, `_3` and so on after it if it was there.
std::string add_unique_name(const std::string& name, std::set<std::string>& taken);

}  // namespace fifomux::table
