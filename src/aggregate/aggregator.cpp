#include "aggregate/aggregator.hpp"

#include <algorithm>
#include <functional>

#include "aggregate/unsuited.hpp"
#include "metric/name.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;
using std::chrono::seconds;

// An aggregation that has been silent this long gives up its series, even if room is not short.
constexpr auto kIdleAfter = 1h;
constexpr auto kIdleCheckEvery = 5min;
// A table's name is settled by this many of its values, if its block is longer.
constexpr std::size_t kMostHeld = 65536;

std::string legal_name(std::string_view text) {
  std::string name;
  if (!text.empty()) append_segment(name, text);
  return name;
}

}  // namespace

Aggregator::Aggregator(const WindowSettings& settings, Origin origin, WindowReceiver& receiver,
                       Quota quota)
    : context_{settings,
               std::make_shared<SeriesCatalog::Input>(
                   SeriesCatalog::Input{std::move(origin), std::move(quota)}),
               receiver} {
  context_.quota().set_limits(settings.max_series,
                              std::max(settings.max_keys, settings.max_series));
  for (const RatioRule& rule : settings.ratios) ratios_.emplace_back(context_, rule);
}

template <typename Call>
void Aggregator::each_accumulator(Call call) {
  for (Aggregation& aggregation : aggregations_) call(aggregation.sums());
  for (Ratio& ratio : ratios_) call(ratio.sums());
}

void Aggregator::keep_clear_of(const TakenSeconds& taken) {
  const WindowSettings& settings = context_.settings;
  const bool is_as_long =
      settings.interval != Duration::zero()
          ? taken.window_length() == floor<seconds>(settings.interval)
          : settings.chunks > 1 && taken.window_length() <= Accumulator::kLongLead;
  // The end of an hour that was cut short must not hold up windows that are now much shorter.
  const bool waits_for_all = is_as_long || settings.same_second == SameSecond::kShift ||
                             taken.last() - context_.now.wall <= kSmallStep;
  context_.taken = context_.inherited = waits_for_all ? taken : taken.only_last();
  each_accumulator([&](Accumulator& sums) { sums.keep_clear_of(context_.inherited); });
}

void Aggregator::follow(const Aggregator& earlier) {
  // Any that there are have been loaded from those.
  auto before = earlier.aggregations_.begin();
  for (auto each = aggregations_.begin(); each != aggregations_.end(); ++before) {
    each = each->has_same_columns_as(*before) ? std::next(each) : remove(each);
  }
  const bool has_same_names = earlier.context_.input->origin == context_.input->origin;
  keep_clear_of(has_same_names ? earlier.taken() : TakenSeconds());
  intervals_.cut();
  if (has_open_window()) intervals_.open(kind_of_time());
  context_.blocks = earlier.context_.blocks;
  named_tables_ = earlier.named_tables_;
}

void Aggregator::prefetch() const {
  prefetch_whole(*this);
  if (aggregations_.empty()) return;
  prefetch_whole(aggregations_.front());
  prefetch_whole(aggregations_.front().sums().catalog());
}

/// Returns the next.
std::list<Aggregation>::iterator Aggregator::remove(std::list<Aggregation>::iterator aggregation) {
  std::erase_if(by_name_, [&](const auto& entry) { return entry.second == &*aggregation; });
  if (const auto open = std::ranges::find(in_block_, &*aggregation); open != in_block_.end()) {
    in_block_.erase(open);
    joined_midway();
  }
  return aggregations_.erase(aggregation);
}

bool Aggregator::remove_idle_aggregation() {
  // The search is long, and would otherwise be made for every row that finds no room.
  if (std::exchange(none_idle_at_, context_.now.steady) == context_.now.steady) return false;
  const auto oldest = std::ranges::min_element(
      aggregations_, {}, [](const Aggregation& each) { return each.sums().last_block(); });
  Accumulator& sums = oldest->sums();
  if (sums.has_open_window() || sums.block() != Accumulator::Block::kClosed ||
      context_.now.steady - sums.last_block() < kIdleAfter) {
    return false;
  }
  sums.release_series();
  if (const auto id = oldest->table_id(); id && !sums.name().empty()) named_tables_.erase(*id);
  remove(oldest);
  none_idle_at_.reset();
  return true;
}

std::string_view Aggregator::name_of(const AggregationName& aggregation) const {
  const Table* table = aggregation.table;
  return table != nullptr && named_tables_.contains(table->id) ? table->own_name : aggregation.text;
}

