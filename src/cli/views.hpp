#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "metric/histogram.hpp"

// The screens of `top`, as text. Nothing here knows of a terminal.

namespace fifomux {

/// What one input has printed lately. A tick is a second in which some block came.
class History {
 public:
  struct Tick {
    std::int64_t time = 0;
    std::map<std::string, double> values;  // for a histogram, its count
    std::map<std::string, Histogram> histograms;
    std::map<std::string, double> scales;
  };

  /// Takes one line of the answer to `watch`; see daemon/control.hpp.
  void read(std::string_view line);

  /// The oldest first.
  [[nodiscard]] const std::deque<Tick>& ticks() const { return ticks_; }
  /// The factor for a histogram's bounds.
  [[nodiscard]] double scale_of(const std::string& name) const;
  /// The series, largest first by their last few ticks.
  [[nodiscard]] std::vector<std::string> ranking(bool of_histograms) const;

 private:
  Tick& tick_at(std::int64_t time);

  std::deque<Tick> ticks_;
};

std::vector<std::string> split_cells(std::string_view line);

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
