#include "sink/window_queue.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace fifomux {
namespace {

// The points of this many series stay in the cache on their way to the sink.
constexpr std::size_t kSeriesInStep = 256;
constexpr std::size_t kPointsInStep = 16 * kSeriesInStep;
constexpr std::size_t kSmallWindow = 1024;

const Quota* zone_of(const SeriesCatalog& catalog) { return catalog.input().quota.zone().get(); }

/// Not those that only repeat a sum in another form, for the sinks that want that.
bool is_counted(const Point& point) {
  return point.quantity->is_scalar() ||
         point.quantity->statistic.kind == Statistic::Kind::kDistribution;
}

}  // namespace

void WindowQueue::push(std::shared_ptr<const ClosedWindow> window, Points points) {
  const bool has_points = points == Points::kSend && !window->series().empty();
  if (!has_points && window->forgotten().empty()) return;
  std::shared_ptr<const SeriesCatalog> catalog = window->catalog();
  const Bytes memory = empty() ? 0 : window->memory();
  backlog_ += memory;
  if (memory > 0 && zone_of(*catalog) != nullptr) zone_backlogs_[zone_of(*catalog)] += memory;
  // A zone can queue very many, so even this is charged to it.
  const MemoryScope scope(catalog->input().quota.memory(), MemoryScope::Limit::kLenient);
  waiting_.push_back({std::move(window), std::move(catalog), memory,
                      has_points ? Stage::kIntroduce : Stage::kForget});
}

/// Returns how many of the series it has dealt with.
std::size_t WindowQueue::hand_over(const Waiting& first, std::span<const SeriesId> some) {
  const ClosedWindow& window = *first.window;
  if (first.stage == Stage::kIntroduce) return sink_.introduce(window, some);
  if (first.stage == Stage::kForget) {
    sink_.forget(window, some);
    return some.size();
  }
  points_.clear();
  {
    const auto shared = MemoryScope::uncharged();
    some = some.first(window.make_points(first.done, some.size(), points_, kPointsInStep));
  }
  if (first.lost) {
    ledger_.refuse(*first.lost, std::ranges::count_if(points_, is_counted));
  } else {
    first.stage == Stage::kSend ? sink_.send(window, points_) : sink_.merge_twins(window, points_);
  }
  return some.size();
}

void WindowQueue::step() {
  Waiting& first = waiting_.front();
  // These are the stages in which a sink's memory grows.
  if (first.stage < Stage::kSend &&
      first.catalog->input().quota.memory().pressure() == Pressure::kOver) {
    lose_rest(Drop::kNoMemory);
  }
  const auto all =
      first.stage == Stage::kForget ? first.window->forgotten() : first.window->series();
  const auto some = all.subspan(first.done, std::min(all.size() - first.done, kSeriesInStep));
  try {
    const MemoryScope scope(first.catalog->input().quota.memory(), MemoryScope::Limit::kLenient);
    first.done += hand_over(first, some);
  } catch (const std::bad_alloc&) {
    if (first.stage != Stage::kForget && !first.lost) return lose_rest(Drop::kNoMemory);
    first.done += some.size();
  }
  if (first.done == all.size()) end_stage();
}

void WindowQueue::lose_rest(Drop why) {
  Waiting& first = waiting_.front();
  if (first.stage == Stage::kForget || first.lost) return;
  if (std::exchange(first.stage, Stage::kSend) != Stage::kSend) first.done = 0;
  first.lost = why;
}

void WindowQueue::drop_if_zone_is_over(Bytes limit) {
  const auto zone = zone_backlogs_.find(zone_of(*waiting_.front().catalog));
  if (zone != zone_backlogs_.end() && zone->second > limit) lose_rest(Drop::kZoneBacklog);
}

void WindowQueue::end_stage() {
  Waiting& first = waiting_.front();
  first.done = 0;
  if (first.stage < Stage::kSend) {
    const bool has_twins = first.stage == Stage::kIntroduce && sink_.has_twins();
    first.stage = has_twins ? Stage::kMergeTwins : Stage::kSend;
    return;
  }
  if (std::exchange(first.stage, Stage::kForget) == Stage::kSend) {
    sink_.end_window();
    if (!first.window->forgotten().empty()) return;
  }
  waiting_.pop_front();
  if (empty()) return;
  const Bytes memory = std::exchange(waiting_.front().memory, 0);
  backlog_ -= memory;
  const auto zone = zone_backlogs_.find(zone_of(*waiting_.front().catalog));
  if (zone != zone_backlogs_.end() && (zone->second -= memory) == 0) zone_backlogs_.erase(zone);
}

void WindowQueue::send_if_small() {
  if (waiting_.size() != 1 || waiting_.front().window->series().size() > kSmallWindow) return;
  // Even a small one can have many series to forget, or to compare its own with.
  constexpr std::size_t kMostSteps = 3 * kSmallWindow / kSeriesInStep;
  for (std::size_t steps = 0; steps < kMostSteps && !empty(); ++steps) step();
}

}  // namespace fifomux
