#include "sink/window_queue.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {
namespace {

// The points of this many series stay in the cache on their way to the sink.
constexpr std::size_t kSeriesInStep = 256;
constexpr std::size_t kSmallWindow = 1024;

}  // namespace

void WindowQueue::push(std::shared_ptr<const ClosedWindow> window, Points points) {
  const bool has_points = points == Points::kSend && !window->series().empty();
  if (!has_points && window->forgotten().empty()) return;
  const Bytes memory = empty() ? 0 : window->memory();
  backlog_ += memory;
  waiting_.push_back({std::move(window), memory, has_points ? Stage::kIntroduce : Stage::kForget});
}

void WindowQueue::step(PointReceiver& sink, std::vector<Point>& scratch) {
  auto& [window, memory, stage, done] = waiting_.front();
  const auto all = stage == Stage::kForget ? window->forgotten() : window->series();
  auto some = all.subspan(done, std::min(all.size() - done, kSeriesInStep));
  if (stage == Stage::kIntroduce) {
    some = some.first(sink.introduce(*window, some));
  } else if (stage == Stage::kForget) {
    sink.forget(*window, some);
  } else {
    scratch.clear();
    window->make_points(done, some.size(), scratch);
    stage == Stage::kSend ? sink.send(*window, scratch) : sink.merge_twins(*window, scratch);
  }
  if ((done += some.size()) < all.size()) return;

  done = 0;
  if (stage == Stage::kSend) sink.end_window();
  if (stage < Stage::kSend) {
    stage = stage == Stage::kIntroduce && sink.has_twins() ? Stage::kMergeTwins : Stage::kSend;
  } else if (stage == Stage::kSend && !window->forgotten().empty()) {
    stage = Stage::kForget;
  } else {
    waiting_.pop_front();
    if (!empty()) backlog_ -= std::exchange(waiting_.front().memory, 0);
  }
}

void WindowQueue::send_if_small(PointReceiver& sink, std::vector<Point>& scratch) {
  if (waiting_.size() != 1 || waiting_.front().window->series().size() > kSmallWindow) return;
  // Even a small one can have many series to forget, or to compare its own with.
  constexpr std::size_t kMostSteps = 3 * kSmallWindow / kSeriesInStep;
  for (std::size_t steps = 0; steps < kMostSteps && !empty(); ++steps) step(sink, scratch);
}

}  // namespace fifomux
