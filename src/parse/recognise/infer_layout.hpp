#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "parse/cells/layout.hpp"
#include "parse/lines/report.hpp"
#include "parse/settings.hpp"

// Pure functions that work out the layout of one line: from --columns, or else from how it looks.
// The fields that they return are views of the line, and every value among them is a number.

namespace fifomux {

/// A row, or why the line is none.
using RowOrSkip = std::variant<CutLine, Skip>;

/// `last_width` is the width of the last formatted row. A line that is as wide and lacks a field is
/// a row with an empty key.
RowOrSkip infer_row(std::string_view line, std::size_t last_width, const ParseSettings& settings);
/// The same, but nothing unless the line is in DTrace's default widths.
std::optional<RowOrSkip> infer_row_in_default_widths(std::string_view line,
                                                     const ParseSettings& settings);
/// Whether infer_row() finds a row, with no help from the lines before it.
bool is_row_by_itself(std::string_view line, const ParseSettings& settings);
/// Why `fields` cannot be taken for keys and then one value, if that is so.
std::optional<Skip> doubt_about_guess(std::string_view line, const Fields& fields,
                                      const ParseSettings& settings);
/// Whether a single space stands before the last word, as in a sentence and not in a table.
bool is_prose(std::string_view line);

/// The line above a histogram or a stack. Nothing if its keys cannot be told from values.
std::optional<CutLine> infer_keys(std::string_view line, const ParseSettings& settings);
/// The line above a histogram, if --columns shows that it holds values as well as keys.
std::optional<CutLine> infer_keys_and_values(std::string_view line, const ParseSettings& settings);
/// The line that ends a stack: perhaps further keys, and then the value or values.
std::optional<CutLine> infer_end_of_stack(std::string_view line, const ParseSettings& settings);
/// For keys that stand apart from their value. --columns applies if it has as many.
Layout layout_of_keys(std::size_t count, const ParseSettings& settings);

}  // namespace fifomux
