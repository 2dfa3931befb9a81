#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "parse/layout.hpp"
#include "parse/settings.hpp"

// Applies the list that the user gave with --columns.

namespace fifomux {

/// The roles of the first `count` columns.
Layout layout_of_columns(std::size_t count, bool default_widths, const ParseSettings& settings);

/// Splits a line for such a layout. There may still be more or fewer fields than columns.
Fields split_for_columns(std::string_view line, const Layout& layout,
                         const ParseSettings& settings);
/// Makes the fields as many as the columns, mostly by joining the words of a key. Returns false if
/// it cannot.
bool fit_to_columns(Fields& fields, const Layout& layout, const ParseSettings& settings);

/// The result has a view of the column's name.
ValueName value_name_of(const Column& column);
/// The name of a row's value or histogram at `index`, counting from 0.
std::string name_of_value(std::size_t index, const ParseSettings& settings);

}  // namespace fifomux
