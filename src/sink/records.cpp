#include "sink/records.hpp"

namespace fifomux {

void add_share(Shares& shares, Share more) {
  auto share = std::ranges::lower_bound(shares, more.owner, {}, &Share::owner);
  if (share == shares.end() || share->owner != more.owner) {
    share = shares.insert(share, {more.owner});
  }
  share->records += more.records;
  share->points += more.points;
  share->size += more.size;
}

Share total_of(const Shares& shares) {
  Share total;
  for (const Share& share : shares) {
    total.records += share.records;
    total.points += share.points;
    total.size += share.size;
  }
  return total;
}

// A queue has a limit of its own, so its records are charged to no input. A buffer stays charged to
// the account that first allocated it, so it is allocated here.
Records::Records(Bytes room) {
  const auto shared = MemoryScope::uncharged();
  bytes_.room(std::max<Bytes>(room, 1));
}

void Records::add(std::string_view bytes, Kind kind) {
  bytes_.append(bytes);
  end_record(kind);
}

void Records::end_record(Kind kind) {
  const auto end = static_cast<std::uint32_t>(bytes_.size());
  add_written({&end, 1}, kind);
}

void Records::add_written(std::span<const std::uint32_t> ends, Kind kind) {
  if (ends.empty()) return;
  const auto shared = MemoryScope::uncharged();
  const Bytes before = size();
  try {
    if (runs_.empty() || runs_.back().kind != kind || runs_.back().owner != owner_) {
      runs_.push_back({count(), kind, owner_});
    }
    ends_.insert(ends_.end(), ends.begin(), ends.end());
  } catch (...) {
    // Otherwise their bytes would become the start of the next record.
    bytes_.extend_to(bytes_.data() + before);
    throw;
  }
  runs_.back().end = count();
  points_ += static_cast<std::uint32_t>(ends.size()) * kind.points;
  has_unrepeatable_ |= kind.repeat == Repeat::kNever;
}

void Records::clear() {
  bytes_.clear();
  ends_.clear();
  runs_.clear();
  points_ = 0;
  has_unrepeatable_ = false;
}

Bytes Records::memory() const {
  return sizeof *this + size() + ends_.size() * sizeof(std::uint32_t) + runs_.size() * sizeof(Run);
}

std::uint64_t Records::points_in(Index first, Index end, std::optional<Repeat> repeat) const {
  std::uint64_t total = 0;
  for (const Run* run = &run_of(first); first < end; ++run) {
    const Index records = std::min(run->end, end) - first;
    if (!repeat || run->kind.repeat == repeat) total += std::uint64_t{records} * run->kind.points;
    first += records;
  }
  return total;
}

Shares Records::shares() const {
  Shares shares;
  for (Index first = 0; const Run& run : runs_) {
    const Index records = run.end - first;
    const auto size = static_cast<std::uint32_t>(start_of(run.end) - start_of(first));
    if (records > 0) add_share(shares, {run.owner, records, records * run.kind.points, size});
    first = run.end;
  }
  return shares;
}

Records Records::only(const Shares& kept) const {
  Records copy(total_of(kept).size);
  for (Index first = 0; const Run& run : runs_) {
    if (std::ranges::binary_search(kept, run.owner, {}, &Share::owner)) {
      copy.set_owner(run.owner);
      for (Index at = first; at < run.end; ++at) copy.add(bytes(at, at + 1), run.kind);
    }
    first = run.end;
  }
  return copy;
}

}  // namespace fifomux
