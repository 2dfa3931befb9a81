#include "aggregate/series/series_table.hpp"

#include <algorithm>
#include <bit>

#include "base/cpu.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kFitsInCache = 4096;

/// A second probe is a mispredicted branch, so small tables are kept sparse. Large ones miss the
/// cache in any case, and there the memory matters more.
std::size_t index_size_for(std::size_t series) {
  return std::max({std::min(series, kFitsInCache) * 8, series * 2, std::size_t{1}});
}

/// Is added to a key's hash, to keep its measures apart.
std::uint64_t salt_of(MeasureId measure) {
  constexpr std::uint64_t kOddStride = 0x9e3779b1;
  return measure * kOddStride;
}

std::uint8_t held_size(Key key) {
  return static_cast<std::uint8_t>(std::min<std::size_t>(key.size(), UINT8_MAX));
}

template <typename Item>
void shrink(std::vector<Item>& items, std::size_t size) {
  items.resize(std::min(size, items.size()));
  if (items.capacity() > size * 4) items.shrink_to_fit();
}

}  // namespace

std::size_t SeriesTable::home_of(std::uint64_t hash, MeasureId measure) const {
  return (hash + salt_of(measure)) & (index_.size() - 1);
}

ShortText SeriesTable::digest_of(SeriesId id) const {
  const auto [first, second] = series_[id].key_start;
  return digests_.empty() ? ShortText{{first, second}} : digests_[id];
}

Key SeriesTable::key(SeriesId id) const {
  const Series& series = series_[id];
  if (series.key_size > ShortText::kCapacity) return Key::from_bytes(long_keys_.at(id));
  const void* bytes =
      series.key_size > Series::kKeyHeld ? digests_[id].words.data() : series.key_start.data();
  return Key::from_bytes({static_cast<const char*>(bytes), series.key_size});
}

SeriesId SeriesTable::find(const HashedKey& wanted, MeasureId measure, Series::Role role) const {
  for (std::size_t at = home_of(wanted.hash, measure);; at = (at + 1) & (index_.size() - 1)) {
    const SeriesId id = index_[at];
    if (id == kNoSeries) return id;
    const Series& series = series_[id];
    const bool has_role =
        role >= Series::Role::kOther ? series.role == role : !series.is_synthetic();
    if (series.key_start[0] == wanted.digest.words[0] && series.measure == measure && has_role &&
        key(id) == wanted.key) {
      return id;
    }
  }
}

/// Starts to fetch the series of many keys side by side, so that a search need not wait for each.
void SeriesTable::prefetch(std::span<const HashedKey> keys, MeasureId measure) const {
  for (const HashedKey& key : keys) __builtin_prefetch(&index_[home_of(key.hash, measure)]);
  for (const HashedKey& key : keys) {
    const SeriesId id = index_[home_of(key.hash, measure)];
    if (id == kNoSeries) continue;
    __builtin_prefetch(&series_[id], 1);
    if (!digests_.empty()) __builtin_prefetch(&digests_[id]);
  }
}

/// Stops at the first key that is long or has no series, and returns its index.
template <bool HasDigests>
std::size_t SeriesTable::find_short_keys(std::span<const HashedKey> keys, MeasureId measure,
                                         std::uint32_t window, Place* places, std::size_t stride) {
  return run_hot([=, all = series_.data(), digests = digests_.data(), index = index_.data(),
                  mask = index_.size() - 1, salt = salt_of(measure)](auto /*cpu*/) {
    const auto has_bytes = [&](SeriesId id, const HashedKey& key) {
      if (HasDigests) return digests[id] == key.digest;
      return all[id].key_start[0] == key.digest.words[0] &&
             all[id].key_start[1] == key.digest.words[1];
    };
    const HashedKey* key = keys.data();
    // A search that must go on takes the same key again, with the next probe.
    std::uint64_t probe = salt;
    for (Place* place = places; key != keys.data() + keys.size();) {
      const SeriesId id = index[(key->hash + probe) & mask];
      if (id == kNoSeries || (HasDigests && !key->key.is_short())) break;
      Series& series = all[id];
      if (series.key_size != key->key.size() || series.measure != measure ||
          series.role > Series::Role::kAlias || !has_bytes(id, *key)) [[unlikely]] {
        ++probe;
        continue;
      }
      series.last_window = window;
      place->key = id;
      place->series = series.target;
      probe = salt;
      place += stride;
      ++key;
    }
    return static_cast<std::size_t>(key - keys.data());
  });
}

