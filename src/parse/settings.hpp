#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metric/units.hpp"
#include "parse/pattern.hpp"

namespace fifomux {

enum class Format : std::uint8_t { kAuto, kDtrace2wf, kDtrace, kBpftrace, kBcc };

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

struct Column {
  enum class Role : std::uint8_t { kKey, kTag, kName, kValue, kSkip };

  Role role = Role::kKey;
  std::string name;  // of a tag or a value

  [[nodiscard]] bool is_key() const { return role == Role::kKey || role == Role::kTag; }
  bool operator==(const Column&) const = default;
};

/// A name for one of the printa()s of a tick. Either all of an input's have titles, or none.
struct Section {
  std::string name;
  std::optional<Pattern> title;

  bool operator==(const Section&) const = default;
};

struct ParseSettings {
  Format format = Format::kAuto;
  std::vector<Column> columns;
  std::optional<char> separator;
  std::string end;
  std::optional<Pattern> ignore;
  std::vector<Section> sections;
  Bytes max_line = kMiB;
  /// The time at the start of a row has to be reported, as for --clock input.
  bool reports_row_times = false;
  /// No line is scanned by the layout of an earlier one. Tests check that this changes no result.
  bool classify_every_line = false;

  [[nodiscard]] bool allows(Format other) const {
    return format == Format::kAuto || format == other;
  }
  [[nodiscard]] std::size_t value_columns() const {
    return static_cast<std::size_t>(
        std::ranges::count(columns, Column::Role::kValue, &Column::role));
  }
  /// With no value column, each line counts as one.
  [[nodiscard]] bool counts_lines() const { return !columns.empty() && value_columns() == 0; }
  bool operator==(const ParseSettings&) const = default;
};

}  // namespace fifomux
