#include "cli/flame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace fifomux {
namespace {

constexpr std::size_t kPeriod = 10;  // columns

std::size_t depth_of(std::string_view path) {
  return static_cast<std::size_t>(std::ranges::count(path, ';'));
}

std::string_view caller_of(std::string_view path) {
  return path.empty() ? path : path.substr(0, path.rfind(';', path.size() - 2) + 1);
}

std::string_view last_frame(std::string_view path) {
  if (path.empty()) return "all";
  const std::size_t start = caller_of(path).size();
  return path.substr(start, path.size() - 1 - start);
}

}  // namespace

/// Sorted stacks are a tree, since those through one frame stand together.
class FlameGraph::Tree {
 public:
  void add(std::string_view stack, Sums sums) {
    stacks_.push_back(stack);
    const Sums last = running_.back();
    running_.push_back(
        {last.now + std::max(sums.now, 0.0), last.before + std::max(sums.before, 0.0)});
  }

  /// It has no stacks if there is no such frame.
  [[nodiscard]] Frame find(std::string_view path) const {
    const auto first = std::ranges::lower_bound(stacks_, path);
    const auto end = std::partition_point(
        first, stacks_.end(), [=](std::string_view each) { return each.starts_with(path); });
    Frame frame{path, static_cast<std::size_t>(first - stacks_.begin()),
                static_cast<std::size_t>(end - stacks_.begin())};
    frame.sums = {running_[frame.end].now - running_[frame.first].now,
                  running_[frame.end].before - running_[frame.first].before};
    return frame;
  }

  [[nodiscard]] std::vector<Frame> callees(const Frame& frame) const {
    std::vector<Frame> all;
    for (std::size_t at = frame.first; at < frame.end;) {
      const std::size_t end = stacks_[at].find(';', frame.path.size());
      at = end == std::string_view::npos
               ? at + 1
               : all.emplace_back(find(stacks_[at].substr(0, end + 1))).end;
    }
    return all;
  }

 private:
  std::vector<std::string_view> stacks_;
  std::vector<Sums> running_{{}};  // the sums of all before each
};

/// Selects where to look first: the frame where the stacks part, or where most of the growth
/// begins.
void FlameGraph::choose(const Tree& tree) {
  const auto measure = [this](const Frame& each) {
    return is_comparing_ ? each.sums.growth() : each.sums.now;
  };
  Frame chosen = tree.find(zoomed_);
  for (Frame frame = chosen;;) {
    const std::vector<Frame> callees = tree.callees(frame);
    const auto next = std::ranges::max_element(callees, {}, measure);
    if (next == callees.end() || measure(*next) <= 0 ||
        measure(*next) < measure(frame) * (is_comparing_ ? 0.5 : 0.9)) {
      break;
    }
    frame = *next;
    // A callee that has grown only as its caller has is not the cause.
    if (!is_comparing_ || frame.sums.change() > chosen.sums.change() + 0.05) chosen = frame;
  }
  selected_ = std::string(chosen.path);
}

void FlameGraph::lay_out(const Tree& tree, Canvas canvas) {
  const std::size_t depth = depth_of(selected_);
  const double whole = tree.find(zoomed_).sums.width();
  const auto column_at = [&](double sum) {
    return static_cast<std::size_t>(
        std::lround(std::min(sum / whole, 1.0) * static_cast<double>(canvas.width)));
  };
  rows_.clear();
  // With the sum of all that is to its left.
  std::vector<std::pair<Frame, double>> level{{tree.find(""), 0}};
  while (!level.empty() && rows_.size() <= depth + canvas.height) {
    Row& row = rows_.emplace_back();
    for (auto [frame, left] : std::exchange(level, {})) {
      const Box box{std::string(frame.path), frame.sums, column_at(left),
                    column_at(left + frame.sums.width())};
      if (box.left == box.right) continue;
      row.push_back(box);
      // A sliver has its column by chance, and a tower on it would hide those that matter.
      const bool is_sliver = frame.sums.width() * static_cast<double>(canvas.width) < whole;
      if (is_sliver && !selected_.starts_with(frame.path)) continue;
      for (const Frame& callee : tree.callees(frame)) {
        if (!callee.path.starts_with(zoomed_) && !zoomed_.starts_with(callee.path)) continue;
        level.emplace_back(callee, left);
        left += callee.sums.width();
      }
    }
  }
  if (rows_.back().empty()) rows_.pop_back();
  // What a frame calls matters more than how it was reached, so it stands low.
  constexpr std::size_t kBelow = 3;
  lowest_ = std::min(minus_or_zero(depth, std::min(kBelow, canvas.height / 2)),
                     minus_or_zero(rows_.size(), canvas.height));
}

