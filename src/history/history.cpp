#include "history/history.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <map>
#include <numeric>
#include <vector>

#include "base/hash.hpp"

namespace fifomux {
namespace {

/// The most that each can keep, if all of `sizes` are to fit into `room`.
Bytes fair_share(std::vector<Bytes> sizes, Bytes room) {
  std::ranges::sort(sizes);
  for (std::size_t left = sizes.size(); const Bytes size : sizes) {
    if (size > room / left) return room / left;
    room -= size;
    --left;
  }
  return sizes.empty() ? 0 : sizes.back();
}

}  // namespace

History::History(HistoryBudget& budget, Owner owner, WallTime now)
    : budget_(budget), owner_(owner), account_(MemoryAccount::open(budget.account_)), began_(now) {
  budget.members_.push_back(*this);
}

bool History::is_recording(Instant now) const {
  return budget_.length_ > Duration::zero() && now >= rests_until_;
}

Bytes History::size_of_segment() const {
  constexpr Bytes kEntryOfMap = 64;
  return segments_.back().bytes.size() + kEntryOfMap * (open_->texts.size() + open_->tracks.size());
}

/// A part of its share, so that it can lose some of its time and not all. But the next must name
/// every track again, so that must not be most of what it holds.
bool History::is_segment_full() const {
  return size_of_segment() >=
         std::max(share_.value_or(budget_.memory_ / 2) / 4, 2 * open_->first_size);
}

void History::close_segment() {
  if (std::exchange(open_, nullptr)) segments_.back().bytes.shrink_to_fit();
}

std::int64_t History::begin_record(std::string_view aggregation, WallTime time, Instant arrived) {
  if (!open_ || arrived - segments_.back().began >= budget_.length_ / HistoryBudget::kSegments ||
      is_segment_full()) {
    close_segment();
    open_ = std::make_unique<Open>();
    budget_.last_segment_ =
        std::max<std::int64_t>(budget_.last_segment_ + 1, arrived.time_since_epoch().count());
    segments_.push_back({budget_.last_segment_, arrived, arrived});
  }
  Segment& segment = segments_.back();
  segment.arrived = std::max(segment.arrived, arrived);
  segment.latest = std::max(segment.latest, time);
  open_->aggregation = id_of(aggregation);
  open_->time = time;
  open_->is_in_record = true;
  return segment.number;
}

std::uint32_t History::id_of(std::string_view text) {
  const auto [entry, is_new] = open_->texts.try_emplace(hash(text), open_->texts.size());
  if (is_new) {
    open_->definitions.pass(Item::kText);
    open_->definitions.pass(std::string(text));
  }
  return entry->second;
}

std::optional<History::TrackId> History::find(std::uint64_t identity) const {
  const auto found = open_->tracks.find(combine_hashes(identity, open_->aggregation));
  return found != open_->tracks.end() ? std::optional(found->second) : std::nullopt;
}

History::TrackId History::define(std::uint64_t identity, Track::Kind kind, std::string_view unit,
                                 double scale, std::span<const std::string_view> name) {
  std::uint32_t unit_id = id_of(unit);
  // Only frames come again.
  std::string text(kind == Track::Kind::kStack ? "" : name.front());
  boost::container::small_vector<std::uint32_t, 64> frames;
  if (kind == Track::Kind::kStack) {
    for (const std::string_view frame : name) frames.push_back(id_of(frame));
  }
  Amount factor{scale};
  open_->definitions.pass(Item::kTrack);
  open_->definitions(kind, open_->aggregation, unit_id, factor, text, frames);
  return open_->tracks.emplace(combine_hashes(identity, open_->aggregation), open_->tracks.size())
      .first->second;
}

bool History::has_room(Instant now) {
  budget_.enforce(now, budget_.memory_);
  return is_recording(now);
}

void History::end_record() {
  Archive& out = open_->definitions;
  std::string entries = open_->record.take();
  out.pass(Item::kRecord);
  out(open_->aggregation, open_->time, entries);
  std::string& bytes = segments_.back().bytes;
  const std::string added = out.take();
  // Doubling would waste up to half of the budget.
  if (const std::size_t size = bytes.size() + added.size(); size > bytes.capacity()) {
    std::string grown;
    grown.reserve(size + size / 4);
    bytes.swap(grown.append(bytes));
  }
  bytes += added;
  open_->is_in_record = false;
  if (open_->first_size == 0) open_->first_size = size_of_segment();
  // Between records there is more that can be let go of, so room is made early.
  budget_.enforce(segments_.back().arrived, budget_.memory_ / 8 * 7);
}

void History::drop_oldest() {
  miss(segments_.front().latest);
  segments_.pop_front();
  if (segments_.empty()) open_.reset();
}

void History::expire(Instant now) {
  while (!segments_.empty() && now - segments_.front().arrived > budget_.length_) {
    drop_oldest();
    share_.reset();
  }
}

void History::shrink_to(Bytes size, Instant now) {
  constexpr std::chrono::seconds kRest{5};
  if (account_.used() <= size) return;
  share_ = size;
  while (segments_.size() > 1 && account_.used() > size) drop_oldest();
  if (account_.used() > size && open_ && !open_->is_in_record) close_segment();
  if (account_.used() > size && !segments_.empty()) drop_oldest();
  if (!segments_.empty()) return;
  for (Writer& writer : writers_) writer.give_up();
  // To name every track again at once would most likely be work for nothing.
  rests_until_ = now + kRest;
}

HistoryPiece History::read(HistoryCursor from, Moment now) {
  constexpr std::size_t kLargestPiece = 256 * kKiB;
  expire(now.steady);
  // The clock may have been set back.
  forgotten_until_ = std::min(forgotten_until_, now.wall);
  HistoryPiece piece{
      .next = from, .now = now.wall, .began = began_, .forgotten_until = forgotten_until_};
  const auto start_in = [&](const Segment& each) {
    return each.number == from.segment ? from.offset : 0;
  };
  const auto segment = std::ranges::find_if(segments_, [&](const Segment& each) {
    return each.number >= from.segment && start_in(each) < each.bytes.size();
  });
  if (segment == segments_.end()) return piece;
  piece.bytes = segment->bytes.substr(start_in(*segment), kLargestPiece);
  piece.next = {segment->number, start_in(*segment) + piece.bytes.size()};
  piece.ends_item = piece.next.offset == segment->bytes.size();
  piece.is_last = piece.ends_item && std::next(segment) == segments_.end();
  return piece;
}

void HistoryBudget::set_limits(Duration length, Bytes memory, Instant now) {
  length_ = length;
  memory_ = memory;
  next_expiry_ = {};
  enforce(now, memory);
}

void HistoryBudget::enforce(Instant now, Bytes most) {
  if (now >= next_expiry_) {
    next_expiry_ = now + std::max<Duration>(length_ / kSegments, std::chrono::seconds(1));
    for (History& each : members_) each.expire(now);
  }
  if (used() <= most) return;
  const auto uncharged = MemoryScope::uncharged();
  std::map<Owner, std::vector<Bytes>> sizes{{Owner::kHost, {}}};
  for (const History& each : members_) sizes[each.owner_].push_back(each.account_.used());
  const auto sum = [](const std::vector<Bytes>& all) {
    return std::reduce(all.begin(), all.end());
  };
  std::vector<Bytes> zones;
  for (const auto& [owner, own] : sizes) {
    if (owner != Owner::kHost) zones.push_back(sum(own));
  }
  // Some room is left, so that this is not done for every record.
  const Bytes of_side = fair_share({sum(sizes[Owner::kHost]), sum(zones)}, memory_ / 4 * 3);
  const Bytes of_zone = fair_share(zones, of_side);
  std::map<Owner, Bytes> shares;
  for (const auto& [owner, own] : sizes) {
    shares[owner] = fair_share(own, owner == Owner::kHost ? of_side : of_zone);
  }
  for (History& each : members_) each.shrink_to(shares[each.owner_], now);
}

}  // namespace fifomux
