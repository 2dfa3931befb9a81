#include "sink/window_queue.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace fifomux {
namespace {

// The points of this many series stay in the cache on their way to the sink.
constexpr std::size_t kSeriesInStep = 256;
constexpr std::size_t kPointsMadeAtOnce = 16 * kSeriesInStep;
// The buckets of one series can be thousands of points, and each repeats a name of any length.
constexpr std::size_t kPointsInStep = kSeriesInStep;
constexpr std::size_t kSmallWindow = 1024;

/// Whether a dropped point is counted. Histogram and stack points only repeat a sum in another
/// form.
bool is_counted(const Point& point) {
  return point.quantity->is_scalar() ||
         point.quantity->statistic.kind == Statistic::Kind::kDistribution;
}

}  // namespace

void WindowQueue::push(std::shared_ptr<const ClosedWindow> window, Points points) {
  const bool has_points = points == Points::kSend && !window->series().empty();
  if (!has_points && window->forgotten().empty()) return;
  Waiting waiting{.catalog = window->catalog(),
                  .memory = empty() ? 0 : window->memory(),
                  .stage = has_points ? Stage::kIntroduce : Stage::kForget};
  waiting.window = std::move(window);
  if (empty()) {
    current_ = std::move(waiting);
    return;
  }
  backlog_ += waiting.memory;
  if (waiting.zone() != nullptr) zone_backlogs_[waiting.zone()] += waiting.memory;
  // A zone can queue very many windows, so even their entries here are charged to it.
  const MemoryScope scope(waiting.quota().memory(), MemoryScope::Limit::kLenient);
  (waiting.zone() != nullptr ? of_zones_ : of_host_).push_back(std::move(waiting));
}

std::span<const SeriesId> WindowQueue::series_left() const {
  const ClosedWindow& window = *current_->window;
  return (current_->stage == Stage::kForget ? window.forgotten() : window.series())
      .subspan(current_->done);
}

void WindowQueue::hand_over_series() {
  const auto some = series_left().first(std::min(series_left().size(), kSeriesInStep));
  if (current_->stage == Stage::kIntroduce) {
    current_->done += sink_.introduce(*current_->window, some);
    return;
  }
  current_->done += some.size();
  sink_.forget(*current_->window, some);
}

void WindowQueue::hand_over_points() {
  const ClosedWindow& window = *current_->window;
  if (points_left_.empty()) {
    const auto shared = MemoryScope::uncharged();
    points_.clear();
    current_->done += window.make_points(
        current_->done, std::min(series_left().size(), kSeriesInStep), points_, kPointsMadeAtOnce);
    points_left_ = points_;
  }
  const auto some =
      points_left_.first(std::min(points_left_.size(), current_->lost ? SIZE_MAX : kPointsInStep));
  points_left_ = points_left_.subspan(some.size());
  if (current_->lost) {
    ledger_.refuse(*current_->lost, std::ranges::count_if(some, is_counted));
  } else {
    current_->stage == Stage::kSend ? sink_.send(window, some) : sink_.survey(window, some);
  }
}

void WindowQueue::step() {
  const MemoryAccount& account = current_->quota().memory();
  // These are the stages in which a sink's memory grows.
  if (current_->stage < Stage::kSend && account.pressure() == Pressure::kOver) {
    lose_rest(Drop::kNoMemory);
  }
  try {
    const MemoryScope scope(account, MemoryScope::Limit::kLenient);
    const bool is_of_series =
        current_->stage == Stage::kIntroduce || current_->stage == Stage::kForget;
    is_of_series ? hand_over_series() : hand_over_points();
  } catch (const std::bad_alloc&) {
    // There is no memory even to count its points as dropped, so they are skipped.
    if (current_->lost && current_->stage == Stage::kSend) current_->done += series_left().size();
    lose_rest(Drop::kNoMemory);
  }
  if (series_left().empty() && points_left_.empty()) end_stage();
}

void WindowQueue::lose_rest(Drop why) {
  if (current_->stage == Stage::kForget || current_->lost) return;
  current_->lost = why;
  if (std::exchange(current_->stage, Stage::kSend) == Stage::kSend) return;
  current_->done = 0;
  points_left_ = {};
}

void WindowQueue::drop_if_of_zone() {
  if (current_->zone() != nullptr) lose_rest(Drop::kZoneBacklog);
}

Bytes WindowQueue::zone_backlog() const {
  const auto zone = zone_backlogs_.find(current_->zone());
  return zone != zone_backlogs_.end() ? zone->second : 0;
}

bool WindowQueue::holds_up_host() const { return !of_host_.empty() && current_->zone() != nullptr; }

void WindowQueue::end_stage() {
  Stage& stage = current_->stage;
  current_->done = 0;
  if (stage < Stage::kSend) {
    stage = stage == Stage::kIntroduce && sink_.needs_survey(*current_->window) ? Stage::kSurvey
                                                                                : Stage::kSend;
    return;
  }
  if (std::exchange(stage, Stage::kForget) == Stage::kSend) {
    sink_.end_window();
    if (!current_->window->forgotten().empty()) return;
  }
  take_next();
}

void WindowQueue::take_next() {
  current_.reset();
  std::deque<Waiting>& next = of_host_.empty() ? of_zones_ : of_host_;
  if (next.empty()) return;
  current_ = std::move(next.front());
  next.pop_front();
  backlog_ -= current_->memory;
  const auto zone = zone_backlogs_.find(current_->zone());
  if (zone != zone_backlogs_.end() && (zone->second -= current_->memory) == 0) {
    zone_backlogs_.erase(zone);
  }
}

void WindowQueue::send_if_small() {
  if (empty() || backlog_ > 0 || current_->window->series().size() > kSmallWindow) return;
  // Even a small one can have many series to forget, or to compare its own with.
  constexpr std::size_t kMostSteps = 4 * kSmallWindow / kSeriesInStep;
  for (std::size_t steps = 0; steps < kMostSteps && !empty(); ++steps) step();
}

}  // namespace fifomux
