#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "parse/tracers/tracer.hpp"

namespace fifomux {

/// A copy of one row.
struct HeldRow {
  HeldRow() = default;
  HeldRow(const ScannedRows& scanned, std::size_t row, const Layout& layout);

  /// A keyless value in default widths, which is also how an empty stack is printed.
  [[nodiscard]] bool is_lone_value() const { return default_widths && key.key().empty(); }
  void persist(Archive& archive);

  KeyBuilder key;
  std::string aggregation;
  // Every input has room for one of these, and few rows have more than one value.
  boost::container::small_vector<Number, 1> values;
  Shape shape = Shape::kRow;
  bool default_widths = false;
};

/// A line that may be the title or the keys of a histogram or a stack, whatever else it looks like.
/// Only the next line tells, so it is held until then, or until the input pauses.
struct HeldLine {  // NOLINT(bugprone-exception-escape): moving a variant does not throw
  [[nodiscard]] Line line() const { return {text, number}; }
  [[nodiscard]] const HeldRow* row() const { return std::get_if<HeldRow>(&reading); }
  [[nodiscard]] bool is_skipped_as(Skip why) const {
    return row() == nullptr && std::get<Skip>(reading) == why;
  }
  void persist(auto& archive) { archive(text, number, reading, blanks); }

  std::string text;
  std::uint64_t number = 0;
  std::variant<HeldRow, Skip> reading;  // what it is, unless it is a title
  std::size_t blanks = 0;               // that came after it
};

/// Decides whether a held line is a row or a title, by what stands around it and by what the
/// script has been seen to print.
class HeldLineRules {
 public:
  explicit HeldLineRules(ReadContext& context) : context_(context) {}

  /// Whether to go on holding it past one more blank line.
  [[nodiscard]] bool holds_past_blank(const HeldLine& held) const;
  /// Whether to go on holding it through a pause. `unfinished` is the start of the next line.
  [[nodiscard]] bool holds_through_pause(const HeldLine& held, std::string_view unfinished) const;
  /// Whether it is the key of the histogram whose header has come.
  [[nodiscard]] bool is_title_of_histogram(const HeldLine& held) const;
  /// Whether it has the keys of an empty stack, whose lone value has come.
  [[nodiscard]] bool is_keys_of_empty_stack(const HeldLine& held) const;
  /// Whether a row with this key may be a label, such as "tick 7", whatever follows it.
  [[nodiscard]] bool is_key_of_label(Key key) const {
    return label_key_ && label_key_->key() == key;
  }

  /// What comes after a held line, where that tells something about it.
  enum class Next : std::uint8_t { kOther, kStack, kDefaultRow };
  /// No histogram or stack followed, so writes it as the row or other line that it looks like.
  void write(const HeldLine& held, Next next);
  /// Rows that were followed by more of their kind, and so were never in doubt.
  void write_rows(Entry entry, const RowBatch& rows, const Line& lines);

  /// The line turned out to hold the keys of a histogram or a stack.
  void learn_key_line(const HeldLine& held);
  void learn_title() { has_key_lines_ = true; }
  [[nodiscard]] bool has_key_lines() const { return has_key_lines_; }
  void persist(auto& archive) {
    archive(known_row_key_, label_key_, has_key_lines_, key_lines_look_like_rows_,
            context_.has_stacks, has_keyless_values_);
  }

 private:
  [[nodiscard]] bool may_be_title(const HeldLine& held) const;
  [[nodiscard]] bool has_known_row_key(const HeldRow& row) const;
  [[nodiscard]] bool is_empty_stack(const HeldLine& held, Next next) const;
  bool is_label_of_printa(const HeldLine& held, const HeldRow& row, Next next);
  void write_row(const HeldLine& held, const HeldRow& row, Next next);

  ReadContext& context_;
  std::optional<KeyBuilder> known_row_key_;  // of a block's first row; it was no title
  std::optional<KeyBuilder> label_key_;      // of a label that looks like a row
  bool has_key_lines_ = false;
  bool key_lines_look_like_rows_ = false;
  bool has_keyless_values_ = false;
};

}  // namespace fifomux
