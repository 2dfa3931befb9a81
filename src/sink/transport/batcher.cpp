#include "sink/transport/batcher.hpp"

#include <algorithm>
#include <climits>
#include <functional>
#include <iterator>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/hash.hpp"

namespace fifomux {
namespace {

// The series of a metric are tried in a random order. If so many are refused before any is taken,
// the rest are taken to be like them.
constexpr unsigned kPatience = 16;
// A batch that fails is posted whole this often, before others are tried in its place.
constexpr unsigned kPlainTries = 3;
// So many that a receiver which fails at random hardly ever gets there.
constexpr unsigned kMostFailures = 20;
constexpr unsigned kMostLoneFailures = 3;
constexpr Bytes kMostOnOffer = 16 * kMiB;
constexpr std::size_t kMostBadSeries = 100'000;

}  // namespace

bool Batcher::prepare(Bytes limit) {
  // Only other series can tell whether those that keep failing are at fault, so the two take turns.
  const auto keeps_failing = [](const Batch& batch) { return batch.failures >= kPlainTries; };
  const bool has_failed = std::exchange(has_failed_, false);
  if (batches_.empty() || (has_failed && std::ranges::all_of(batches_, keeps_failing))) {
    add_batches(limit);
  }
  return !batches_.empty();
}

/// The next records, except those of a series that is in a batch or a search already.
Batcher::Items Batcher::take_waiting(Bytes limit) {
  std::unordered_set<std::uint64_t> held;
  for (const Batch& batch : batches_) {
    for (const Item& item : batch.items) held.insert(item.series());
  }
  for (const Item& item : search_.again) held.insert(item.series());
  const auto is_held = [&](const Item& item) { return held.contains(item.series()); };
  Bytes on_offer = 0;
  for (const Slice& slice : unsettled_) on_offer += slice.bytes().size();
  if (!held.empty()) itemise(waiting_);
  if (std::ranges::all_of(waiting_, is_held) &&
      (held.empty() || on_offer < std::min(kMostOnOffer, queue_.limits().memory / 2))) {
    for (const Slice& slice : queue_.offer(limit)) {
      waiting_.push_back({unsettled_.emplace_back(slice)});
    }
  }
  if (!held.empty() || !bad_series_.empty()) itemise(waiting_);

  Items taken;
  Bytes size = 0;
  for (Item& item : std::exchange(waiting_, {})) {
    if (size < limit && !is_held(item)) {
      const auto count = std::max(item.slice.count_within(limit - size), size == 0 ? 1U : 0U);
      if (count > 0) taken.push_back({item.slice.take(count), item.identity});
      size = item.slice.count() > 0 ? limit : size + taken.back().slice.bytes().size();
    }
    if (item.slice.count() > 0) waiting_.push_back(std::move(item));
  }
  return taken;
}

void Batcher::add_batches(Bytes limit) {
  Batch plain{.taken_before = taken_};
  Batch bad = plain;
  Batch unrepeatable = plain;
  for (Item& item : take_waiting(limit)) {
    Batch& repeatable = bad_series_.contains(item.series()) ? bad : plain;
    (item.slice.repeat() == Repeat::kNever ? unrepeatable : repeatable)
        .items.push_back(std::move(item));
  }
  for (Batch* batch : {&unrepeatable, &bad, &plain}) {
    if (!batch->items.empty()) batches_.push_front(std::move(*batch));
  }
}

std::string Batcher::body() const {
  std::string body;
  Bytes size = 0;
  for (const Item& item : batches_.front().items) size += item.slice.bytes().size();
  body.reserve(size);
  for (const Item& item : batches_.front().items) body += item.slice.bytes();
  return body;
}

void Batcher::itemise(Items& items) const {
  for (Item& item : std::exchange(items, {})) {
    while (item.slice.count() > 0) {
      const Slice record = item.slice.take(1);
      items.push_back({record, item.identity ? *item.identity : identify_(record.bytes())});
    }
  }
}

/// Removes and returns the items that have a random half of the keys, unless there is only one.
template <typename Key>
std::optional<Batcher::Batch> Batcher::take_half(Batch& batch, Key key) {
  const auto rank = [&, salt = batch.items[0].slice.first_number()](const Item& item) {
    return combine_hashes(std::invoke(key, item), salt);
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
  done_.emplace(item.slice.first_number(), Done{item.slice.count(), item.slice.repeat(), lost});
}

void Batcher::note_bad(std::uint64_t series) {
  if (bad_series_.size() == kMostBadSeries) bad_series_.clear();
  bad_series_.insert(series);
}

std::uint64_t Batcher::taken(Instant now) {
  Batch batch = take_front();
  std::uint64_t points = 0;
  std::unordered_set<std::uint64_t> seen;
  for (const Item& item : batch.items) {
    points += item.slice.points();
    finish(item, std::nullopt);
    bad_series_.erase(item.series());
    if (!batch.is_part || !item.identity) continue;
    // One that had kept them would take only a series' newest record again.
    search_.may_undo |= !seen.insert(item.series()).second;
    search_.oldest_taken =
        std::min(search_.oldest_taken, item.identity->time.value_or(WallTime::max()));
  }
  if (batch.is_part) search_.patience[batch.group] = UINT_MAX;
  ++taken_;
  batch.items.clear();  // the queue reuses only buffers that nobody else holds
  go_on(now);
  return points;
}

void Batcher::drop(Drop why, Instant now) {
  for (const Item& item : take_front().items) finish(item, why);
  go_on(now);
}

bool Batcher::drop_native(Instant now) {
  Items& items = batches_.front().items;
  itemise(items);
  const auto is_native = [](const Item& item) { return item.identity && item.identity->is_native; };
  for (const Item& item : items) {
    if (!is_native(item)) continue;
    note_bad(item.series());
    finish(item, Drop::kRejected);
  }
  if (std::erase_if(items, is_native) == 0) return false;
  if (items.empty()) batches_.pop_front();
  go_on(now);
  return true;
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
  itemise(batch.items);
  std::unordered_map<std::uint64_t, std::size_t> counts;
  for (const Item& item : batch.items) ++counts[item.series()];
  // A series with several records can be refused for having been kept, unlike one with one.
  const auto group_of = [&](const Item& item) {
    const auto owner =
        static_cast<std::uint64_t>(item.slice.records->run_of(item.slice.first).owner);
    return combine_hashes(item.identity.value_or(RecordIdentity()).metric,
                          owner * 2 + (counts[item.series()] > 1 ? 1 : 0));
  };
  std::optional<Batch> half = take_half(batch, group_of);
  if (!half) {
    batch.group = group_of(batch.items[0]);
    // Series that were at fault before are told apart only by their newest records.
    const auto can_wait = [&](auto each) {
      return each.second > 1 && bad_series_.contains(each.first);
    };
    const bool waits = std::ranges::all_of(counts, can_wait);
    search_.may_undo |= waits;
    if (!waits) half = take_half(batch, &Item::series);
  }
  if (half) batches_.push_front(std::move(*half));
  return half.has_value();
}

void Batcher::refused_alone(Instant now) {
  if (repeat() == Repeat::kNever) return drop(Drop::kRejected, now);
  const std::uint64_t group = batches_.front().group;
  const unsigned patience = --search_.patience.try_emplace(group, kPatience).first->second;
  do {
    retry_newer(take_front());
  } while (patience == 0 && is_searching() && batches_.front().group == group);
  go_on(now);
}

/// Leaves the oldest quarter of each series out of the next round.
void Batcher::retry_newer(Batch batch) {
  std::unordered_map<std::uint64_t, std::vector<Item*>> by_series;
  for (Item& item : batch.items) by_series[item.series()].push_back(&item);
  for (const auto& [series, items] : by_series) {
    if (items.size() == 1) {
      note_bad(series);
      search_.newest_bad =
          std::max(search_.newest_bad, items[0]->identity.value_or(RecordIdentity()).time);
    }
    const std::size_t passed = std::max<std::size_t>(items.size() / 4, 1);
    for (std::size_t index = 0; index < items.size(); ++index) {
      (index < passed ? search_.passed : search_.again).push_back(std::move(*items[index]));
    }
  }
}

void Batcher::end_round() {
  if (!search_.again.empty()) {
    std::ranges::sort(search_.again, {},
                      [](const Item& each) { return each.slice.first_number(); });
    batches_.push_front(
        {.items = std::exchange(search_.again, {}), .is_part = true, .taken_before = taken_});
    search_.patience.clear();
    return;
  }
  // If a series that was not just too old explains the refusal, then the others' older records were
  // refused only because the receiver had kept them.
  const bool were_kept = !search_.may_undo && search_.newest_bad >= search_.oldest_taken;
  for (const Item& item : std::exchange(search_, {}).passed) {
    const bool is_bad = bad_series_.contains(item.series());
    const bool is_repeat = !is_bad && item.slice.first_number() < in_doubt_end_;
    const Drop why = is_repeat ? Drop::kRepeatRefused : Drop::kRejected;
    finish(item, were_kept && !is_bad ? std::nullopt : std::optional(why));
  }
}

/// After a batch is done with. Settles what it can.
void Batcher::go_on(Instant now) {
  if (!is_searching()) end_round();
  queue_.note_progress(now);
  while (!done_.empty() && done_.begin()->first == unsettled_.front().first_number()) {
    const auto [first, done] = *done_.begin();
    done_.erase(done_.begin());
    unsettled_.front().take(done.records);
    if (unsettled_.front().count() == 0) unsettled_.pop_front();
    queue_.settle(first + done.records, done.lost, now);
  }
}

bool Batcher::failed(Instant now) {
  Batch& batch = batches_.front();
  if (std::exchange(batch.taken_before, taken_) != taken_) ++batch.lone_failures;
  if (++batch.failures < kPlainTries) return false;
  itemise(batch.items);
  if (std::optional<Batch> half = take_half(batch, &Item::series)) {
    batches_.push_back(std::move(*half));
  } else if (batch.failures >= kMostFailures && batch.lone_failures >= kMostLoneFailures) {
    // With the later records that have waited behind it.
    const std::uint64_t series = batch.items[0].series();
    for (Item& item : std::exchange(waiting_, {})) {
      (item.identity && item.series() == series ? batch.items : waiting_)
          .push_back(std::move(item));
    }
    note_bad(series);
    drop(Drop::kRejected, now);
    return true;
  }
  batches_.push_back(take_front());
  has_failed_ = true;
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
    waiting_.insert(waiting_.end(), batch.items.begin(), batch.items.end());
  }
  std::ranges::sort(waiting_, {}, [](const Item& each) { return each.slice.first_number(); });
}

void Batcher::give_back(std::optional<Drop> lost, Instant now) {
  put_back();
  // If the receiver has taken some out of order, settle all here, or the queue would count those as
  // lost with the rest. But what is on disk must stay there.
  if (lost && !done_.empty() && unsettled_.front().first_number() >= queue_.handed_over()) {
    for (const Item& item : waiting_) finish(item, lost);
    go_on(now);
  }
  RecordNumber maybe_sent = 0;
  for (const auto& [first, done] : std::exchange(done_, {})) {
    if (done.repeat == Repeat::kNever) maybe_sent = first + done.records;
  }
  waiting_.clear();
  unsettled_.clear();
  queue_.take_back(maybe_sent);
}

}  // namespace fifomux
