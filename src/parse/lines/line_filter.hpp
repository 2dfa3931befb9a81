#pragma once

#include <string_view>

#include "parse/settings.hpp"

namespace fifomux {

/// The user can single out lines that look like any other row: with --ignore, with --end, and as
/// the titles of sections. Returns how many bytes at the start of `lines` are certainly none of
/// those. `lines` is whole lines, and kLinePadding bytes can be read past its end.
std::size_t size_of_ordinary_lines(std::string_view lines, const ParseSettings& settings);

}  // namespace fifomux
