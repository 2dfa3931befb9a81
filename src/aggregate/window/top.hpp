#pragma once

#include "aggregate/series/series_set.hpp"
#include "aggregate/window/window.hpp"

namespace fifomux {

/// Merges all but the `count` largest keys of a window into `_other`. A row's values stay
/// together: its key is ranked by the first of them. The window's samples must be finished.
void keep_top(std::size_t count, Window& window, Catalog& catalog, SeriesSet& series);

}  // namespace fifomux