Aggregation* Aggregator::find(const AggregationName& aggregation) const {
  const auto find_as = [&](std::string_view name) -> Aggregation* {
    const auto [first, end] = by_name_.equal_range(name);
    const auto found = std::find_if(
        first, end, [&](auto& entry) { return entry.second->is_of(aggregation.table); });
    return found == end ? nullptr : found->second;
  };
  Aggregation* found = find_as(name_of(aggregation));
  return found != nullptr ? found : find_as(legal_name(name_of(aggregation)));
}

/// If there is no room for it, its `rows` are counted as discarded.
Aggregation* Aggregator::find_or_make(const AggregationName& aggregation, std::size_t rows) {
  const Table* table = aggregation.table;
  // Most inputs have only one.
  if (!aggregations_.empty() && aggregations_.front().sums().name() == name_of(aggregation) &&
      aggregations_.front().is_of(table)) {
    return &aggregations_.front();
  }
  if (Aggregation* found = find(aggregation)) return found;
  if (!aggregations_.empty() && context_.is_short_of_memory()) {
    context_.warn_of_memory(rows);
    return nullptr;
  }
  if (aggregations_.size() >= context_.settings.max_aggregations && !remove_idle_aggregation()) {
    context_.receiver.warn(Warning::kOverAggregations, rows);
    return nullptr;
  }
  return &make(legal_name(name_of(aggregation)), table);
}

Aggregation& Aggregator::make(const std::string& name, const Table* table) {
  Aggregation& made = aggregations_.emplace_back(context_, name, table, ratios_);
  by_name_.emplace(name, &made);
  return made;
}

bool Aggregator::has_name(const std::string& glob) const {
  const auto matches = [&](const auto& each) { return glob_matches(glob, each.name); };
  return std::ranges::any_of(context_.settings.ratios, matches) ||
         std::ranges::any_of(aggregations_, [&](const Aggregation& each) {
           return glob_matches(glob, each.sums().name()) ||
                  std::ranges::any_of(each.sums().catalog().measures, [&](const Measure& measure) {
                    return !measure.name.empty() && matches(measure);
                  });
         });
}

bool Aggregator::is_past_first_window(const ClosedWindow& window) const {
  return std::ranges::any_of(aggregations_, [catalog = window.catalog()](const Aggregation& each) {
    return &each.sums().catalog() == catalog.get() && each.sums().has_sent_window();
  });
}

std::vector<std::string> Aggregator::unsuited_settings() const {
  return find_unsuited(context_.settings, aggregations_);
}

bool Aggregator::is_in_block(const AggregationName& aggregation) const {
  const Aggregation* found = find(aggregation);
  return found != nullptr && found->sums().block() != Accumulator::Block::kClosed;
}

bool Aggregator::is_missing_since(const AggregationName& aggregation, Instant time) const {
  const auto has_come = [=](const Aggregation& each) { return each.sums().last_block() >= time; };
  const Aggregation* found = find(aggregation);
  return (found == nullptr || !has_come(*found)) && std::ranges::any_of(aggregations_, has_come);
}

/// Whether two tables could have the same series.
bool Aggregator::is_rival(const Aggregation& other, const AggregationName& aggregation) const {
  return other.table_id() && other.table_id() != aggregation.table->id &&
         other.sums().name() == aggregation.text &&
         other.key_tags() == context_.key_tags(aggregation.table);
}

/// Any row of a table with rivals may show that it needs its own name, and a block is not to go out
/// under two. So its entries wait for its end. Returns where, if they do.
HeldBlock* Aggregator::hold(const AggregationName& aggregation) {
  const Table* table = aggregation.table;
  if (held_ && (table == nullptr || held_->name().table->id != table->id ||
                held_->name().text != aggregation.text || held_->size() >= kMostHeld)) {
    release_held();
  }
  if (!held_ && table != nullptr && !named_tables_.contains(table->id) &&
      std::ranges::any_of(aggregations_, [&](auto& each) { return is_rival(each, aggregation); })) {
    held_ = std::make_unique<HeldBlock>(aggregation);
  }
  return held_.get();
}

void Aggregator::release_held() {
  if (!held_) return;
  const std::unique_ptr<HeldBlock> block = std::move(held_);
  const AggregationName name = block->name();
  bool collides = false;
  for (const Aggregation& other : aggregations_) {
    if (!is_rival(other, name)) continue;
    block->replay(
        [&](const auto&... entries) { collides = collides || other.has_series_of(entries...); });
  }
  if (collides && named_tables_.size() < context_.settings.max_aggregations) {
    named_tables_.insert(name.table->id);
    context_.receiver.table_named(name.table->own_name);
  } else if (collides) {
    return context_.receiver.warn(Warning::kOverAggregations, block->size());
  }
  block->replay([&](const auto&... entries) { add_now(name, entries...); });
}

