#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/pattern.hpp"
#include "base/units.hpp"
#include "metric/description.hpp"
#include "parse/tools/tool.hpp"

namespace fifomux {

enum class Format : std::uint8_t { kAuto, kDtrace2wf, kDtrace, kBpftrace, kBcc, kMaxValue = kBcc };

inline const char* format_name(Format format) {
  switch (format) {
    case Format::kDtrace2wf: return "dtrace2wf";
    case Format::kDtrace: return "dtrace";
    case Format::kBpftrace: return "bpftrace";
    case Format::kBcc: return "bcc";
    case Format::kAuto: break;
  }
  return "auto";
}

/// The first value of each event.
inline const ValueName kEventCount{"events", ValueName::Kind::kEvents};

/// A name for one of the printa()s of a tick. Either all of an input's have titles, or none.
struct Section {
  std::string name;
  std::optional<Pattern> title;

  bool operator==(const Section&) const = default;
  void persist(auto& archive) { archive(name, title); }
};

struct ParseSettings {
  static constexpr std::string_view kNoTool = "none";

  Format format = Format::kAuto;
  /// --columns gives one of these two.
  std::vector<Column> columns;
  std::optional<std::vector<HeadingRule>> headings;
  /// Every point has these tags, so no heading may give their names to another.
  std::vector<std::string> fixed_tags;
  std::optional<char> separator;
  std::string end;
  std::optional<Pattern> ignore;
  /// --sections gives one of these two: a list, or `auto`.
  std::vector<Section> sections;
  bool names_all_tables = false;
  std::vector<UsersTool> tools;
  /// The only tool that may describe a table, kNoTool, or empty for any.
  std::string tool;
  bool keeps_first_report = false;
  Bytes max_line = kMiB;
  /// The time at the start of a row has to be reported, as for --clock input.
  bool reports_row_times = false;
  /// How many values end each row, if a mark says so. A parser sets this for itself.
  std::uint8_t declared_values = 0;
  /// No line is scanned by the layout of an earlier one. Tests check that this changes no result.
  bool classify_every_line = false;

  [[nodiscard]] bool allows(Format other) const {
    return format == Format::kAuto || format == other;
  }
  [[nodiscard]] std::size_t value_columns() const {
    return static_cast<std::size_t>(std::ranges::count_if(columns, &Column::is_value));
  }
  [[nodiscard]] std::size_t columns_before_value() const {
    return static_cast<std::size_t>(std::ranges::find_if(columns, &Column::is_value) -
                                    columns.begin());
  }
  [[nodiscard]] bool has_column(Column::Role role) const {
    return std::ranges::count(columns, role, &Column::role) > 0;
  }
  /// The first of --columns is `time` or `_`, so it can take a time at the start of a line.
  [[nodiscard]] bool has_leading_time_column() const {
    return !columns.empty() &&
           (columns[0].role == Column::Role::kTime || columns[0].role == Column::Role::kSkip);
  }
  /// With no value column, each line counts as one.
  [[nodiscard]] bool counts_lines() const { return !columns.empty() && value_columns() == 0; }
  [[nodiscard]] bool rows_are_events() const {
    return counts_lines() || has_column(Column::Role::kSample);
  }
  [[nodiscard]] bool may_have_stacks() const { return !separator && !rows_are_events(); }
  /// Whether these tell how to read what a script prints, and do more than name keys and a value.
  [[nodiscard]] bool describes_text() const {
    const auto is_of_text = [](const Column& each) {
      return each.role == Column::Role::kName || each.role == Column::Role::kSample ||
             each.role == Column::Role::kTime;
    };
    return format == Format::kDtrace2wf || headings || separator || !end.empty() ||
           !sections.empty() || names_all_tables || std::ranges::any_of(columns, is_of_text) ||
           (!columns.empty() && columns_before_value() + 1 != columns.size());
  }
  /// What rows mean that stand under no header.
  [[nodiscard]] Description description() const {
    Description listed{.labels = Description::Labels()};
    if (columns.empty() || counts_lines()) listed.values.emplace_back();
    if (has_column(Column::Role::kSample)) listed.values.push_back(kEventCount);
    for (const Column& column : columns) {
      if (column.is_key()) listed.labels->emplace_back(column.name);
      if (column.is_value()) listed.values.push_back(column.value_name());
    }
    return listed;
  }

  bool operator==(const ParseSettings&) const = default;
  void persist(auto& archive) {
    archive(format, columns, headings, fixed_tags, separator, end, ignore, sections,
            names_all_tables, max_line, reports_row_times);
    if (!archive.is_of_release_2()) archive(tools, tool, keeps_first_report);
  }
};

}  // namespace fifomux
