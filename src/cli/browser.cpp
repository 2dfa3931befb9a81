#include "cli/browser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "cli/views.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr std::array kTicksInColumn{1, 3, 6, 12, 30, 90, 360};

/// The usual time from one tick to the next. A tracer may print nothing in an idle tick, so it is
/// one of the shorter gaps.
Duration pace_of(const std::vector<WallTime>& times) {
  using Tenths = std::chrono::duration<std::int64_t, std::deci>;
  std::vector<Duration> gaps;
  for (std::size_t at = 1; at < times.size(); ++at) {
    if (times[at] - times[at - 1] > 500ms) gaps.push_back(times[at] - times[at - 1]);
  }
  std::ranges::sort(gaps);
  return std::max<Duration>(
      1s, gaps.empty() ? Tenths() : std::chrono::round<Tenths>(gaps[gaps.size() / 4]));
}

}  // namespace

std::vector<Browser::View> Browser::views() const {
  std::vector<View> all;
  const auto go_together = [](const Track& one, const Track& other) {
    if (other.kind < Track::Kind::kHistogram) return true;
    return one.kind == other.kind &&
           (one.kind == Track::Kind::kHistogram ||
            (one.aggregation == other.aggregation && one.unit == other.unit));
  };
  for (const Track* track : timeline_.tracks()) {
    if (all.empty() || !go_together(*all.back().back(), *track)) all.emplace_back();
    all.back().push_back(track);
  }
  // Stacks first, then histograms.
  std::ranges::stable_sort(all, std::greater(),
                           [](const View& view) { return view.front()->kind; });
  return all;
}

Columns Browser::columns_of(const std::optional<std::string>& aggregation) {
  const std::vector<WallTime> times = timeline_.times(aggregation);
  const Duration pace = pace_of(times);
  step_ = pace * kTicksInColumn[zoom_];
  if (times.empty() || looks_at_ >= times.back()) looks_at_.reset();
  newest_ = times.empty() ? timeline_.now() : times.back();
  if (looks_at_) {
    looks_at_ = std::max(*looks_at_, times.front());
    newest_ -= (newest_ - *looks_at_ + pace / 2) / pace * pace;
  }
  return {newest_, newest_ + pace / 2, step_};
}

Screen Browser::draw(Canvas canvas) {
  height_ = canvas.height;
  const std::vector<View> all = views();
  if (all.empty() || timeline_.times({}).empty()) {
    const bool has_printed = timeline_.forgotten_until() != WallTime::min();
    return {name_,
            {{{has_printed ? "All that it printed is forgotten; raise history or limits.history."
                           : "It has printed nothing yet."}}},
            "Esc back"};
  }
  const View& view = all[view_ %= all.size()];
  scrolled_ = std::min(scrolled_, view.size() - 1);
  const Track& track = *view[scrolled_];
  const bool is_of_one = track.kind >= Track::Kind::kHistogram;
  const Columns columns = columns_of(is_of_one ? std::optional(track.aggregation) : std::nullopt);
  if (track.kind != Track::Kind::kStack) flame_.reset();
  Screen screen;
  if (track.kind == Track::Kind::kStack) {
    if (!flame_) flame_.emplace();
    screen = {"stacks", flame_->draw(timeline_, view, columns, canvas),
              "Arrows  Enter zoom  c compare"};
    if (all.size() > 2) screen.title += " of " + track.written_name();
  } else if (is_of_one) {
    screen = {fmt::format("histogram {} of {}", scrolled_ + 1, view.size()),
              heat_map_view(timeline_, track, columns, canvas), "Up/Down other histograms"};
  } else {
    screen = {fmt::format("{} series", view.size()),
              series_view(timeline_, view, columns, scrolled_, canvas), "Up/Down scroll"};
  }
  screen.title = fmt::format("{}  {}  {}", name_, screen.title,
                             looks_at_ ? "at " + clock_text(newest_) + "; n for now" : "");
  screen.keys +=
      fmt::format("  < > time  - + span{}  Esc back", all.size() > 1 ? "  Tab view" : "");
  return screen;
}

bool Browser::press(Press key) {
  constexpr int kColumnsInMove = 5;
  if (flame_ && flame_->press(key)) return true;
  switch (key) {
    case Press::kDown: ++scrolled_; break;
    case Press::kUp: scrolled_ = minus_or_zero(scrolled_, 1); break;
    case Press::kPageDown: scrolled_ += height_; break;
    case Press::kPageUp: scrolled_ = minus_or_zero(scrolled_, height_); break;
    case Press::kNextView:
      ++view_;
      scrolled_ = 0;
      flame_.reset();
      break;
    case Press::kEarlier: looks_at_ = newest_ -= step_ * kColumnsInMove; break;
    case Press::kLater: looks_at_ = newest_ += step_ * kColumnsInMove; break;
    case Press::kNow: looks_at_.reset(); break;
    case Press::kShorter: zoom_ = minus_or_zero(zoom_, 1); break;
    case Press::kLonger: zoom_ = std::min(zoom_ + 1, kTicksInColumn.size() - 1); break;
    case Press::kLeft:
    case Press::kBack: return false;
    default: break;
  }
  return true;
}

}  // namespace fifomux
