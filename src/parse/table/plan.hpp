#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "parse/layout.hpp"
#include "parse/report.hpp"
#include "parse/settings.hpp"
#include "parse/table/columns.hpp"
#include "parse/table_names.hpp"

namespace fifomux::table {

/// The lines that may be a table's header.
struct HeaderLines {
  void persist(auto& archive) { archive(above, line, is_timestamped); }

  std::string above;  // perhaps its upper line
  std::string line;
  bool is_timestamped = false;  // a time stood above them, or at their start
};

/// How the rows of one table are read.
struct Plan {
  Plan() = default;
  Plan(const Plan&) = delete;  // the layout has views of the names
  Plan& operator=(const Plan&) = delete;

  [[nodiscard]] bool is_of_events() const { return layout && layout->shape == Shape::kEvent; }
  /// Null if it has no layout.
  [[nodiscard]] const TableCells* cells() const {
    return layout ? std::get_if<TableCells>(&layout->cut) : nullptr;
  }
  /// What each column was taken for, in words.
  [[nodiscard]] std::string describe() const;

  // The lines that it was made from, which are saved in its place.
  HeaderLines source;
  std::string first_row;

  std::vector<Heading> headings;
  std::vector<Use> uses;
  TableHeader header;
  /// None for keys and one plain value, which are read as if there were no header.
  std::optional<Layout> layout;
  bool in_default_widths = false;
  std::optional<std::pair<Advice, std::string>> advice;
};

/// Nothing unless the lines are a header, and `row` fits it.
std::unique_ptr<Plan> plan_under(const HeaderLines& lines, std::string_view row,
                                 const ParseSettings& settings);
/// The same with no header, for a list of --columns that has a `time`.
std::unique_ptr<Plan> plan_by_columns(std::string_view row, const ParseSettings& settings);

}  // namespace fifomux::table
