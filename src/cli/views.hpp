#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "cli/screen.hpp"

namespace fifomux {

using Cells = std::vector<std::vector<std::string>>;

/// `table` has its heading first; `selected` counts the rows below that.
ScreenLines inputs_view(const Cells& table, std::size_t selected, Canvas canvas);
/// The largest of the `series` with their sparklines, leaving out the first `scrolled`.
ScreenLines series_view(const Timeline& timeline, std::vector<const Track*> series,
                        const Columns& columns, std::size_t scrolled, Canvas canvas);
/// One histogram's buckets over time.
ScreenLines heat_map_view(const Timeline& timeline, const Track& track, const Columns& columns,
                          Canvas canvas);

}  // namespace fifomux
