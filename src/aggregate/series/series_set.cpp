#include "aggregate/series/series_set.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include "metric/name.hpp"

namespace fifomux {
namespace {

using Role = Series::Role;

// A series is forgotten after being absent from this many windows,
constexpr std::uint32_t kWindowsRemembered = 8;
// or from two, once a table of at least this size has doubled.
constexpr std::size_t kWorthSweeping = 1024;
constexpr std::size_t kBytesPerKeyUnit = 256;

Quota::Cost cost_of(Key key, Role role) {
  if (role >= Role::kOther) return {};
  const std::size_t length = key.size() / kBytesPerKeyUnit;
  return role == Role::kSeries ? Quota::Cost{1, length} : Quota::Cost{0, length + 1};
}

Quota::Cost cost_of_live_series(const SeriesTable& table) {
  Quota::Cost total;
  for (SeriesId id = 0; id < table.id_limit(); ++id) {
    if (table[id].state != Series::State::kLive) continue;
    const Quota::Cost cost = cost_of(table.key(id), table[id].role);
    total.series += cost.series;
    total.keys += cost.keys;
  }
  return total;
}

}  // namespace

SeriesSet::~SeriesSet() { context_.quota().refund(cost_of_live_series(table_)); }

bool SeriesSet::is_legal_as_it_is(Key key) const {
  for (std::size_t position = 0; const std::string_view part : key.parts()) {
    const bool is_segment =
        !part.empty() && part.size() <= kMaxSegment && std::ranges::all_of(part, is_segment_char);
    if ((!catalog_.is_tag(position++) && !is_segment) || part == kOtherKey) return false;
  }
  return !key.has_detail() && !catalog_.shape().with_frames(key);
}

KeyBuilder SeriesSet::legal_name(Key key) const {
  KeyBuilder name;
  std::string legal;
  for (std::size_t position = 0; const std::string_view part : key.parts()) {
    legal.clear();
    catalog_.is_tag(position++) ? void(legal += part) : append_segment(legal, part);
    if (legal == kOtherKey) legal.insert(0, "_");
    name.add_part(legal);
  }
  return name;
}

KeyBuilder SeriesSet::name_of(Key printed) const {
  const KeyShape& shape = catalog_.shape();
  const auto framed = shape.with_frames(printed);
  const Key key = framed ? framed->key() : printed;
  if (!shape.changes_keys()) {
    const auto steady = shape.without_process_id(key);
    return legal_name(steady ? steady->key() : key);
  }
  KeyBuilder name = legal_name(shape.apply(key).key());
  if (name.key() == printed) return name;
  // The tracer may print a key that is spelt like this name, and that is rewritten to something
  // else. Looking that key up must not find this series.
  if (legal_name(shape.apply(name.key()).key()).key() != name.key()) name.add_empty_detail();
  return name;
}

bool SeriesSet::has(Key key, MeasureId measure) const {
  return table_.find(HashedKey(name_of(key).key()), measure) != kNoSeries;
}

SeriesId SeriesSet::insert(const HashedKey& key, MeasureId measure, Role role) {
  const Quota::Cost cost = cost_of(key.key, role);
  const SeriesId id = table_.insert(key, measure, role);
  context_.quota().charge(cost);
  ++new_in_window_;
  return id;
}

SeriesId SeriesSet::synthetic(Key key, MeasureId measure, Role role) {
  const HashedKey hashed(key);
  const SeriesId id = table_.find(hashed, measure, role);
  return id != kNoSeries ? id : insert(hashed, measure, role);
}

SeriesId SeriesSet::other(std::size_t parts, MeasureId measure) {
  KeyBuilder name;
  for (parts = std::min(parts, Series::kMostParts); parts > 0; --parts) name.add_part(kOtherKey);
  return synthetic(name.key(), measure, Role::kOther);
}

SeriesId SeriesSet::other_stacks(MeasureId measure) {
  return synthetic({}, measure, Role::kOtherStacks);
}

void SeriesSet::note_no_room() { short_of_room_ = window_overflowed_ = context_.keys_lost = true; }

/// Once memory is short, it counts as short for the rest of the window. Otherwise a key that there
/// was no memory to remember could have part of its sum in _other, and the rest under its name.
bool SeriesSet::has_memory(std::uint32_t window) {
  if (context_.is_short_of_memory()) last_window_without_memory_ = window;
  return last_window_without_memory_ != window;
}

/// Returns none if the name is new and there is no room for it.
SeriesId SeriesSet::series_named(const HashedKey& name, MeasureId measure, bool has_memory) {
  const SeriesId id = table_.find(name, measure);
  if (id != kNoSeries && table_[id].role == Role::kSeries) return id;
  Quota& quota = context_.quota();
  const Quota::Cost cost = cost_of(name.key, Role::kSeries);
  // A row with no key has no key to replace by _other, so only a zone's limit stops it.
  if (name.key.empty() ? !quota.zone_allows(cost) : !has_memory || !quota.allows(cost)) {
    return kNoSeries;
  }
  if (id == kNoSeries) return insert(name, measure, Role::kSeries);
  quota.refund(cost_of(name.key, Role::kCapped));
  quota.charge(cost);
  table_[id].role = Role::kSeries;
  table_[id].target = id;
  return id;
}

/// Finds room for a key that is new, or that is `id` and was capped in an earlier window.
Place SeriesSet::admit(SeriesId id, const HashedKey& key, MeasureId measure, bool has_memory) {
  const bool is_legal = !catalog_.shape().changes_keys() && is_legal_as_it_is(key.key);
  const KeyBuilder legal = is_legal ? KeyBuilder() : name_of(key.key);
  const bool is_own_name = is_legal || legal.key() == key.key;
  const HashedKey name = is_own_name ? key : HashedKey(legal.key());
  Place place{id, series_named(name, measure, has_memory)};
  if (place.series != kNoSeries && is_own_name) return {place.series, place.series};

  const Quota& quota = context_.quota();
  const Role role = place.series == kNoSeries ? Role::kCapped : Role::kAlias;
  if (role == Role::kCapped) {
    note_no_room();
    if (quota.is_in_zone() &&
        (name.key.empty() || (has_memory && quota.allows_by_itself({.series = 1})))) {
      context_.warn(Warning::kOverZoneSeries, 1);
      return Place::none();
    }
    place.series = other(name.key.part_count(), measure);
  }
  if (place.key == kNoSeries && has_memory && quota.allows(cost_of(key.key, role))) {
    place.key = insert(key, measure, role);
  }
  if (place.key == kNoSeries) {
    note_no_room();
  } else {
    table_[place.key].role = role;
    table_[place.key].target = place.series;
  }
  return place;
}

Place SeriesSet::place_one(const HashedKey& key, MeasureId measure, std::uint32_t window) {
  const SeriesId id = table_.find(key, measure);
  // A key stays in _other for the rest of a window, even if room comes free.
  const bool stays =
      id != kNoSeries && (table_[id].role != Role::kCapped || table_[id].last_window == window);
  const Place place =
      stays ? Place{id, table_[id].target} : admit(id, key, measure, has_memory(window));
  if (place.series == kNoSeries) return place;
  if (place.key != kNoSeries) table_[place.key].last_window = window;
  if (table_[place.series].role == Role::kOther) {
    note_no_room();
    has_memory(window) ? context_.warn(Warning::kOverMaxSeries, 1) : context_.warn_of_memory(1);
  }
  return place;
}

void SeriesSet::place(std::span<const HashedKey> keys,
                      std::span<const std::optional<MeasureId>> measures, std::uint32_t window,
                      Place* places) {
  bool any_missing = false;
  for (Place* column = places; const auto& measure : measures) {
    any_missing |= !measure || table_.find_places(keys, *measure, window, column, measures.size());
    ++column;
  }
  if (!any_missing) return;
  // In the order of the text, since that decides which keys still find room.
  for (const HashedKey& key : keys) {
    for (const auto& measure : measures) {
      if (!measure) {
        *places = Place::none();
      } else if (places->series == kNoSeries) {
        *places = place_one(key, *measure, window);
      }
      ++places;
    }
  }
}

/// A series is seen whenever one of its aliases is.
void SeriesSet::note_aliases_seen() {
  for (SeriesId id = 0; id < table_.id_limit(); ++id) {
    const Series& series = table_[id];
    if (series.target == id || series.state != Series::State::kLive) continue;
    std::uint32_t& last_window = table_[series.target].last_window;
    last_window = std::max(last_window, series.last_window);
  }
}

std::vector<SeriesId> SeriesSet::absent_from(std::uint32_t window) {
  note_aliases_seen();
  std::vector<SeriesId> absent;
  for (SeriesId id = 0; id < table_.id_limit(); ++id) {
    Series& series = table_[id];
    const bool has_been_sent = series.state == Series::State::kLive && table_.last_sent()[id] > 0;
    if (!has_been_sent || series.last_window == window || !catalog_.measure_of(id).sends_zeros) {
      continue;
    }
    absent.push_back(id);
    // A measure has only one series with no key, so that one is never forgotten.
    if (series.key_size == 0) series.last_window = window;
  }
  return absent;
}

std::vector<SeriesId> SeriesSet::forget_before(std::uint32_t window) {
  note_aliases_seen();
  std::vector<SeriesId> stale;
  for (SeriesId id = 0; id < table_.id_limit(); ++id) {
    const Series& series = table_[id];
    if (series.state != Series::State::kLive || series.last_window >= window) continue;
    stale.push_back(id);
  }
  for (const SeriesId id : stale) context_.quota().refund(cost_of(table_.key(id), table_[id].role));
  table_.forget(stale);
  size_when_swept_ = table_.live_count();
  return stale;
}

bool SeriesSet::is_filling_up() const {
  constexpr std::size_t kFewest = 10'000;
  return new_in_window_ >= std::max(context_.settings.max_series / 3, kFewest);
}

std::vector<SeriesId> SeriesSet::forget_stale(std::uint32_t window) {
  const bool needs_room = std::exchange(window_overflowed_, false) ||
                          (context_.settings.same_second == SameSecond::kMerge && is_filling_up());
  new_in_window_ = 0;
  if (needs_room) return forget_before(window);
  if (table_.live_count() > std::max(size_when_swept_ * 2, kWorthSweeping)) {
    return forget_before(window - 1);
  }
  if (window % kWindowsRemembered == 0) return forget_before(window - kWindowsRemembered + 1);
  return {};
}

void SeriesSet::persist(Archive& archive) {
  // Load into a spare table: if that fails half way, the destructor must not refund series that
  // were never charged.
  SeriesTable loaded;
  archive(archive.is_loading() ? loaded : table_, short_of_room_, window_overflowed_,
          size_when_swept_, new_in_window_);
  if (!archive.is_loading()) return;
  table_ = std::move(loaded);
  context_.quota().charge(cost_of_live_series(table_));
}

}  // namespace fifomux
