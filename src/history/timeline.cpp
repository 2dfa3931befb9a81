#include "history/timeline.hpp"

#include <algorithm>
#include <set>
#include <utility>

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

Track Timeline::read_track(Archive& archive, const Segment& segment) {
  Track track;
  archive(track.kind);
  track.aggregation = segment.texts.at(archive.pass(0U));
  track.unit = segment.texts.at(archive.pass(0U));
  track.scale = archive.pass(Amount()).value;
  archive(track.name);
  for (std::size_t left = archive.pass_count(0); left > 0; --left) {
    track.name.append(segment.texts.at(archive.pass(0U))) += ';';
  }
  return track;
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
        break;
      case Item::kTrack:
        segment.tracks.push_back(tracks_.try_emplace(read_track(archive, segment)).first);
        ++segment.tracks.back()->second;
        break;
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

void Timeline::visit(const std::optional<std::string>& aggregation, TimeSpan span,
                     const std::function<void(const Track&, WallTime, const Total&)>& take) const {
  for_each_record(aggregation, [&](const Segment& segment, const Record& record) {
    if (record.time <= span.begin || record.time > span.end) return;
    for (Archive archive = Archive::of_values(record.entries); archive.has_unread();) {
      const Track& track = segment.tracks.at(archive.pass(0U))->first;
      Total total{.weight = 1};
      if (track.kind == Track::Kind::kHistogram) {
        archive(total.histogram);
        total.amount = static_cast<double>(total.histogram.count());
      } else {
        total.amount = archive.pass(Amount()).value;
      }
      if (track.kind == Track::Kind::kMean) total.weight = archive.pass(Amount()).value;
      take(track, record.time, total);
    }
  });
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
