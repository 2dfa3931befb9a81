#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "parse/table/plan.hpp"

namespace fifomux::table {

/// Tells which rows of one writer cover the time since boot.
///
/// Where nothing marks the end of a report, a header can come in the middle of one, and a new
/// device begins with its own totals. So it is the first row of each key, unless the description
/// says that a header ends it, or the table is of processes, whose keys never stop coming.
class FirstReport {
 public:
  /// `table` tells apart the tables of one plan.
  bool covers(const Plan& plan, std::string_view table, Key key, std::string_view time);
  /// `time` is what it begins with, if anything.
  void header_repeats(const Plan& plan, std::string_view time);

  /// The command, which its description names, was told to print no such report.
  void expect_none_of(std::string command) { command_ = std::move(command); }
  /// The rows that come next are not the writer's first.
  void assume_past() { is_past_ = true; }
  /// Its later reports will go to another parser.
  void expect_successor() { has_later_rows_ = true; }
  /// The tool has said that its next report is such a one again.
  void expect_again();

  /// Whether there have been such rows, and no others.
  [[nodiscard]] bool is_only_one() const { return has_covered_ && !has_later_rows_; }

  void persist(auto& archive) {
    archive(keys_, command_, header_time_, is_past_, is_announced_, has_header_repeated_,
            has_covered_, has_later_rows_);
  }

 private:
  std::unordered_set<std::uint64_t> keys_;  // and the headers of their tables
  std::string command_;
  std::string header_time_;
  bool is_past_ = false;
  bool is_announced_ = false;
  bool has_header_repeated_ = false;
  bool has_covered_ = false;
  bool has_later_rows_ = false;
};

}  // namespace fifomux::table
