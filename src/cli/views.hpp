#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/history.hpp"

// The screens of `top`, as text. Nothing here knows of a terminal.

namespace fifomux {

enum class Style : std::uint8_t {
  kPlain,
  kHeading,
  kSelected,
  kChart,
  kCool,
  kWarm,
  kHot,
  kHottest
};

struct Span {
  std::string text;
  Style style = Style::kPlain;
};
using ScreenLine = std::vector<Span>;

/// The room for a view, and whether it may use more than ASCII.
struct Canvas {
  std::size_t width;
  std::size_t height;
  bool unicode;
};

using Cells = std::vector<std::vector<std::string>>;

/// `table` has its heading first; `selected` counts the rows below that.
std::vector<ScreenLine> inputs_view(const Cells& table, std::size_t selected, Canvas canvas);
/// The largest series with their sparklines, leaving out the first `scrolled`.
std::vector<ScreenLine> series_view(const History& history, std::size_t scrolled, Canvas canvas);
/// One histogram's buckets over time.
std::vector<ScreenLine> heat_map_view(const History& history, const std::string& name,
                                      Canvas canvas);

/// At most six characters: 999, 12.3k, 4.56M.
std::string short_number(double value);

}  // namespace fifomux
