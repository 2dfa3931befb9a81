#include "aggregate/aggregator.hpp"

#include <algorithm>

#include "metric/name.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;
using std::chrono::seconds;

// An input that has been silent this long gives up its series.
constexpr auto kForgetAfter = 1h;
// The printa()s of one tick come closer together than `settle` and this.
constexpr auto kSameTick = 100ms;
constexpr auto kLongestLead = 10s;

}  // namespace

Aggregator::Aggregator(WindowSettings settings, Origin origin, WindowReceiver& receiver,
                       std::shared_ptr<Quota> zone_quota)
    : context_{.settings = std::move(settings),
               .origin = std::move(origin),
               .receiver = receiver,
               .zone_quota = std::move(zone_quota)} {
  const WindowSettings& own = context_.settings;
  context_.quota.limit = {own.max_series, std::max(own.max_keys, own.max_series)};
  std::ranges::copy_if(own.key_tags, std::back_inserter(context_.tag_names),
                       [](const std::string& name) { return !name.empty(); });
  for (const RatioRule& ratio : own.ratios) pairings_.emplace_back(context_, ratio);
}

Aggregation* Aggregator::find_or_make(std::string_view text) {
  std::string name;
  if (!text.empty()) append_segment(name, text);
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  if (aggregations_.size() >= context_.settings.max_aggregations) {
    const Aggregation& oldest =
        *std::ranges::min_element(aggregations_, {}, &Aggregation::last_block);
    if (oldest.has_open_window() || context_.now.steady - oldest.last_block() < kForgetAfter ||
        std::ranges::count(in_block_, &oldest) > 0) {
      return nullptr;
    }
    by_name_.erase(oldest.name());
    aggregations_.remove_if([&](const Aggregation& each) { return &each == &oldest; });
  }
  Aggregation& aggregation = aggregations_.emplace_back(context_, name);
  for (Pairing& pairing : pairings_) {
    if (name == pairing.rule.of) aggregation.feed(pairing.sums, Aggregation::kDividend);
    if (name == pairing.rule.per) aggregation.feed(pairing.sums, Aggregation::kDivisor);
  }
  return by_name_[name] = &aggregation;
}

void Aggregator::select(std::string_view aggregation) {
  if (aggregation == selected_name_) return;
  selected_name_ = aggregation;
  selected_ = nullptr;
}

void Aggregator::end_tick() {
  for (Pairing& pairing : pairings_) pairing.end_block();
}

void Aggregator::pair_block(const Aggregation& aggregation) {
  for (Pairing& pairing : pairings_) {
    const bool is_divisor = aggregation.name() == pairing.rule.per;
    if (!is_divisor && aggregation.name() != pairing.rule.of) continue;
    // An empty block leaves its partner alone, and that must not be paired with the next tick's.
    bool& present = pairing.present[is_divisor ? 1 : 0];
    if (present ||
        context_.now.steady - pairing.sums.last_block() > context_.settings.grace + kSameTick) {
      pairing.end_block();
    }
    present = true;
    pairing.sums.open_block();
  }
}

Aggregation* Aggregator::open_selected(std::size_t rows) {
  rows_ += rows;
  if (selected_ == nullptr) selected_ = find_or_make(selected_name_);
  if (selected_ == nullptr) {
    context_.receiver.note(Note::kOverAggregations, rows);
    return nullptr;
  }
  rows_arriving_ = true;
  if (selected_->open_block()) {
    ++blocks_;
    in_block_.push_back(selected_);
    pair_block(*selected_);
    forget_at_ = context_.now.wall + kForgetAfter;
  }
  const Duration interval = context_.settings.interval;
  if (interval != Duration::zero() && !interval_end_) {
    interval_end_ = WallTime((context_.now.wall.time_since_epoch() / interval + 1) * interval);
    // A row that was held back until its block settled must not reopen a window that has gone.
    while (!follows_input() && is_taken(*interval_end_)) *interval_end_ += interval;
  }
  return selected_;
}

void Aggregator::add(std::span<const Row> rows) {
  if (Aggregation* aggregation = open_selected(rows.size())) aggregation->add(rows);
}

void Aggregator::add(std::string_view key, ValueName name, const Number& value) {
  if (Aggregation* aggregation = open_selected(1)) aggregation->add(key, name, value);
}

void Aggregator::add(std::string_view key, ValueName name, const Histogram& histogram) {
  if (Aggregation* aggregation = open_selected(1)) aggregation->add(key, name, histogram);
}

void Aggregator::pause_blocks() {
  for (Aggregation* aggregation : in_block_) aggregation->pause_block();
  for (Pairing& pairing : pairings_) {
    if (pairing.present[0] && pairing.present[1]) pairing.sums.pause_block();
  }
  rows_arriving_ = false;
  close_interval_if_due();
}

void Aggregator::end_blocks() {
  pause_blocks();
  for (Aggregation* aggregation : in_block_) aggregation->end_block();
  in_block_.clear();
}

/// Whether a window with this time has gone. Cuts can take a few seconds of the future; a time that
/// is further back means that the clock was set.
bool Aggregator::is_taken(WallTime time) const {
  return last_interval_end_ && time <= *last_interval_end_ &&
         *last_interval_end_ - time <= kLongestLead;
}

void Aggregator::close_all(Timestamp time) {
  interval_end_.reset();
  for (Aggregation& aggregation : aggregations_) aggregation.close(time);
  for (Pairing& pairing : pairings_) pairing.sums.close(time);
}

void Aggregator::close_interval_if_due() {
  if (!interval_end_ || (held_open_ && !follows_input())) return;
  const WallTime now = context_.now.wall;
  const WallTime end = *interval_end_;
  // A block that straddles the end is waited for, so that one tick is not split between windows.
  const bool is_due = now >= end + (rows_arriving_ ? context_.settings.grace : Duration::zero());
  const bool clock_went_back =
      now < end - context_.settings.interval - (follows_input() ? 0s : 2 * kLongestLead);
  if (!is_due && !clock_went_back) return;
  last_interval_end_ = end;
  close_all(floor<seconds>(end));
}

void Aggregator::advance(Moment now) {
  if (follows_input()) return;
  context_.now = now;
  close_interval_if_due();
  if (forget_at_ && now.wall >= *forget_at_) {
    forget_at_.reset();
    for (Aggregation& aggregation : aggregations_) aggregation.forget();
  }
}

void Aggregator::time_printed(Timestamp time) {
  if (context_.settings.clock != Clock::kInput || input_time_ == time) return;
  end_blocks();
  input_time_ = time;
  // Nanoseconds since 1970 overflow in 2262, and a capture can claim any year.
  const seconds elapsed = std::clamp<seconds>(time.time_since_epoch(), 0s, 4'000'000'000s);
  context_.now = {time, std::chrono::steady_clock::time_point(elapsed)};
  close_interval_if_due();
}

std::optional<Aggregator::WallTime> Aggregator::deadline() const {
  if (!interval_end_ || follows_input() || held_open_) return std::nullopt;
  return *interval_end_ + (rows_arriving_ ? context_.settings.grace : Duration::zero());
}

void Aggregator::flush() {
  end_blocks();
  end_tick();
  Timestamp cut = floor<seconds>(context_.now.wall);
  // The last whole window has that second, and would be overwritten.
  const Timestamp taken = floor<seconds>(last_interval_end_.value_or(WallTime()));
  if (is_taken(cut)) cut = taken + 1s;
  if (interval_end_) last_interval_end_ = cut;
  close_all(cut);
}

}  // namespace fifomux