/// If the last block of `aggregation` was short of room, takes back that of the silent ones.
void Aggregator::make_room_for(Aggregation& aggregation) {
  bool is_short = aggregation.sums().take_shortage();
  for (Ratio& ratio : ratios_) {
    if (ratio.side_of(aggregation.sums().name())) is_short |= ratio.sums().take_shortage();
  }
  if (!is_short) return;
  for (Aggregation& other : aggregations_) {
    if (other.sums().should_make_room_for(aggregation.sums(), other.has_running_totals())) {
      other.cut_window(context_.this_second());
      other.sums().release_series();
    }
  }
  for (Ratio& ratio : ratios_) {
    if (!ratio.sums().should_make_room_for(aggregation.sums(), false)) continue;
    ratio.end_tick();
    ratio.sums().cut_window(context_.this_second());
    ratio.sums().release_series();
  }
}

void Aggregator::release_idle_series() {
  const auto release_if_idle = [&](Accumulator& sums) {
    if (!sums.has_open_window() && context_.now.steady - sums.last_block() >= kIdleAfter) {
      sums.release_series();
    }
  };
  for (Aggregation& aggregation : aggregations_) {
    // A script may print its running totals once a day.
    if (!aggregation.has_running_totals()) release_if_idle(aggregation.sums());
  }
  for (Ratio& ratio : ratios_) release_if_idle(ratio.sums());
}

void Aggregator::release_series() { each_accumulator(std::mem_fn(&Accumulator::release_series)); }

void Aggregator::miss_ticks() { each_accumulator(std::mem_fn(&Accumulator::miss_blocks)); }

Aggregation* Aggregator::open(const AggregationName& aggregation, std::size_t rows) {
  Aggregation* found = find_or_make(aggregation, rows);
  if (found == nullptr) return nullptr;
  rows_arriving_ = true;
  absences_.rows_come(found->sums());
  if (found->sums().block() == Accumulator::Block::kClosed) ++context_.blocks;
  if (found->open_block()) {
    in_block_.push_back(found);
    make_room_for(*found);
  }
  intervals_.open(kind_of_time());
  return found;
}

void Aggregator::add_now(const AggregationName& aggregation, const RowBatch& rows) {
  if (Aggregation* found = open(aggregation, rows.size())) found->add(rows);
  // Events never let up, and belong to no tick that an interval could split.
  if (rows.are_events) rows_arriving_ = false;
}

void Aggregator::add_now(const AggregationName& aggregation, const HashedKey& key, ValueName name,
                         const Histogram& histogram) {
  if (Aggregation* found = open(aggregation, 1)) found->add(key, name, histogram);
}

void Aggregator::add(const AggregationName& aggregation, const RowBatch& rows) {
  HeldBlock* held = hold(aggregation);
  held != nullptr ? held->add(rows) : add_now(aggregation, rows);
}

void Aggregator::add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
                     const Histogram& histogram) {
  HeldBlock* held = hold(aggregation);
  held != nullptr ? held->add(key, name, histogram) : add_now(aggregation, key, name, histogram);
}

void Aggregator::pause_blocks() {
  release_held();
  for (Aggregation* aggregation : in_block_) aggregation->pause_block();
  for (Ratio& ratio : ratios_) ratio.pause_blocks();
  rows_arriving_ = false;
  close_interval_if_due();
}

void Aggregator::end_blocks() {
  pause_blocks();
  for (Aggregation* aggregation : in_block_) aggregation->end_block();
  in_block_.clear();
}

void Aggregator::end_tick() {
  for (Ratio& ratio : ratios_) ratio.end_tick();
}

void Aggregator::fall_silent(bool was_at_work, Instant last_bytes) {
  if (!follows_input()) end_printing(was_at_work, last_bytes);
}

void Aggregator::end_printing(bool was_at_work, Instant last_printed) {
  if (absences_.end_printing(was_at_work, last_printed)) intervals_.open(kind_of_time());
}

WallTime Aggregator::earliest_time() const {
  return follows_input() ? WallTime() : intervals_.last_end().value_or(WallTime());
}

void Aggregator::close_interval_if_due() {
  const auto end = intervals_.close_if_due(kind_of_time(), rows_arriving_);
  if (!end) return;
  absences_.end_tick();
  for (Aggregation& aggregation : aggregations_) aggregation.close_window(*end);
  for (Ratio& ratio : ratios_) ratio.sums().close_window(*end);
}

