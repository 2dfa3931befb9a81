#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/flame.hpp"
#include "cli/screen.hpp"

namespace fifomux {

/// What `top` shows of one input: which view, and of which time.
class Browser {
 public:
  Browser(std::string name, Timeline::Source source)
      : name_(std::move(name)), source_(std::move(source)) {}

  /// Returns whether there is anything new. Throws std::runtime_error.
  bool update() { return timeline_.update(source_); }
  [[nodiscard]] bool has_data() const { return !timeline_.tracks().empty(); }
  Screen draw(Canvas canvas);
  /// Returns false if the key leaves the input. It goes by the last drawing.
  bool press(Press key);

 private:
  /// The stacks of one aggregation, or all histograms, or all other series.
  using View = std::vector<const Track*>;

  [[nodiscard]] std::vector<View> views() const;
  Columns columns_of(const std::optional<std::string>& aggregation);

  std::string name_;
  Timeline::Source source_;
  Timeline timeline_;
  std::size_t view_ = 0;
  std::size_t scrolled_ = 0;
  std::size_t zoom_ = 0;
  std::optional<WallTime> looks_at_;  // none to follow the newest tick
  std::optional<FlameGraph> flame_;   // while that is the view

  // Of the last drawing.
  Duration step_{};
  WallTime newest_;
  std::size_t height_ = 0;
};

}  // namespace fifomux
