#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "parse/table/first_report.hpp"
#include "parse/table/tree.hpp"
#include "parse/tracers/tracer.hpp"

namespace fifomux::table {

/// Passes a table's rows on to the framer, with what one row cannot show: its tick, its place in a
/// tree, the titles above it, and whether it covers the time since boot.
class RowWriter {
 public:
  explicit RowWriter(ReadContext& context) : context_(context) {}

  void write(const Plan& plan, const ScannedRows& scanned, Line lines);

  /// A title of the `tool` names the rows under it, together with those of the levels before.
  void title(const Tool& tool, std::string_view text);
  /// The name of the tool whose title came last, if any.
  [[nodiscard]] const std::string& titled_tool() const { return titled_tool_; }
  FirstReport& first_report() { return first_report_; }

  /// The next bytes come from another writer.
  void restart();
  void persist(Archive& archive) {
    archive(last_time_, titled_tool_, titles_, tree_, first_report_);
  }

 private:
  friend Release2;

  /// What the rows that go into one batch have in common.
  struct Kind {
    bool operator==(const Kind&) const = default;

    std::string_view name;
    std::string_view time;
    std::size_t depth = 0;
    const ToolColumn* column = nullptr;  // of a row that names its own value
    bool is_since_boot = false;
  };

  [[nodiscard]] std::string table_name(const Plan& plan) const;
  KeyBuilder key_of(const Plan& plan, const RowBatch& row, std::string_view line, Kind& kind);
  const ToolColumn* column_named(const Plan& plan, Key key);
  void write_alike(const Plan& plan, const Kind& kind, RowBatch rows, Line lines);

  ReadContext& context_;
  std::string last_time_;
  std::string titled_tool_;
  std::vector<std::string> titles_;
  Tree tree_;
  FirstReport first_report_;
  std::unordered_map<std::uint64_t, const ToolColumn*> columns_of_names_;  // spares the globs
};

}  // namespace fifomux::table