bool SeriesTable::find_places(std::span<const HashedKey> keys, MeasureId measure,
                              std::uint32_t window, Place* places, std::size_t stride) {
  if (series_.size() > kFitsInCache) prefetch(keys, measure);
  bool any_missing = false;
  for (std::size_t done = 0; done < keys.size(); ++done) {
    const auto rest = keys.subspan(done);
    done += digests_.empty()
                ? find_short_keys<false>(rest, measure, window, places + done * stride, stride)
                : find_short_keys<true>(rest, measure, window, places + done * stride, stride);
    if (done == keys.size()) break;
    const SeriesId id = keys[done].key.is_short() ? kNoSeries : find(keys[done], measure);
    const bool is_missing = id == kNoSeries || series_[id].role == Series::Role::kCapped;
    places[done * stride] = is_missing ? Place::none() : Place{id, series_[id].target};
    if (!is_missing) series_[id].last_window = window;
    any_missing |= is_missing;
  }
  return any_missing;
}

void SeriesTable::add_to_index(SeriesId id) {
  const Series& series = series_[id];
  const bool is_long = series.key_size > ShortText::kCapacity;
  std::size_t at =
      home_of(is_long ? series.key_start[0] : hash(digest_of(id), series.key_size), series.measure);
  while (index_[at] != kNoSeries) at = (at + 1) & (index_.size() - 1);
  index_[at] = id;
}

void SeriesTable::rebuild_index(std::size_t series) {
  index_ = std::vector<SeriesId>();  // first, so that two are never held at once
  index_.resize(std::bit_ceil(index_size_for(series)), kNoSeries);
  for (SeriesId id = 0; id < id_limit(); ++id) {
    if (series_[id].state == Series::State::kLive) add_to_index(id);
  }
}

SeriesId SeriesTable::insert(const HashedKey& key, MeasureId measure, Series::Role role) {
  // The id stays free until every allocation has been made, since any of them may throw.
  if (index_size_for(live_ + 1) > index_.size()) rebuild_index(live_ + 1);
  if (free_count_ == 0) {
    last_sent_.resize(series_.size() + 1);
    series_.emplace_back().state = Series::State::kFree;
    ++free_count_;
    free_.push_back(id_limit() - 1);
  }
  if (free_.empty()) list_free_ids();
  const SeriesId id = free_.back();
  if (key.key.size() > Series::kKeyHeld || !digests_.empty()) {
    if (digests_.empty()) digests_.reserve(series_.size());
    for (std::size_t next = digests_.size(); next < series_.size(); ++next) {
      digests_.push_back({{series_[next].key_start[0], series_[next].key_start[1]}});
    }
    digests_[id] = key.digest;
  }
  if (!key.key.is_short()) long_keys_[id] = key.key.bytes();

  free_.pop_back();
  --free_count_;
  ++live_;
  series_[id] = Series{.key_start = {key.digest.words[0], key.digest.words[1]},
                       .key_size = held_size(key.key),
                       .measure = measure,
                       .role = role,
                       .target = id};
  series_[id].parts = std::min(key.key.part_count(), Series::kMostParts) & Series::kMostParts;
  last_sent_[id] = 0;
  add_to_index(id);
  return id;
}

void SeriesTable::forget(std::span<const SeriesId> ids) {
  if (ids.empty()) return;
  for (const SeriesId id : ids) series_[id].state = Series::State::kForgotten;
  live_ -= ids.size();
  rebuild_index(live_);
}

void SeriesTable::free(std::span<const SeriesId> ids) {
  if (ids.empty()) return;
  for (const SeriesId id : ids) {
    if (series_[id].key_size > ShortText::kCapacity) long_keys_.erase(id);
    series_[id] = Series{.state = Series::State::kFree};
  }
  // Low ids are used first, so that the end of the table empties and its memory can be returned.
  std::size_t size = series_.size();
  while (size > 0 && series_[size - 1].state == Series::State::kFree) --size;
  free_count_ = free_count_ + ids.size() - (series_.size() - size);
  free_ = std::vector<SeriesId>();
  shrink(series_, size);
  shrink(last_sent_, size);
  shrink(digests_, size);
}

void SeriesTable::list_free_ids() {
  free_.reserve(free_count_);
  for (SeriesId id = id_limit(); id-- > 0;) {
    if (series_[id].state == Series::State::kFree) free_.push_back(id);
  }
}

void SeriesTable::persist(Archive& archive) {
  const bool is_loading = archive.is_loading();
  const std::size_t limit = archive.pass_count(series_.size());
  for (SeriesId id = 0; id < limit; ++id) {
    if (!archive.pass(!is_loading && series_[id].state == Series::State::kLive)) {
      if (is_loading) series_.emplace_back().state = Series::State::kFree;
      last_sent_.resize(series_.size());
      continue;
    }
    KeyBuilder own_key(is_loading ? Key() : key(id));
    Series series = is_loading ? Series() : series_[id];
    archive(own_key, series.measure, series.role);
    if (is_loading) insert(HashedKey(own_key.key()), series.measure, series.role);
    Series& kept = series_[id];
    archive(kept.target, kept.slot, kept.last_window, last_sent_[id]);
    kept.has_baseline = archive.pass<bool>(kept.has_baseline);
  }
  if (!is_loading) return;
  if (!digests_.empty()) digests_.resize(series_.size());
  free_count_ = series_.size() - live_;
}

}  // namespace fifomux
