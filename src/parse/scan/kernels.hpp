#pragma once

#include <cstdint>
#include <string_view>

#include "parse/cells/layout.hpp"

// The kernels of the row scanner, which find the fields of many lines at a time.
//
// Each cuts whole lines from the start of `text`, and stops at the first that does not fit. A line
// fits only if classifying it would find the same fields. kLinePadding bytes can be read past the
// end of `text`.

namespace fifomux {

/// Where the kernels put what they find, as offsets into the text.
struct FieldTable {
  FieldPlace* fields;        // row by row
  std::uint32_t* line_ends;  // each just past its newline
  std::size_t most_rows;
};

/// Decides on the lines that a quick test has left in doubt.
class RowJudge {
 public:
  virtual ~RowJudge() = default;
  /// Whether the line, read by itself, would be a row of this layout with these fields.
  [[nodiscard]] virtual bool is_row(std::string_view line, const Fields& fields,
                                    const Layout& layout) const = 0;
};

/// Each returns the number of lines that it cut. This one reads each value while it checks it, and
/// so puts the integers in `values`, row by row, instead of giving their places.
std::size_t cut_fixed_widths(std::string_view text, const Layout& layout, FieldTable table,
                             std::int64_t* values);
std::size_t cut_at_delimiters(std::string_view text, const Layout& layout, const RowJudge* judge,
                              FieldTable table);
std::size_t cut_cells(std::string_view text, const TableCells& cells, FieldTable table);

/// Cuts one line without checking whether it is a message, a banner or the like. It ends in a
/// newline.
bool cut_cells_of_line(std::string_view line, const TableCells& cells, FieldPlace* fields);

}  // namespace fifomux
