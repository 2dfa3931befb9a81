#include "aggregate/aggregator.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

namespace fifomux {

Aggregator::Aggregator(const WindowSettings& settings, Origin origin, const Tick& now,
                       WindowReceiver& receiver, Audience audience, Quota quota, History* history)
    : context_{settings,
               std::make_shared<SeriesCatalog::Input>(
                   SeriesCatalog::Input{std::move(origin), std::move(quota)}),
               receiver,
               audience,
               now,
               history},
      last_time_(now.time) {
  context_.quota().set_limits(settings.max_series,
                              std::max(settings.max_keys, settings.max_series));
}

std::string_view Aggregator::name_of(const Description& description) const {
  const auto& table = description.table;
  return table && named_tables_.contains(table->id) ? table->own_name : description.name;
}

/// If there is no room for it, its `rows` are counted as discarded.
Aggregation* Aggregator::find_or_make(const Description& description, std::size_t rows) {
  if (Aggregation* found = aggregations_.find(name_of(description), description)) return found;
  const std::size_t count = aggregations_.all().size();
  if (count > 0 && context_.is_short_of_memory()) {
    context_.warn_of_memory(rows);
    return nullptr;
  }
  if (count >= context_.settings.max_aggregations) {
    Aggregation* idle = aggregations_.find_idle();
    if (idle == nullptr) {
      context_.warn(Warning::kOverAggregations, rows);
      return nullptr;
    }
    const Description& gone = idle->printed();
    if (gone.table && !gone.name.empty()) named_tables_.erase(gone.table->id);
    aggregations_.remove_idle(*idle);
  }
  return &aggregations_.make(name_of(description), description);
}

Aggregation* Aggregator::open(const Description& description, std::size_t rows) {
  Aggregation* found = find_or_make(description, rows);
  if (found == nullptr) return nullptr;
  rows_arriving_ = true;
  aggregations_.open_block(*found);
  context_.stamps.note_block();
  return found;
}

void Aggregator::add_now(const Description& description, const RowBatch& rows) {
  if (Aggregation* found = open(description, rows.size())) found->add(description, rows);
  // Events come without a break and belong to no tick, so an interval need not wait for their end.
  if (rows.are_events) rows_arriving_ = false;
}

void Aggregator::add_now(const Description& description, const HashedKey& key,
                         const Histogram& histogram) {
  if (Aggregation* found = open(description, 1)) found->add(description, key, histogram);
}

void Aggregator::add(const Description& description, const RowBatch& rows) {
  if (!must_hold(description)) return add_now(description, rows);
  held_size_ += held_.emplace_back(description, rows).size();
}

void Aggregator::add(const Description& description, const HashedKey& key,
                     const Histogram& histogram) {
  if (!must_hold(description)) return add_now(description, key, histogram);
  held_size_ += held_.emplace_back(description, key, histogram).size();
}

/// Whether `other` is another table that could have the same series.
bool Aggregator::may_collide(const Aggregation& other, const Description& description) const {
  const auto labels_of = [this](const Description& each) -> const auto& {
    return each.labels ? each.labels : context_.settings.listed.labels;
  };
  const Description& theirs = other.printed();
  return theirs.table && theirs.table_id() != description.table_id() &&
         theirs.name == description.name && labels_of(theirs) == labels_of(description);
}

/// If a table may collide with another, any of its rows may show that it needs its own name. One
/// block must not go out under two names, so its entries are held back until it ends.
bool Aggregator::must_hold(const Description& description) {
  // With this many values, its name is decided by those.
  constexpr std::size_t kMostHeld = 65536;
  if (!held_.empty()) {
    const Description& held = held_.front().description;
    if (held.table_id() == description.table_id() && held.name == description.name &&
        held_size_ < kMostHeld) {
      return true;
    }
    release_held();
  }
  return description.table && !named_tables_.contains(description.table->id) &&
         std::ranges::any_of(aggregations_.all(),
                             [&](auto& each) { return may_collide(each, description); });
}

/// Decides the name of the block that is being held back, if any, and passes its entries on.
void Aggregator::release_held() {
  if (held_.empty()) return;
  const std::vector<StoredEntries> block = std::exchange(held_, {});
  const std::size_t size = std::exchange(held_size_, 0);
  const auto replay = [&](auto take) {
    for (const StoredEntries& each : block) each.replay(take);
  };
  const Description& description = block.front().description;
  bool collides = false;
  for (const Aggregation& other : aggregations_.all()) {
    if (!may_collide(other, description)) continue;
    replay([&](const auto&... entries) { collides = collides || other.has_series_of(entries...); });
  }
  if (collides && description.table) {
    if (named_tables_.size() >= context_.settings.max_aggregations) {
      return context_.warn(Warning::kOverAggregations, size);
    }
    named_tables_.insert(description.table->id);
    if (context_.is_first()) context_.receiver.table_named(description.table->own_name);
  }
  replay([&](const auto&... entries) { add_now(entries...); });
}

void Aggregator::pause_blocks() {
  release_held();
  aggregations_.pause_blocks();
  rows_arriving_ = false;
  close_windows(context_.stamps.end_interval_if_due(false));
}

void Aggregator::end_blocks() {
  pause_blocks();
  aggregations_.end_blocks();
}

void Aggregator::complete_tick() {
  const auto& rules = context_.settings.rules;
  if (std::ranges::none_of(rules, [](auto& rule) { return rule.zero.value_or(false); })) return;
  aggregations_.for_each_accumulator(std::mem_fn(&Accumulator::complete_tick));
}

void Aggregator::miss_ticks() {
  aggregations_.for_each_accumulator(std::mem_fn(&Accumulator::miss_blocks));
}

void Aggregator::close_windows(std::optional<Timestamp> end_of_interval) {
  if (!end_of_interval) return;
  complete_tick();
  // Its empty blocks belong to the interval that has ended, and begin no other.
  context_.stamps.forget_interval();
  aggregations_.close_windows(*end_of_interval);
}

void Aggregator::advance() {
  const Tick& now = context_.now;
  Stamps& stamps = context_.stamps;
  const PrintedTime before = std::exchange(last_time_, now.time);
  const auto send_due = [&] {
    const auto due = stamps.take_due(now.time < before);
    if (due) aggregations_.for_each_accumulator([=](Accumulator& sums) { sums.send_if_due(*due); });
  };
  const auto follow_clock = [&] {
    if (!stamps.follow_clock()) return;
    aggregations_.for_each_accumulator(std::mem_fn(&Accumulator::forget_times));
  };
  // If the time has gone back, windows keep the tracer's old times, but not ours.
  now.is_tracers_time ? send_due() : follow_clock();
  // The tracer's time stands still when it stops printing, and that would end no interval.
  const bool has_stopped =
      now.is_tracers_time && context_.settings.live &&
      now.silence >= std::max<Duration>(kIdleAfter, 2 * context_.settings.interval);
  close_windows(has_stopped ? stamps.end_interval() : stamps.end_interval_if_due(rows_arriving_));
  now.is_tracers_time ? follow_clock() : send_due();
  // A time that the tracer has just printed comes before its blocks, and shows nobody to be silent.
  aggregations_.release_idle_series(now.is_tracers_time ? before + now.silence : now.time);
}

void Aggregator::flush() {
  end_blocks();
  complete_tick();
  cut_windows();
}

void Aggregator::cut_windows() {
  release_held();
  aggregations_.end_ratios();
  aggregations_.cut_windows(context_.stamps.begin_cut());
  keep_clear_of(context_.stamps.taken());
}

void Aggregator::keep_clear_of(const TakenSeconds& taken) {
  context_.stamps.keep_clear_of(taken, has_open_window());
  aggregations_.for_each_accumulator(std::mem_fn(&Accumulator::forget_times));
}

void Aggregator::follow(const Aggregator& earlier) {
  aggregations_.remove_changed_since(earlier.aggregations_);
  keep_clear_of(earlier.stamps().taken());
  context_.blocks = earlier.context_.blocks;
  context_.unit = earlier.context_.unit;
  named_tables_ = earlier.named_tables_;
}

void Aggregator::release_series() {
  aggregations_.for_each_accumulator(std::mem_fn(&Accumulator::release_series));
}

void Aggregator::update_history() {
  aggregations_.for_each_accumulator(std::mem_fn(&Accumulator::update_history));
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

}  // namespace fifomux
