#include "aggregate/aggregator.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "aggregate/unsuited.hpp"
#include "base/cpu.hpp"
#include "base/pattern.hpp"
#include "metric/name.hpp"

namespace fifomux {

Aggregator::Aggregator(const WindowSettings& settings, Origin origin, WindowReceiver& receiver,
                       Quota quota)
    : context_{settings,
               std::make_shared<SeriesCatalog::Input>(
                   SeriesCatalog::Input{std::move(origin), std::move(quota)}),
               receiver} {
  context_.quota().set_limits(settings.max_series,
                              std::max(settings.max_keys, settings.max_series));
}

void Aggregator::follow(const Aggregator& earlier) {
  aggregations_.remove_changed_since(earlier.aggregations_);
  const bool has_same_names = earlier.context_.input->origin == context_.input->origin;
  keep_clear_of(has_same_names ? earlier.taken() : TakenSeconds());
  timer_.restart_interval(has_open_window());
  context_.blocks = earlier.context_.blocks;
  router_.keep_names_of(earlier.router_);
}

void Aggregator::pause_blocks() {
  router_.release_held();
  aggregations_.pause_blocks();
  timer_.blocks_paused();
}

void Aggregator::end_blocks() {
  pause_blocks();
  aggregations_.end_blocks();
}

void Aggregator::time_printed(Timestamp time) {
  if (!timer_.is_new_printed_time(time)) return;
  end_blocks();
  timer_.set_printed_time(time);
}

void Aggregator::flush() {
  end_blocks();
  timer_.end_last_tick();
  cut_windows();
}

void Aggregator::cut_windows() {
  router_.release_held();
  end_tick();
  timer_.cut_windows();
}

void Aggregator::release_series() {
  aggregations_.for_each_accumulator(std::mem_fn(&Accumulator::release_series));
}

void Aggregator::miss_ticks() {
  aggregations_.for_each_accumulator(std::mem_fn(&Accumulator::miss_blocks));
}

void Aggregator::prefetch() const {
  prefetch_whole(*this);
  if (aggregations_.all().empty()) return;
  const Aggregation& first = aggregations_.all().front();
  prefetch_whole(first);
  prefetch_whole(first.sums().catalog());
}

bool Aggregator::has_name(const std::string& glob) const {
  const auto matches = [&](const auto& each) { return glob_matches(glob, each.name); };
  return std::ranges::any_of(context_.settings.ratios, matches) ||
         std::ranges::any_of(aggregations_.all(), [&](const Aggregation& each) {
           return glob_matches(glob, each.sums().name()) ||
                  std::ranges::any_of(each.sums().catalog().measures, [&](const Measure& measure) {
                    return !measure.name.empty() && matches(measure);
                  });
         });
}

bool Aggregator::is_past_first_window(const ClosedWindow& window) const {
  const auto catalog = window.catalog();
  return std::ranges::any_of(aggregations_.all(), [&](const Aggregation& each) {
    return &each.sums().catalog() == catalog.get() && each.sums().has_sent_window();
  });
}

std::vector<std::string> Aggregator::unsuited_settings() const {
  return find_unsuited(context_.settings, aggregations_.all());
}

bool Aggregator::is_in_block(const AggregationName& aggregation) const {
  const Aggregation* found = router_.find(aggregation);
  return found != nullptr && found->sums().block() != Accumulator::Block::kClosed;
}

bool Aggregator::is_missing_since(const AggregationName& aggregation, Instant time) const {
  const auto has_come = [=](const Aggregation& each) { return each.sums().last_block() >= time; };
  const Aggregation* found = router_.find(aggregation);
  return (found == nullptr || !has_come(*found)) &&
         std::ranges::any_of(aggregations_.all(), has_come);
}

}  // namespace fifomux
