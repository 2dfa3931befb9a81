#pragma once

#include <span>
#include <string_view>

#include "parse/settings.hpp"

// Whether a line is a header, judged by its words alone. table/plan.hpp decides that by the row
// under it. A row that is taken for a header is lost in silence, so these tests are strict.

namespace fifomux {

/// Whether padding, a tab, a comma or a semicolon parts its words.
bool has_column_gaps(std::string_view line);
/// Up to a unit in parentheses, as in LAT(ms).
bool is_in_capitals(std::string_view text);

/// The names of a table's columns, or the rule drawn under them.
bool is_column_header(std::string_view line, std::span<const Column> columns);
/// Stricter, for where any line could be a row: most of its words must be known headings.
bool is_surely_column_header(std::string_view line, std::span<const Column> columns);
/// For a line that is no row and no key. Here every known heading counts as evidence.
bool is_likely_column_header(std::string_view line);
/// Whether so many of its words are known headings that it is a header even with no row under it.
bool is_mostly_headings(std::string_view line);
bool has_known_heading(std::string_view line);

}  // namespace fifomux