ScreenLine FlameGraph::line_of(const Row& row, bool is_sampled) const {
  ScreenLine line;
  for (std::size_t column = 0; const Box& box : row) {
    // Two periods of samples differ by up to this much by chance.
    const double noise = is_sampled ? 2 * std::sqrt(box.sums.width()) : 0;
    const double change = std::abs(box.sums.growth()) > noise ? box.sums.change() : 0;
    using Look = std::pair<const char*, Style>;
    const auto [sign, style] =
        !is_comparing_
            ? Look{"", (line.size() / 2 + depth_of(box.path)) % 2 == 0 ? Style::kFrame
                                                                       : Style::kOtherFrame}
        : change >= 0.5  ? Look{"++", Style::kGrewMuch}
        : change >= 0.1  ? Look{"+", Style::kGrew}
        : change <= -0.5 ? Look{"--", Style::kFellMuch}
        : change <= -0.1 ? Look{"-", Style::kFell}
                         : Look{"", Style::kSame};
    // The module is in the heading.
    const std::string_view frame = last_frame(box.path);
    const std::string_view symbol = frame.substr(frame.find('`') + 1);
    const std::size_t width = box.right - box.left;
    line.push_back({std::string(minus_or_zero(box.left, std::exchange(column, box.right)), ' ')});
    line.push_back(
        {'|' + fitted(fmt::format("{}{}", sign, symbol.starts_with("0x") ? frame : symbol),
                      width - 1),
         box.path == selected_ ? Style::kSelected : style});
  }
  return line;
}

std::string FlameGraph::heading(const Tree& tree, std::string_view unit) const {
  const Sums sums = tree.find(selected_).sums;
  if (!is_comparing_) {
    return fmt::format("{}, {:.1f}%", amount_text(sums.now, unit),
                       100 * sums.now / tree.find("").sums.now);
  }
  return fmt::format(
      "{}, was {} ({})", amount_text(sums.now, unit), amount_text(sums.before, unit),
      sums.before == 0 ? "new" : fmt::format("{:+.0f}%", 100 * sums.growth() / sums.before));
}

