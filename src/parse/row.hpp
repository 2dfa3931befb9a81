#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metric/blocks.hpp"
#include "parse/report.hpp"
#include "parse/settings.hpp"

namespace fifomux {

struct NamedValue {
  std::string_view name;
  Number value;
};

/// A line as keys and values. The views last until the splitter's next call.
struct Fields {
  std::string_view aggregation;
  std::string_view key;
  std::vector<NamedValue> values;
  bool plain = false;  // in DTrace's default widths
  bool tight = false;  // a single blank before the value, as in prose
};

/// Splits a line into keys and values: by --columns, or else by how it looks.
class RowSplitter {
 public:
  explicit RowSplitter(const ParseSettings& settings);

  /// Takes only a row in DTrace's default widths. Returns whether it was one; if so, `skip` says
  /// whether fields() holds it.
  bool split_plain(std::string_view line, std::optional<Skip>& skip);
  /// Returns why the line is no row, or else fills fields().
  std::optional<Skip> split(std::string_view line);
  /// The keys on a line that has no value. Returns false if they cannot be told from values.
  bool split_keys(std::string_view line);
  /// The line that ends a stack: perhaps further keys, and then the value or values.
  bool split_after_stack(std::string_view line);
  /// The line above a histogram, if --columns shows that it holds values as well as keys.
  bool split_joined(std::string_view line);
  /// Applies --columns to keys that were split already, as a bpftrace map's are.
  std::string_view choose_keys(std::span<const std::string_view> keys);

  [[nodiscard]] const Fields& fields() const { return fields_; }
  [[nodiscard]] bool has_columns() const { return !columns_.empty(); }
  [[nodiscard]] std::size_t value_columns() const { return value_columns_; }
  /// With no value column, each line counts as one.
  [[nodiscard]] bool counts_lines() const { return has_columns() && value_columns_ == 0; }
  /// The name of a row's value at `index`, counting from 0.
  [[nodiscard]] std::string value_name(std::size_t index) const;

 private:
  std::optional<Skip> split_by_looks(std::string_view line);
  std::optional<Skip> keys_then_value();
  void split_at_separator(std::string_view line, char separator);
  void split_for_columns(std::string_view line);
  bool absorb_surplus();
  std::optional<Skip> apply_columns(std::size_t count);
  std::string_view join_keys(std::span<const std::string_view> keys);

  std::span<const Column> columns_;
  std::optional<char> separator_;
  std::size_t value_columns_ = 0;
  std::size_t columns_before_value_ = 0;
  std::size_t last_width_ = 0;
  std::vector<std::string_view> parts_;
  std::vector<std::string_view> keys_;
  std::string joined_;
  Fields fields_;
};

}  // namespace fifomux
