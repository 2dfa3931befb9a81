#pragma once

#include <string>
#include <vector>

#include "metric/point.hpp"

// How points are shown to fifomuxctl. Control describes the lines.

namespace fifomux {

/// Calls `visit(point, name)` for the points of a window.
template <typename Visit>
void for_each_point(const ClosedWindow& window, Visit visit) {
  const auto catalog = window.catalog();
  std::vector<Point> points;
  SeriesName name;
  for (std::size_t index = 0; index < window.series().size(); ++index) {
    points.clear();
    window.make_points(index, 1, points, SIZE_MAX);
    catalog->describe(window.series()[index], name);
    for (const Point& point : points) visit(point, name);
  }
}

/// The line that `tap` shows for a point that is sent.
std::string tap_line(const ClosedWindow& window, const Point& point, const SeriesName& name);
/// The lines that `watch` gives for a sum or a histogram of one block.
std::string watch_lines(const ClosedWindow& block, const Point& point, const SeriesName& name);

}  // namespace fifomux
