#pragma once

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

namespace fifomux::table {

/// The lines that may be a table's header.
struct HeaderLines {
  void persist(auto& archive) { archive(above, line, is_timestamped); }

  std::string above;  // perhaps its upper line
  std::string line;
  bool is_timestamped = false;  // a time stood above them, or at their start
};

/// All that a plan is made from, which is saved in its place.
struct Evidence {
  void persist(auto& archive) { archive(header, row, cells); }

  HeaderLines header;
  std::string row;  // which shows where the columns are
  /// For each column, a cell that is typical of the first rows. If empty, those of `row` stand in.
  std::vector<std::string> cells;
};

/// How the rows of one table are read.
struct Plan {
  [[nodiscard]] bool is_of_events() const { return layout && layout->shape == Shape::kEvent; }
  /// Null if it has no layout.
  [[nodiscard]] const TableCells* cells() const {
    return layout ? std::get_if<TableCells>(&layout->cut) : nullptr;
  }
  /// What each column was taken for, in words.
  [[nodiscard]] std::string describe() const;

  Evidence source;
  TableCells trial;  // as the headings alone suggest
  std::vector<Heading> headings;
  std::vector<Use> uses;
  TableHeader header;
  /// None for keys and one plain value, which are read as if there were no header.
  std::optional<Layout> layout;
  bool in_default_widths = false;
  std::optional<std::pair<Advice, std::string>> advice;
};

/// Nothing unless the lines are a header, and the row fits it.
std::unique_ptr<Plan> plan_under(const Evidence& evidence, const ParseSettings& settings);

/// The same for all these `rows`, whatever their order.
std::unique_ptr<Plan> plan_for_all(const HeaderLines& header,
                                   std::span<const std::string_view> rows,
                                   const ParseSettings& settings);

/// The same with no header, for a list of --columns that has a `time`.
std::unique_ptr<Plan> plan_by_columns(std::string_view row, const ParseSettings& settings);

}  // namespace fifomux::table
