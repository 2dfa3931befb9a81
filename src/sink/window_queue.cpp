#include "sink/window_queue.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {
namespace {

// The points of this many series stay in the cache on their way to the sink.
constexpr std::size_t kSeriesInStep = 128;
constexpr std::size_t kSmallWindow = 1024;

}  // namespace

bool WindowQueue::is_small(const ClosedWindow& window) {
  return std::max(window.series().size(), window.forgotten().size()) <= kSmallWindow;
}

void WindowQueue::push(std::shared_ptr<const ClosedWindow> window, Points points) {
  const bool has_points = points == Points::kSend && !window->series().empty();
  if (!has_points && window->forgotten().empty()) return;
  const Bytes memory = empty() ? 0 : window->memory();
  backlog_ += memory;
  waiting_.push_back({std::move(window), memory, has_points ? Stage::kIntroduce : Stage::kForget});
}

void WindowQueue::step(Sink& sink, std::vector<Point>& scratch) {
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

void WindowQueue::finish_window(Sink& sink, std::vector<Point>& scratch) {
  // The new sink can introduce the series itself, but a point must not be merged twice.
  if (!empty() && waiting_.front().stage < Stage::kSend) {
    waiting_.front().stage = Stage::kIntroduce;
    waiting_.front().done = 0;
    return;
  }
  for (const std::size_t before = waiting_.size(); !empty() && waiting_.size() == before;) {
    step(sink, scratch);
  }
}

}  // namespace fifomux
