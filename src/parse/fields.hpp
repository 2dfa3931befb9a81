#pragma once

#include <string_view>

#include "parse/layout.hpp"

// Splits one line into fields, which are views of it. The kernels do the same for many lines.

namespace fifomux {

Fields split_words(std::string_view line);
/// At two blanks or a tab.
Fields split_at_gaps(std::string_view line);
/// Each field is trimmed, and may be empty.
Fields split_at(char separator, std::string_view line);

/// Whether there is one field for each role of the layout, and a number in each that is a value.
bool values_are_numbers(const Fields& fields, const Layout& layout);

}  // namespace fifomux
