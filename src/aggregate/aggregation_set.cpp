#include "aggregate/aggregation_set.hpp"

#include <algorithm>
#include <vector>

#include "metric/name.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::minutes kIdleCheckEvery{5};

std::string legal_name_of(std::string_view text) {
  std::string name;
  if (!text.empty()) append_segment(name, text);
  return name;
}

bool is_idle(const Accumulator& sums, PrintedTime now) {
  return !sums.has_open_window() && now - sums.last_block() >= kIdleAfter;
}

}  // namespace

AggregationSet::AggregationSet(AggregateContext& context) : context_(context) {
  for (const RatioRule& rule : context.settings.ratios) ratios_.emplace_back(context, rule);
}

Aggregation* AggregationSet::find(std::string_view name, const Description& description) {
  // A script may come back from a restart with other keys.
  const auto is_of_table = [&, id = description.table_id()](const Aggregation& each) {
    return each.printed().table_id() == id && each.printed().key_names == description.key_names;
  };
  // Most inputs have only one.
  if (!aggregations_.empty() && aggregations_.front().sums().name() == name &&
      is_of_table(aggregations_.front())) {
    return &aggregations_.front();
  }
  const auto find_as = [&](std::string_view spelling) -> Aggregation* {
    const auto [first, end] = by_name_.equal_range(spelling);
    const auto found =
        std::find_if(first, end, [&](auto& entry) { return is_of_table(*entry.second); });
    return found == end ? nullptr : found->second;
  };
  Aggregation* found = find_as(name);
  return found != nullptr ? found : find_as(legal_name_of(name));
}

Aggregation& AggregationSet::make(std::string_view name, const Description& description) {
  Description made = description;
  made.name = legal_name_of(name);
  return make_as(std::move(made));
}

Aggregation& AggregationSet::make_as(Description description) {
  Aggregation& made = aggregations_.emplace_back(context_, std::move(description), ratios_);
  by_name_.emplace(made.printed().name, &made);
  return made;
}

void AggregationSet::remove(const Aggregation& aggregation) {
  const Aggregation* const gone = &aggregation;
  std::erase_if(by_name_, [=](const auto& entry) { return entry.second == gone; });
  if (const auto open = std::ranges::find(in_block_, gone); open != in_block_.end()) {
    in_block_.erase(open);
    // The rest of its block will be the first block of its replacement.
    context_.first_block_whole = false;
  }
  aggregations_.remove_if([=](const Aggregation& each) { return &each == gone; });
}

Aggregation* AggregationSet::find_idle() {
  const PrintedTime now = context_.now.time;
  // The search is long, and would otherwise be made for every row that finds no room.
  if (none_idle_at_ == now) return nullptr;
  Aggregation& oldest = *std::ranges::min_element(
      aggregations_, {}, [](const Aggregation& each) { return each.sums().last_block(); });
  if (is_idle(oldest.sums(), now) && oldest.sums().block() == Accumulator::Block::kClosed) {
    none_idle_at_.reset();
    return &oldest;
  }
  none_idle_at_ = now;
  return nullptr;
}

void AggregationSet::remove_idle(Aggregation& aggregation) {
  aggregation.sums().release_series();
  remove(aggregation);
}

void AggregationSet::remove_changed_since(const AggregationSet& earlier) {
  // Ours were loaded from those, so the two lists have the same order.
  auto before = earlier.aggregations_.begin();
  for (auto next = aggregations_.begin(); next != aggregations_.end(); ++before) {
    const Aggregation& each = *next++;
    if (!each.has_same_columns_as(*before)) remove(each);
  }
}

/// If the last block of `aggregation` was short of room, takes back that of the silent ones.
void AggregationSet::make_room_for(Aggregation& aggregation) {
  bool is_short = aggregation.sums().take_shortage();
  for (Ratio& ratio : ratios_) {
    if (ratio.side_of(aggregation.sums().name())) is_short |= ratio.sums().take_shortage();
  }
  if (!is_short) return;
  for (Aggregation& other : aggregations_) {
    if (other.sums().should_make_room_for(aggregation.sums(), other.has_running_totals())) {
      other.cut_window(context_.now.second());
      other.sums().release_series();
    }
  }
  for (Ratio& ratio : ratios_) {
    if (!ratio.sums().should_make_room_for(aggregation.sums(), false)) continue;
    ratio.end_tick();
    ratio.sums().cut_window(context_.now.second());
    ratio.sums().release_series();
  }
}

void AggregationSet::release_idle_series(PrintedTime now) {
  // The tracer's own times can go back.
  if (now < next_idle_check_ && next_idle_check_ - now <= kIdleCheckEvery) return;
  next_idle_check_ = now + kIdleCheckEvery;
  const auto release_if_idle = [=](Accumulator& sums) {
    if (is_idle(sums, now)) sums.release_series();
  };
  for (Aggregation& aggregation : aggregations_) {
    // A script may print its running totals only once a day, and needs its baselines then.
    if (!aggregation.has_running_totals()) release_if_idle(aggregation.sums());
  }
  for (Ratio& ratio : ratios_) release_if_idle(ratio.sums());
}

void AggregationSet::open_block(Aggregation& aggregation) {
  if (aggregation.sums().block() == Accumulator::Block::kClosed) ++context_.blocks;
  if (!aggregation.open_block()) return;
  in_block_.push_back(&aggregation);
  make_room_for(aggregation);
}

void AggregationSet::pause_blocks() {
  for (Aggregation* aggregation : in_block_) aggregation->pause_block();
  for (Ratio& ratio : ratios_) ratio.pause_blocks();
}

void AggregationSet::end_blocks() {
  for (Aggregation* aggregation : in_block_) aggregation->end_block();
  in_block_.clear();
}

void AggregationSet::end_ratios() {
  for (Ratio& ratio : ratios_) ratio.end_tick();
}

void AggregationSet::close_windows(Timestamp time) {
  for (Aggregation& aggregation : aggregations_) aggregation.close_window(time);
  for (Ratio& ratio : ratios_) ratio.sums().close_window(time);
}

void AggregationSet::cut_windows(Timestamp time) {
  for (Aggregation& aggregation : aggregations_) aggregation.cut_window(time);
  for (Ratio& ratio : ratios_) ratio.sums().cut_window(time);
}

bool AggregationSet::has_open_window() const {
  return std::ranges::any_of(aggregations_,
                             [](const Aggregation& each) { return each.sums().has_open_window(); });
}

void AggregationSet::persist(Archive& archive) {
  std::vector<Aggregation*> in_order;
  std::vector<Description> descriptions;
  std::vector<std::size_t> in_block;
  for (Aggregation& each : aggregations_) {
    in_order.push_back(&each);
    descriptions.push_back(each.printed());
  }
  for (Aggregation* each : in_block_) {
    in_block.push_back(
        static_cast<std::size_t>(std::ranges::find(in_order, each) - in_order.begin()));
  }
  archive(next_idle_check_);
  for (Ratio& ratio : ratios_) archive(ratio);
  archive(descriptions, in_block);
  if (archive.is_loading()) {
    for (Description& each : descriptions) in_order.push_back(&make_as(std::move(each)));
    for (const std::size_t index : in_block) in_block_.push_back(in_order.at(index));
  }
  for (Aggregation* each : in_order) archive(*each);
}

}  // namespace fifomux
