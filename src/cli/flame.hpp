#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/screen.hpp"

namespace fifomux {

/// The flame graph of one aggregation's stacks, over the newest few columns of time.
///
/// A frame is known by its *path*, which is how the names of all stacks through it begin. So the
/// selection and the zoom stay as the data change.
class FlameGraph {
 public:
  /// `stacks` are in order.
  ScreenLines draw(const Timeline& timeline, std::span<const Track* const> stacks,
                   const Columns& columns, Canvas canvas);
  /// Returns whether the key has a meaning here. It goes by the last drawing.
  bool press(Press key);

 private:
  struct Sums {
    double now = 0;
    double before = 0;  // in the period before, when comparing

    [[nodiscard]] double growth() const { return now - before; }
    /// From -1 for gone to 1 for new.
    [[nodiscard]] double change() const { return growth() / std::max(now, before); }
    [[nodiscard]] double width() const { return now + before; }
  };
  /// The stacks from `first` to `end` go through it.
  struct Frame {
    std::string_view path;
    std::size_t first = 0;
    std::size_t end = 0;
    Sums sums;
  };
  class Tree;
  struct Box {
    std::string path;
    Sums sums;
    std::size_t left = 0;
    std::size_t right = 0;
  };
  using Row = std::vector<Box>;

  void choose(const Tree& tree);
  void lay_out(const Tree& tree, Canvas canvas);
  [[nodiscard]] ScreenLine line_of(const Row& row, bool is_sampled) const;
  [[nodiscard]] std::string heading(const Tree& tree, std::string_view unit) const;

  std::string selected_;
  std::string zoomed_;
  bool is_comparing_ = false;
  bool must_choose_ = true;  // until the user does
  std::size_t lowest_ = 0;   // the depth of the bottom row
  std::vector<Row> rows_;    // by depth
};

}  // namespace fifomux
