#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "parse/layout.hpp"
#include "parse/settings.hpp"

// The kernels of the row scanner, which find the fields of many lines at a time.
//
// Each cuts whole lines from the start of `text`, and stops at the first that does not fit. A line
// fits only if classifying it would find the same fields. kLinePadding bytes can be read past the
// end of `text`.

namespace fifomux {

/// Of the lines that are cut at delimiters. A longer one is classified.
inline constexpr std::size_t kLongestScanned = 511;

struct FieldPlace {
  std::uint32_t start;
  std::uint32_t size;
};

/// Where the kernels put what they find, as offsets into the text.
struct FieldTable {
  FieldPlace* fields;        // row by row
  std::uint32_t* line_ends;  // each just past its newline
  std::size_t most_rows;
};

/// Each returns the number of lines that they cut. To check a number in a fixed width is to read
/// it, so for a value this one gives the integer, row by row in `values`, and no place.
std::size_t cut_fixed_widths(std::string_view text, const Layout& layout, FieldTable table,
                             std::int64_t* values);
std::size_t cut_at_delimiters(std::string_view text, const Layout& layout,
                              const ParseSettings& settings, FieldTable table);
std::size_t cut_cells(std::string_view text, const TableCells& cells, FieldTable table);

/// Cuts one line that is known to be no message or other markup. It ends in a newline.
bool cut_cells_of_line(std::string_view line, const TableCells& cells, FieldPlace* fields);

}  // namespace fifomux
