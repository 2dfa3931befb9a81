#include "pipeline/aggregators.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace fifomux {
namespace {

/// A window for every block, so that `fifomuxctl top` need not wait for a long interval.
WindowSettings preview_settings(const WindowSettings& real) {
  constexpr std::size_t kMostSeries = 5000;
  constexpr std::size_t kMostShown = 200;
  WindowSettings settings{.max_series = std::min(real.max_series, kMostSeries),
                          .max_keys = kMostSeries,
                          .key_tags = real.key_tags,
                          .rules = real.rules};
  settings.rules.push_back({.statistics = std::vector<Statistic>(), .top = kMostShown});
  return settings;
}

}  // namespace

template <typename Call>
void Aggregators::each(Call call) {
  call(*main_);
  if (local_) call(local_->aggregator());
  if (preview_) call(preview_->aggregator());
}

void Aggregators::connect() {
  tee_.receivers.clear();
  each([&](Aggregator& aggregator) { tee_.receivers.push_back(&aggregator); });
}

void Aggregators::start(Moment now, bool has_had_bytes, Archive* saved) {
  const std::unique_ptr<Aggregator> earlier = std::exchange(
      main_, std::make_unique<Aggregator>(settings_.window, settings_.origin, receiver_, quota_));
  main_->advance(now);
  if (saved != nullptr) main_->persist(*saved);
  if (earlier) main_->follow(*earlier);
  local_.reset();
  if (settings_.has_local_sink && settings_.window.same_second != SameSecond::kShare) {
    WindowSettings window = settings_.window;
    window.same_second = SameSecond::kShare;
    local_ = std::make_unique<SideAggregator>(
        std::move(window), settings_.origin, quota_.memory(),
        [this](auto closed) { output_.send(std::move(closed), Audience::kLocalSinks); });
    local_->aggregator().advance(now);
  }
  set_previewing(std::exchange(preview_, nullptr) != nullptr, now);
  const bool has_begun = has_had_bytes || main_->block_count() > 0;
  if (has_begun && saved == nullptr) main_->joined_midway();
  if (has_begun && local_) local_->aggregator().joined_midway();
}

void Aggregators::set_previewing(bool on, Moment now) {
  if (!on) {
    preview_.reset();
  } else if (!preview_) {
    preview_ = std::make_unique<SideAggregator>(
        preview_settings(settings_.window), settings_.origin, quota_.memory(),
        [this](const auto& block) { output_.previewed(*block); });
    preview_->aggregator().joined_midway();
    preview_->aggregator().advance(now);
  }
  connect();
}

void Aggregators::advance(Moment time, Duration uncertainty) {
  each([=](Aggregator& aggregator) { aggregator.advance(time, uncertainty); });
}

void Aggregators::time_printed(Timestamp time) {
  each([=](Aggregator& aggregator) { aggregator.time_printed(time); });
}

void Aggregators::miss_ticks() { each(std::mem_fn(&Aggregator::miss_ticks)); }

void Aggregators::fall_silent(bool was_tracing, Instant last_bytes) {
  each([=](Aggregator& aggregator) { aggregator.fall_silent(was_tracing, last_bytes); });
}

void Aggregators::flush() { each(std::mem_fn(&Aggregator::flush)); }

void Aggregators::release_series() {
  main_->release_series();
  if (local_) local_->aggregator().release_series();
}

}  // namespace fifomux
