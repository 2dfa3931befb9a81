#pragma once

#include <string_view>

#include "parse/cells/layout.hpp"
#include "parse/settings.hpp"

// Applies the list that the user gave with --columns.
// Splits one line into fields, which are views of it. The kernels do the same for many lines.

namespace fifomux {

Fields split_words(std::string_view line);
/// At two blanks or a tab.
Fields split_at_gaps(std::string_view line);
/// Each field is trimmed, and may be empty.
Fields split_at(char separator, std::string_view line);

/// Whether there is one field for each role of the layout, and a number in each that is a value.
/// With `some_may_lack`, it is enough that one has, if the others have placeholders.
bool values_are_numbers(const Fields& fields, const Layout& layout, bool some_may_lack = false);

/// The roles of the first `count` columns.
Layout layout_of_columns(std::size_t count, bool default_widths, const ParseSettings& settings);

/// Splits a line for such a layout. There may still be more or fewer fields than columns.
Fields split_for_columns(std::string_view line, const Layout& layout,
                         const ParseSettings& settings);
/// Makes the fields as many as the columns, mostly by joining the words of a key. Returns false if
/// it cannot.
bool fit_to_columns(Fields& fields, const Layout& layout, const ParseSettings& settings);

}  // namespace fifomux
