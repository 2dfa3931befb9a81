#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "history/timeline.hpp"

// What the views of `top` are made of. Nothing here knows of a terminal.

namespace fifomux {

enum class Style : std::uint8_t {
  kPlain,
  kHeading,
  kSelected,
  // The rest are colours, and no view needs them to be read.
  kChart,
  kCool,
  kWarm,
  kHot,
  kHottest,
  kFrame,
  kOtherFrame,
  kFellMuch,
  kFell,
  kSame,
  kGrew,
  kGrewMuch,
};

struct Span {
  std::string text;
  Style style = Style::kPlain;
};
using ScreenLine = std::vector<Span>;
using ScreenLines = std::vector<ScreenLine>;

/// The room for a view, and whether it may use more than ASCII.
struct Canvas {
  std::size_t width;
  std::size_t height;
  bool unicode;
};

struct Screen {
  std::string title;
  ScreenLines body;
  std::string keys;
};

enum class Press : std::uint8_t {
  kUp,
  kDown,
  kLeft,
  kRight,
  kPageUp,
  kPageDown,
  kEnter,
  kBack,
  kNextView,
  kEarlier,
  kLater,
  kNow,
  kShorter,
  kLonger,
  kCompare,
};

/// Time as the columns of a chart, which are counted from the newest.
struct Columns {
  [[nodiscard]] TimeSpan span(std::size_t count, std::size_t first = 0) const {
    const WallTime end = edge - step * static_cast<std::int64_t>(first);
    return {end - step * static_cast<std::int64_t>(count), end};
  }
  [[nodiscard]] std::size_t of(WallTime time) const {
    return static_cast<std::size_t>((edge - time) / step);
  }

  WallTime newest;  // the time of the last tick in them
  WallTime edge;    // halfway to the next, so that a tick that is early or late keeps its column
  Duration step;
};

inline std::size_t minus_or_zero(std::size_t from, std::size_t taken) {
  return from - std::min(from, taken);
}

/// In ASCII, and cut or filled up to exactly `width`.
std::string fitted(std::string_view text, std::size_t width);
/// At most six characters: 999, 12.3k, 4.56M.
std::string short_number(double value);
/// Such as 1.2ms, 4.1kB, 99 samples or 7.
std::string amount_text(double value, std::string_view unit);
/// 14:03:20, in local time.
std::string clock_text(WallTime time);

/// One glyph for each value. They come newest first, and that is drawn at the right.
std::string sparkline(std::span<const std::optional<double>> values, bool unicode);
/// The times to go below a chart of `width` columns.
std::string time_axis(const Columns& columns, std::size_t width);

}  // namespace fifomux
