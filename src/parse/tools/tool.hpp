#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parse/tools/column.hpp"

// The description of a tool's output. fifomux-formats(7) has the keys of its file.

namespace fifomux {

using Globs = std::vector<std::string>;

/// The words of a header, by their names.
struct HeaderWords {
  HeaderWords() = default;
  explicit HeaderWords(std::string_view line);

  /// Whether these all come among the `others`, in the same order.
  [[nodiscard]] bool are_among(const HeaderWords& others) const {
    if ((bits & ~others.bits) != 0) return false;
    auto next = names.begin();
    for (const std::string& name : others.names) {
      next += next != names.end() && *next == name ? 1 : 0;
    }
    return next == names.end();
  }

  std::vector<std::string> names;
  std::uint64_t bits = 0;  // one for each name, which rules out nearly all other headers at once
};

/// One column, with what its heading cannot say.
struct ToolColumn : HeadingRule {
  std::string unit;
  std::string help;
  std::string bare_unit;           // of a number with no suffix, if that is another
  std::optional<bool> is_decimal;  // K is 1000
  std::optional<bool> is_since_boot;
  char before = 0;      // the rest of a cell from here on is no part of it
  std::string missing;  // a glob, for cells that hold no value or no name
};

struct ToolTable {
  enum class SinceBoot : std::uint8_t { kNever, kEachKey, kUntilHeader };

  /// It is known by these headings, or by one of its `rows`, or else by a title of its tool.
  HeaderWords header;
  Globs rows;
  std::vector<ToolColumn> columns;
  std::set<std::string> headings;  // the names of all the words in those
  std::string name;
  std::vector<std::string> tree;  // the names of the rows at each depth below the first
  bool is_of_events = false;
  SinceBoot since_boot = SinceBoot::kNever;
  std::string refusal;  // why it cannot be read
};

struct Tool {
  struct Title {
    std::string glob;
    std::string name;  // or else its own text gives one
  };
  /// What shows that a row which may cover the time since boot does so.
  enum class Sign : std::uint8_t {
    kFirst,      // it is among the first
    kInstant,    // it has the time of its header
    kAnnounced,  // it is among the first after one of `since_boot_after`
  };

  std::string name;
  std::string text;  // of its file
  std::vector<ToolTable> tables;
  bool has_numbers_in_header = false;
  Globs pass_over;
  std::vector<std::vector<Title>> titles;  // the outermost first
  /// Its histograms are running totals from such a line on.
  Globs totals_after;

  // When a report covers the time since boot.
  Globs since_boot_after;
  Sign since_boot_when = Sign::kFirst;
  std::string command;
  std::vector<std::string> no_first_report;  // flags of that
};

/// Throws SettingError, naming the file and the line.
Tool read_tool(const std::string& text, const std::string& path);

/// One of the `tools` setting.
class UsersTool {
 public:
  UsersTool() = default;  // to be loaded
  UsersTool(std::string path, const std::string& text);

  [[nodiscard]] const Tool& tool() const { return *tool_; }
  bool operator==(const UsersTool& other) const {
    return path_ == other.path_ && tool_->text == other.tool_->text;
  }
  void persist(Archive& archive);

 private:
  std::string path_;
  std::shared_ptr<const Tool> tool_;
};

struct ToolFile {
  std::string_view name;
  std::string_view text;
};
/// Those of config/tools/.
std::span<const ToolFile> built_in_tool_files();

}  // namespace fifomux
