#include "history/timeline.hpp"

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <set>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "metric/stack.hpp"

namespace fifomux {

void Total::add(Track::Kind kind, const Total& other) {
  using Kind = Track::Kind;
  if (other.weight == 0 && kind != Kind::kMean) return;
  const bool is_first = weight == 0 && kind != Kind::kMean;
  weight = kind == Kind::kMean ? weight + other.weight : 1;
  amount = is_first                 ? other.amount
           : kind == Kind::kMinimum ? std::min(amount, other.amount)
           : kind == Kind::kMaximum ? std::max(amount, other.amount)
                                    : amount + other.amount;
  if (kind == Kind::kHistogram) histogram.add(other.histogram);
}

bool Timeline::update(const Source& source) {
  bool has_changed = false;
  do {
    HistoryPiece piece = source(last_.next);
    if (piece.next.segment != last_.next.segment) {
      segments_.emplace_back();
      unread_.clear();
    }
    // What a daemon before this one forgot stays forgotten.
    piece.forgotten_until =
        std::min(std::max(piece.forgotten_until, last_.forgotten_until), piece.now);
    has_changed |= !piece.bytes.empty() || piece.forgotten_until != last_.forgotten_until;
    const bool ends_item = piece.ends_item && !piece.bytes.empty();
    unread_ += std::exchange(piece.bytes, {});
    last_ = std::move(piece);
    if (ends_item) read_items(std::exchange(unread_, {}));
  } while (!last_.is_last);
  return forget() || has_changed;
}

void Timeline::read_track(Archive& archive, Segment& segment) {
  Track track;
  std::uint32_t aggregation = 0;
  std::uint32_t unit = 0;
  Amount scale;
  boost::container::small_vector<std::uint32_t, 64> frames;
  archive(track.kind, aggregation, unit, scale, track.name, frames);
  std::uint64_t identity = hash(track.name) + static_cast<std::uint64_t>(track.kind);
  identity = combine_hashes(identity, std::bit_cast<std::uint64_t>(scale.value));
  for (const std::uint32_t text : {aggregation, unit})
    identity = combine_hashes(identity, segment.hashes.at(text));
  for (const std::uint32_t text : frames)
    identity = combine_hashes(identity, segment.hashes.at(text));
  segment.kinds.push_back(track.kind);
  const auto [known, is_new] = known_.try_emplace(identity);
  if (is_new) {
    track.aggregation = segment.texts[aggregation];
    track.unit = segment.texts[unit];
    track.scale = scale.value;
    for (const std::uint32_t text : frames) track.name.append(segment.texts[text]) += ';';
    known->second = tracks_.try_emplace(std::move(track)).first;
  }
  ++segment.tracks.emplace_back(known->second)->second;
}

void Timeline::read_items(std::string_view bytes) {
  Segment& segment = segments_.back();
  for (Archive archive = Archive::of_values(bytes); archive.has_unread();) {
    switch (archive.pass(Item())) {
      case Item::kText:
        segment.texts.emplace_back();
        if (const auto text = archive.pass(std::string()); !text.empty()) {
          append_legal(segment.texts.back(), text,
                       [](Character c) { return c.is_printable() && c.code != ';'; });
        }
        segment.hashes.push_back(hash(segment.texts.back()));
        break;
      case Item::kTrack: read_track(archive, segment); break;
      case Item::kRecord:
        Record& record = segment.records.emplace_back();
        archive(record.aggregation, record.time, record.entries);
    }
  }
}

/// Returns whether there was anything to forget.
bool Timeline::forget() {
  const std::size_t before = segments_.size();
  const auto is_forgotten = [this](const Record& each) { return each.time <= forgotten_until(); };
  // The daemon may still add to the last.
  while (segments_.size() > 1 && std::ranges::all_of(segments_.front().records, is_forgotten)) {
    for (const Tracks::iterator track : segments_.front().tracks) {
      if (--track->second == 0) tracks_.erase(track);
    }
    segments_.pop_front();
    known_.clear();
  }
  return segments_.size() < before;
}

std::vector<const Track*> Timeline::tracks() const {
  std::vector<const Track*> all;
  all.reserve(tracks_.size());
  // An empty stack prints like an empty key, so it counts only beside a stack that has frames.
  const std::string empty = std::string(kNoStack) + ';';
  std::set<std::string_view> have_stacks;
  for (const auto& [track, uses] : tracks_) {
    if (track.kind == Track::Kind::kStack && !track.name.ends_with(empty) &&
        !track.name.starts_with(kOtherKey))
      have_stacks.insert(track.aggregation);
  }
  for (const auto& [track, uses] : tracks_) {
    if (track.kind != Track::Kind::kStack || have_stacks.contains(track.aggregation))
      all.push_back(&track);
  }
  return all;
}

template <typename Take>
void Timeline::for_each_record(const std::optional<std::string>& aggregation, Take take) const {
  for (const Segment& segment : segments_) {
    for (const Record& record : segment.records) {
      const bool is_wanted = !aggregation || segment.texts.at(record.aggregation) == *aggregation;
      if (is_wanted && record.time > forgotten_until()) take(segment, record);
    }
  }
}

/// Calls `take` with the number of each track, and its amount.
template <typename Take>
void Timeline::for_each_amount(const Segment& segment, const Record& record, Take take) {
  for (Archive archive = Archive::of_values(record.entries); archive.has_unread();) {
    const std::uint32_t track = archive.pass(0U);
    const Track::Kind kind = segment.kinds.at(track);
    Total total{.weight = 1};
    if (kind == Track::Kind::kHistogram) {
      archive(total.histogram);
      total.amount = static_cast<double>(total.histogram.count());
    } else {
      total.amount = archive.pass(Amount()).value;
    }
    if (kind == Track::Kind::kMean) total.weight = archive.pass(Amount()).value;
    take(track, total);
  }
}

void Timeline::visit(const std::optional<std::string>& aggregation, TimeSpan span,
                     const std::function<void(const Track&, WallTime, const Total&)>& take) const {
  for_each_record(aggregation, [&](const Segment& segment, const Record& record) {
    if (!span.has(record.time)) return;
    for_each_amount(segment, record, [&](std::uint32_t track, const Total& total) {
      take(segment.tracks[track]->first, record.time, total);
    });
  });
}

Timeline::StackSums Timeline::stack_sums(const std::string& aggregation, TimeSpan span) const {
  // By their numbers first, as there may be millions of amounts.
  std::map<const Segment*, std::vector<double>> by_number;
  for_each_record(aggregation, [&](const Segment& segment, const Record& record) {
    if (!span.has(record.time)) return;
    std::vector<double>& sums =
        by_number.try_emplace(&segment, segment.tracks.size()).first->second;
    for_each_amount(segment, record,
                    [&](std::uint32_t track, const Total& total) { sums[track] += total.amount; });
  });
  StackSums all;
  for (const auto& [segment, sums] : by_number) {
    for (std::size_t track = 0; track < sums.size(); ++track) {
      if (sums[track] == 0 || segment->kinds[track] != Track::Kind::kStack) continue;
      all[&segment->tracks[track]->first] += sums[track];
    }
  }
  return all;
}

std::vector<WallTime> Timeline::times(const std::optional<std::string>& aggregation) const {
  std::vector<WallTime> times;
  for_each_record(aggregation, [&](const Segment& /*segment*/, const Record& each) {
    times.push_back(each.time);
  });
  std::ranges::sort(times);
  return times;
}

}  // namespace fifomux
