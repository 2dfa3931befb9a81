#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "parse/frame/table_names.hpp"
#include "parse/table/columns.hpp"
#include "parse/table/toolbox.hpp"
#include "parse/table/trial_row.hpp"

namespace fifomux::table {

/// How the rows of one table are read.
struct Plan {
  [[nodiscard]] bool is_of_events() const { return layout && layout->shape == Shape::kEvent; }
  /// Null if it has no layout.
  [[nodiscard]] const TableCells* cells() const {
    return layout ? std::get_if<TableCells>(&layout->cut) : nullptr;
  }
  [[nodiscard]] bool has_named_rows() const {
    return known.table != nullptr && !known.table->rows.empty();
  }
  [[nodiscard]] bool has_first_report() const { return std::ranges::count(since_boot, true) > 0; }
  [[nodiscard]] bool is_all_values() const {
    return std::ranges::count(uses, Layout::Role::kValue, &Use::role) == std::ssize(uses);
  }
  /// Whether a key is other than its cells.
  [[nodiscard]] bool changes_keys() const;

  Evidence source;
  KnownTable known;  // if it is not guessed
  TableCells trial;  // as the headings alone suggest
  std::vector<Heading> headings;
  std::vector<Use> uses;
  TableHeader header;
  /// None for keys and one plain value, which are read as if there were no header.
  std::optional<Layout> layout;
  bool in_default_widths = false;
  std::vector<std::string> tree;  // see ToolTable
  std::vector<bool> since_boot;   // for each value, if it is described
  bool is_of_processes = false;   // likewise
  std::optional<std::pair<Advice, std::string>> advice;
};

/// Cuts a row by what its `headings` alone suggest of the `cells`.
std::optional<std::vector<std::string_view>> trial_cells(std::span<const Heading> headings,
                                                         const TableCells& cells,
                                                         const TrialRow& row);

/// Nothing unless the lines are a header, and the row fits it.
std::unique_ptr<Plan> plan_under(const Evidence& evidence, const ParseSettings& settings);

/// For rows like this one, which need no header: each is a name and its value.
std::unique_ptr<Plan> plan_of_named_rows(std::string_view row, const KnownTable& known);

/// The same with no header, for a list of --columns that has a `time`.
std::unique_ptr<Plan> plan_by_columns(std::string_view row, const ParseSettings& settings);

}  // namespace fifomux::table
