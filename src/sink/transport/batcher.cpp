#include "sink/transport/batcher.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "metric/hash.hpp"

namespace fifomux {
namespace {

// Series are tried in a random order. After so many refusals, the fault is not that of a few.
constexpr unsigned kMostRefusedInARow = 16;
// A batch that fails is posted whole this often, before others are tried in its place.
constexpr unsigned kPlainTries = 3;
constexpr unsigned kMostLoneFailures = 5;
constexpr Bytes kMostHeld = 2 * kMiB;
constexpr std::size_t kMostBadSeries = 100'000;

}  // namespace

bool Batcher::prepare(Bytes limit) {
  if (batches_.empty() || needs_others()) add_batches(limit);
  return !batches_.empty();
}

/// Only other series can tell whether the fault is that of the few that keep failing.
bool Batcher::needs_others() const {
  Bytes held = 0;
  for (const Batch& batch : batches_) {
    const auto is_other = [&](const Item& item) { return item.series != batch.items[0].series; };
    if (batch.failures < kPlainTries || std::ranges::any_of(batch.items, is_other)) return false;
    for (const Item& item : batch.items) held += item.slice.bytes().size();
  }
  return search_.again.empty() && held < std::min(kMostHeld, queue_.limits().memory / 4);
}

void Batcher::add_batches(Bytes limit) {
  if (waiting_.empty()) {
    for (const Slice& slice : queue_.offer(limit))
      unsettled_.push_back(waiting_.emplace_back(slice));
  }
  Batch plain{.taken_before = taken_};
  Batch bad{.is_itemised = true, .taken_before = taken_};
  Batch unrepeatable = plain;
  for (Bytes size = 0; !waiting_.empty() && size < limit;) {
    const auto count = std::max(waiting_.front().count_within(limit - size), size == 0 ? 1U : 0U);
    if (count == 0) break;
    const Slice slice = waiting_.front().take(count);
    if (waiting_.front().count() == 0) waiting_.pop_front();
    size += slice.bytes().size();
    (slice.repeat() == Repeat::kNever ? unrepeatable : plain).items.push_back({slice});
  }
  if (!batches_.empty() || !bad_series_.empty()) {
    std::unordered_map<std::uint64_t, Batch*> failing;
    for (Batch& batch : batches_) failing.emplace(batch.items[0].series, &batch);
    itemise(plain);
    for (Item& item : std::exchange(plain.items, {})) {
      const auto held = failing.find(item.series);
      Batch& home = bad_series_.contains(item.series) ? bad : plain;
      (held != failing.end() ? *held->second : home).items.push_back(std::move(item));
    }
  }
  for (Batch* batch : {&unrepeatable, &bad, &plain}) {
    if (!batch->items.empty()) batches_.push_front(std::move(*batch));
  }
}

std::string Batcher::body() const {
  std::string body;
  for (const Item& item : batches_.front().items) body += item.slice.bytes();
  return body;
}

void Batcher::itemise(Batch& batch) const {
  if (std::exchange(batch.is_itemised, true)) return;
  for (Item& item : std::exchange(batch.items, {})) {
    while (item.slice.count() > 0) {
      const Slice record = item.slice.take(1);
      batch.items.push_back({record, series_of_(record.bytes())});
    }
  }
}

/// Removes and returns a random half of its series, unless it has only one.
std::optional<Batcher::Batch> Batcher::take_half(Batch& batch) {
  itemise(batch);
  const auto rank = [salt = batch.items[0].slice.first_number()](const Item& item) {
    return combine_hashes(item.series, salt);
  };
  std::vector<std::uint64_t> ranks;
  std::ranges::transform(batch.items, std::back_inserter(ranks), rank);
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  if (ranks.size() == 1) return std::nullopt;
  Items all = std::exchange(batch.items, {});
  Batch half = batch;
  for (Item& item : all) {
    (rank(item) < ranks[ranks.size() / 2] ? half : batch).items.push_back(std::move(item));
  }
  return half;
}

Batcher::Batch Batcher::take_front() {
  Batch batch = std::move(batches_.front());
  batches_.pop_front();
  return batch;
}

void Batcher::finish(const Item& item, std::optional<Drop> lost) {
  done_.emplace(item.slice.first_number(), Done{item.slice, lost});
}

void Batcher::note_bad(std::uint64_t series) {
  if (bad_series_.size() == kMostBadSeries) bad_series_.clear();
  bad_series_.insert(series);
}

std::uint64_t Batcher::taken(Instant now) {
  const Batch batch = take_front();
  std::uint64_t points = 0;
  std::unordered_set<std::uint64_t> seen;
  for (const Item& item : batch.items) {
    const Slice& slice = item.slice;
    points += std::uint64_t{slice.count()} * slice.records->run_of(slice.first).kind.points;
    finish(item, std::nullopt);
    bad_series_.erase(item.series);
    // One that had kept them would take only a series' newest record again.
    search_.may_undo |= batch.is_part && !seen.insert(item.series).second;
  }
  ++taken_;
  search_.refused_in_a_row = 0;
  go_on(now);
  return points;
}

void Batcher::drop(Drop why, Instant now) {
  for (const Item& item : take_front().items) finish(item, why);
  go_on(now);
}

void Batcher::in_doubt(Instant now) {
  if (repeat() == Repeat::kNever) return drop(Drop::kInDoubt, now);
  in_doubt_end_ = std::max(in_doubt_end_, batches_.front().items.back().slice.end_number());
}

bool Batcher::halve() {
  // The receiver may have kept some of them.
  if (repeat() == Repeat::kNever) return false;
  Batch& batch = batches_.front();
  batch.is_part = true;
  // Series that were at fault before are told apart only by their newest records.
  std::unordered_map<std::uint64_t, std::size_t> counts;
  itemise(batch);
  for (const Item& item : batch.items) ++counts[item.series];
  const auto can_wait = [&](auto each) {
    return each.second > 1 && bad_series_.contains(each.first);
  };
  if (std::ranges::all_of(counts, can_wait)) {
    search_.may_undo = true;
    return false;
  }
  std::optional<Batch> half = take_half(batch);
  if (half) batches_.push_front(std::move(*half));
  return half.has_value();
}

void Batcher::refused_alone(Instant now) {
  if (repeat() == Repeat::kNever) return drop(Drop::kRejected, now);
  retry_newer(take_front());
  if (++search_.refused_in_a_row >= kMostRefusedInARow) {
    while (is_searching()) retry_newer(take_front());
  }
  go_on(now);
}

/// Leaves the oldest quarter of each series out of the next round.
void Batcher::retry_newer(Batch batch) {
  std::unordered_map<std::uint64_t, std::vector<Item*>> by_series;
  for (Item& item : batch.items) by_series[item.series].push_back(&item);
  for (const auto& [series, items] : by_series) {
    const std::size_t passed = std::max<std::size_t>(items.size() / 4, 1);
    for (std::size_t index = 0; index < items.size(); ++index) {
      (index < passed ? search_.passed : search_.again).push_back(std::move(*items[index]));
    }
    if (items.size() > 1) continue;
    search_.has_bad_series = true;
    note_bad(series);
  }
}

/// Ends a round of the search if that is due, and settles what it can.
void Batcher::go_on(Instant now) {
  if (!is_searching() && !search_.again.empty()) {
    std::ranges::sort(search_.again, {},
                      [](const Item& each) { return each.slice.first_number(); });
    batches_.push_front({.items = std::exchange(search_.again, {}),
                         .is_itemised = true,
                         .is_part = true,
                         .taken_before = taken_});
    search_.refused_in_a_row = 0;
  } else if (!is_searching()) {
    // If a bad series explains the refusal, the others' older records were refused only because
    // the receiver had kept them.
    const bool were_kept = search_.has_bad_series && !search_.may_undo;
    for (const Item& item : std::exchange(search_, {}).passed) {
      const bool is_bad = bad_series_.contains(item.series);
      const bool is_repeat = !is_bad && item.slice.first_number() < in_doubt_end_;
      const Drop why = is_repeat ? Drop::kRepeatRefused : Drop::kRejected;
      finish(item, were_kept && !is_bad ? std::nullopt : std::optional(why));
    }
  }
  queue_.note_progress(now);
  while (!done_.empty() && done_.begin()->first == unsettled_.front().first_number()) {
    const Done done = std::move(done_.extract(done_.begin()).mapped());
    unsettled_.front().take(done.slice.count());
    if (unsettled_.front().count() == 0) unsettled_.pop_front();
    queue_.settle(done.slice.end_number(), done.lost, now);
  }
}

bool Batcher::failed(Instant now) {
  Batch& batch = batches_.front();
  if (std::exchange(batch.taken_before, taken_) != taken_) ++batch.lone_failures;
  if (++batch.failures < kPlainTries) return false;
  if (std::optional<Batch> half = take_half(batch)) {
    batches_.push_back(std::move(*half));
  } else if (batch.lone_failures >= kMostLoneFailures) {
    note_bad(batch.items[0].series);
    drop(Drop::kRejected, now);
    return true;
  }
  batches_.push_back(take_front());
  return false;
}

bool Batcher::too_large() {
  const Items& items = batches_.front().items;
  if (items.size() == 1 && items[0].slice.count() == 1) return false;
  put_back();
  return true;
}

/// All that is not done waits again.
void Batcher::put_back() {
  Search search = std::exchange(search_, {});
  batches_.push_back({std::move(search.again)});
  batches_.push_back({std::move(search.passed)});
  for (const Batch& batch : std::exchange(batches_, {})) {
    for (const Item& item : batch.items) waiting_.push_back(item.slice);
  }
  std::ranges::sort(waiting_, {}, &Slice::first_number);
}

void Batcher::give_back(std::optional<Drop> lost, Instant now) {
  put_back();
  // If the receiver has taken some out of order, settle all here, or the queue would count those as
  // lost with the rest. But what is on disk must stay there.
  if (lost && !done_.empty() && unsettled_.front().first_number() >= queue_.handed_over()) {
    for (const Slice& slice : waiting_) finish({slice}, lost);
    go_on(now);
  }
  RecordNumber maybe_sent = 0;
  for (const auto& [first, done] : std::exchange(done_, {})) {
    if (done.slice.repeat() == Repeat::kNever) maybe_sent = done.slice.end_number();
  }
  waiting_.clear();
  unsettled_.clear();
  queue_.take_back(maybe_sent);
}

}  // namespace fifomux