ScreenLines FlameGraph::draw(const Timeline& timeline, std::span<const Track* const> stacks,
                             const Columns& columns, Canvas canvas) {
  const Track& any = *stacks.front();
  std::size_t period = kPeriod;
  if (is_comparing_) {
    // A period that began before the first tick would seem to have had less.
    const std::vector<WallTime> times = timeline.times(any.aggregation);
    const WallTime start =
        times.empty() ? columns.edge : times.front() - (columns.edge - columns.newest) * 3 / 2;
    period = std::min(period, columns.of(std::min(start, columns.edge)) / 2);
    if (period == 0) {
      return {{{"There is no period before this one to compare with; c goes back."}}};
    }
  }
  const std::size_t shown = is_comparing_ ? 2 * period : period;
  auto now = timeline.stack_sums(any.aggregation, columns.span(period));
  auto before = timeline.stack_sums(any.aggregation, columns.span(shown - period, period));
  Tree tree;
  for (const Track* stack : stacks) {
    if (now.contains(stack) || before.contains(stack)) {
      tree.add(stack->name, {now[stack], before[stack]});
    }
  }

  constexpr std::size_t kOtherLines = 4;
  const std::size_t height = std::max<std::size_t>(minus_or_zero(canvas.height, kOtherLines), 1);
  ScreenLines lines(height + 1);
  if (tree.find("").sums.width() > 0) {
    for (std::string* path : {&zoomed_, &selected_}) {
      while (tree.find(*path).sums.width() <= 0) path->resize(caller_of(*path).size());
    }
    if (must_choose_) choose(tree);
    lay_out(tree, {canvas.width, height, canvas.unicode});
    for (std::size_t row = 0; row < height && lowest_ + row < rows_.size(); ++row) {
      lines[height - row] = line_of(rows_[lowest_ + row], any.unit == "samples");
    }
    const std::string numbers =
        "  " + heading(tree, any.unit) + (rows_.size() > lowest_ + height ? "  (more above)" : "");
    const std::string_view name = last_frame(selected_);
    lines[0] = {{fitted(name, std::min(name.size(), minus_or_zero(canvas.width, numbers.size()))) +
                     fitted(numbers, numbers.size()),
                 Style::kHeading}};
  } else {
    rows_.clear();
    lines[0] = {{"No stacks in this period."}};
  }

  // The selected frame over time shows when it began to matter.
  std::vector<std::optional<double>> values(canvas.width);
  timeline.visit(any.aggregation, columns.span(canvas.width),
                 [&](const Track& track, WallTime time, const Total& total) {
                   if (track.kind != Track::Kind::kStack || track.unit != any.unit) return;
                   std::optional<double>& value = values[columns.of(time)];
                   value =
                       value.value_or(0) + (track.name.starts_with(selected_) ? total.amount : 0);
                 });
  const std::string length = duration_text(columns.step * static_cast<std::int64_t>(period));
  const std::string marks =
      (is_comparing_ ? fmt::format("{0} against the {0} before ", length) : length + ' ') +
      std::string(shown - period, '-') + std::string(period, '=');
  lines.push_back({{sparkline(values, canvas.unicode), Style::kChart}});
  lines.push_back({{fmt::format("{:>{}}", marks.substr(minus_or_zero(marks.size(), canvas.width)),
                                canvas.width)}});
  lines.push_back({{time_axis(columns, canvas.width)}});
  return lines;
}

bool FlameGraph::press(Press key) {
  const std::size_t depth = depth_of(selected_);
  const auto row_at = [this](std::size_t at) {
    return at < rows_.size() ? std::span<const Box>(rows_[at]) : std::span<const Box>();
  };
  const auto row = row_at(depth);
  switch (key) {
    case Press::kUp: {
      const auto above = row_at(depth + 1);
      const auto widest = std::ranges::max_element(above, {}, [this](const Box& box) {
        return box.path.starts_with(selected_) ? box.sums.width() : 0;
      });
      if (widest != above.end() && widest->path.starts_with(selected_)) selected_ = widest->path;
      break;
    }
    case Press::kDown:
      selected_.resize(caller_of(selected_).size());
      zoomed_.resize(std::min(zoomed_.size(), selected_.size()));
      break;
    case Press::kLeft:
      if (const auto own = std::ranges::lower_bound(row, selected_, {}, &Box::path);
          own != row.begin()) {
        selected_ = std::prev(own)->path;
      }
      break;
    case Press::kRight:
      if (const auto next = std::ranges::upper_bound(row, selected_, {}, &Box::path);
          next != row.end()) {
        selected_ = next->path;
      }
      break;
    case Press::kEnter: zoomed_ = selected_; break;
    case Press::kBack: return !std::exchange(zoomed_, {}).empty();
    case Press::kCompare: is_comparing_ = !is_comparing_; break;
    default: return false;
  }
  must_choose_ = key == Press::kCompare;
  return true;
}

}  // namespace fifomux
