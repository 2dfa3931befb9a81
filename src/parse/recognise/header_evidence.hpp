#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "base/words.hpp"
#include "parse/recognise/decoration.hpp"
#include "parse/settings.hpp"

namespace fifomux {

/// Whether a line has words, and no number but perhaps a time at its start. No other is a header.
bool may_be_header(std::string_view line);

/// Whether it is labels, with no number, and ends in a cell that has no value: `sda  -  -`.
bool is_row_of_placeholders(std::string_view line);

/// The line without that time, which is all that differs between two printings of it.
std::string_view without_leading_time(std::string_view line);

/// Up to a unit in parentheses, as in LAT(ms).
bool is_in_capitals(std::string_view text);

/// Whether padding, a tab, a comma or a semicolon parts its words.
bool has_column_gaps(std::string_view line);

/// What a line's own words say of whether it is a header; table/plan.hpp asks the rows under it. A
/// row that is taken for a header is lost in silence, so the more a mistake would cost, the more
/// evidence is asked for.
class HeaderEvidence {
 public:
  /// The names of the user's `columns` count as headings.
  explicit HeaderEvidence(std::string_view line, std::span<const Column> columns = {});

  /// It is more like a header than a sentence, or a row whose cells are all bad.
  [[nodiscard]] bool is_possible() const {
    return known_ > 0 || contains(line_, "(") || std::ranges::none_of(line_, is_lower);
  }
  /// Enough for a line that is no row and no key.
  [[nodiscard]] bool is_likely() const {
    return are_enough(known_) && (in_capitals_ || known_ == words_ || has_column_gaps(line_));
  }
  /// Enough for a line that could be a key. The rule that is drawn under a header counts too.
  [[nodiscard]] bool is_clear() const { return are_enough(telling_) || is_rule(line_); }
  /// Enough where any line could be a row.
  [[nodiscard]] bool is_sure() const { return (is_clear() && is_mostly_known()) || is_rule(line_); }
  /// Enough for the header of an empty table, which has no row to prove it.
  [[nodiscard]] bool needs_no_row() const {
    return is_mostly_known() && (in_capitals_ || words_ > 3) && has_inner_padding(line_);
  }

 private:
  [[nodiscard]] bool is_mostly_known() const { return known_ > words_ / 2; }
  [[nodiscard]] bool are_enough(std::size_t headings) const {
    return words_ == 1 ? in_capitals_ && headings == 1 : headings > (in_capitals_ ? 0 : words_ / 2);
  }

  std::string_view line_;
  std::size_t words_ = 0;    // 0 if any is a number
  std::size_t known_ = 0;    // those that tools put over a column
  std::size_t telling_ = 0;  // and of those, the ones that are seldom a key
  bool in_capitals_ = true;
};

}  // namespace fifomux