void Aggregator::send_due_windows(Timestamp now) {
  context_.next_due.reset();
  input_time_ends_.reset();
  each_accumulator([=](Accumulator& sums) { sums.send_if_due(now); });
}

void Aggregator::advance(Moment now, Duration doubt) {
  if (follows_input()) {
    // The tracer's next time may be long in coming.
    if (!context_.next_due || !context_.settings.live) return;
    if (!input_time_ends_) input_time_ends_ = now.wall + 1s;
    if (now.wall >= *input_time_ends_) send_due_windows(Timestamp::max());
    return;
  }
  const bool went_back = now.wall < context_.now.wall;
  context_.now = now;
  context_.doubt = doubt;
  close_interval_if_due();
  if (context_.next_due && (now.wall >= *context_.next_due || went_back)) {
    send_due_windows(context_.this_second());
  }
  if (now.steady >= next_idle_check_) {
    next_idle_check_ = now.steady + kIdleCheckEvery;
    release_idle_series();
  }
}

void Aggregator::time_printed(Timestamp time) {
  if (context_.settings.clock != Clock::kInput || input_time_ == time) return;
  end_blocks();
  end_printing(follows_input(), context_.now.steady);
  // What waits was printed at the time before, which may be later than this one.
  if (context_.next_due) send_due_windows(input_time_ < time ? time : Timestamp::max());
  input_time_ = time;
  // Nanoseconds since 1970 overflow in 2262, and a capture can claim any year.
  const seconds elapsed = std::clamp<seconds>(time.time_since_epoch(), 0s, 4'000'000'000s);
  context_.now = {time, Instant(elapsed)};
  close_interval_if_due();
}

std::optional<WallTime> Aggregator::deadline() const {
  if (follows_input()) return input_time_ends_;
  const std::optional<WallTime> end = intervals_.deadline(rows_arriving_);
  if (!end) return context_.next_due;
  return context_.next_due ? std::min<WallTime>(*context_.next_due, *end) : end;
}

void Aggregator::flush() {
  end_blocks();
  absences_.end_tick();
  cut_windows();
}

void Aggregator::cut_windows() {
  release_held();
  end_tick();
  const WindowSettings& settings = context_.settings;
  Timestamp cut = context_.this_second();
  // A file that is read in no time has been no part of an interval.
  const bool is_part = settings.live || follows_input() || intervals_.last_end();
  const std::optional<WallTime> end = intervals_.end();
  if (end && is_part && settings.same_second != SameSecond::kShare) {
    // Any earlier time may fall into the receiver's slot for the last whole window.
    cut = floor<seconds>(*end);
    context_.taken.set_window_length(floor<seconds>(settings.interval));
  } else if (end) {
    cut = context_.taken.first_free(cut);
  }
  intervals_.cut();
  for (Aggregation& aggregation : aggregations_) aggregation.cut_window(cut);
  for (Ratio& ratio : ratios_) ratio.sums().cut_window(cut);
  context_.inherited = context_.taken;
}

bool Aggregator::is_put_off() const {
  const TakenSeconds& cut = context_.inherited;
  // By chunks, the slot of the cut window is taken up to its last second.
  const Timestamp end =
      cut.last() + (context_.settings.interval != Duration::zero() ? cut.window_length() : 1s);
  return cut.window_length() > 0s && context_.now.wall < end && has_open_window();
}

bool Aggregator::has_open_window() const {
  return held_ || std::ranges::any_of(
                      aggregations_, &Accumulator::has_open_window,
                      [](const Aggregation& each) -> auto& { return each.sums(); });
}

void Aggregator::persist(Archive& archive) {
  archive(context_, named_tables_, held_, rows_arriving_, intervals_, absences_, input_time_,
          input_time_ends_, next_idle_check_);
  for (Ratio& ratio : ratios_) archive(ratio);

  std::vector<Aggregation*> all;
  std::vector<StoredName> names;
  std::vector<std::size_t> in_block;
  for (Aggregation& each : aggregations_) {
    all.push_back(&each);
    names.push_back({each.sums().name(), each.table()});
  }
  for (Aggregation* each : in_block_) {
    in_block.push_back(static_cast<std::size_t>(std::ranges::find(all, each) - all.begin()));
  }
  archive(names, in_block);
  if (archive.is_loading()) {
    for (const StoredName& name : names) all.push_back(&make(name.text, name.view().table));
    for (const std::size_t index : in_block) in_block_.push_back(all.at(index));
  }
  for (Aggregation* each : all) archive(*each);
}

}  // namespace fifomux
