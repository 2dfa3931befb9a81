#include "aggregate/series_table.hpp"

#include <algorithm>
#include <bit>

#include "metric/cpu.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kFitsInCache = 4096;

/// A second probe is a mispredicted branch, so small tables are kept sparse. Large ones miss the
/// cache in any case, and there the memory matters more.
std::size_t index_size_for(std::size_t series) {
  return std::max(std::min(series, kFitsInCache) * 8, series * 2) + (series == 0 ? 1 : 0);
}

}  // namespace

std::uint64_t SeriesTable::hash_of(const Series& series) {
  return series.long_key ? series.digest.words[0] : hash(series.digest, series.key_size);
}

SeriesId SeriesTable::find_sibling(const Series& series, MeasureId measure) const {
  const HashedKey key(series.key());
  return series.is_made_up() ? find_made_up(key, measure, series.role) : find(key, measure);
}

Place SeriesTable::find_place(const HashedKey& key, MeasureId measure, std::uint32_t window) {
  const SeriesId id = find(key, measure);
  if (id == kNoSeries || series_[id].role == Series::Role::kCapped) return {};
  series_[id].last_window = window;
  return {id, series_[id].target};
}

/// Starts to fetch the series of many keys side by side, so that a search need not wait for each.
void SeriesTable::prefetch(std::span<const HashedKey> keys, MeasureId measure) const {
  for (const HashedKey& key : keys) __builtin_prefetch(&index_[home_of(key.hash, measure)]);
  for (const HashedKey& key : keys) {
    const SeriesId id = index_[home_of(key.hash, measure)];
    if (id != kNoSeries) __builtin_prefetch(&series_[id], 1);
  }
}

/// Stops at the first key that is long, has no series, or is not where its search begins. Returns
/// the index of that.
std::size_t SeriesTable::find_at_first_probe(std::span<const HashedKey> keys, MeasureId measure,
                                             std::uint32_t window, Place* places,
                                             std::size_t stride) {
  return run_hot([=, all = series_.data(), index = index_.data(), mask = mask_](auto /*cpu*/) {
    const HashedKey* key = keys.data();
    for (Place* place = places; key != keys.data() + keys.size(); ++key, place += stride) {
      const SeriesId id = index[salted(key->hash, measure) & mask];
      if (id == kNoSeries) break;
      Series& series = all[id];
      if (series.key_size != key->key.size() || !key->key.is_short() || series.measure != measure ||
          series.role > Series::Role::kAlias || series.digest != key->digest) [[unlikely]] {
        break;
      }
      series.last_window = window;
      *place = {id, series.target};
    }
    return static_cast<std::size_t>(key - keys.data());
  });
}

bool SeriesTable::find_places(std::span<const HashedKey> keys, MeasureId measure,
                              std::uint32_t window, Place* places, std::size_t stride) {
  if (series_.size() > kFitsInCache) prefetch(keys, measure);
  bool any_missing = false;
  for (std::size_t done = 0; done < keys.size(); ++done) {
    done +=
        find_at_first_probe(keys.subspan(done), measure, window, places + done * stride, stride);
    if (done == keys.size()) break;
    places[done * stride] = find_place(keys[done], measure, window);
    any_missing |= places[done * stride].series == kNoSeries;
  }
  return any_missing;
}

void SeriesTable::add_to_index(SeriesId id) {
  std::size_t at = home_of(hash_of(series_[id]), series_[id].measure);
  while (index_[at] != kNoSeries) at = (at + 1) & mask_;
  index_[at] = id;
}

void SeriesTable::rebuild_index() {
  index_ = std::vector<SeriesId>();  // first, so that two are never held at once
  index_.resize(std::bit_ceil(index_size_for(live_)), kNoSeries);
  mask_ = index_.size() - 1;
  for (SeriesId id = 0; id < id_limit(); ++id) {
    if (series_[id].state == Series::State::kLive) add_to_index(id);
  }
}

SeriesId SeriesTable::insert(const HashedKey& key, MeasureId measure, Series::Role role) {
  Series series{.key_size = static_cast<std::uint32_t>(key.key.size()),
                .measure = measure,
                .role = role,
                .target = free_.empty() ? id_limit() : free_.back()};
  series.parts = std::min(key.key.part_count(), Series::kMostParts) & 0x7F;
  series.digest = key.digest;
  if (!key.key.is_short()) {
    series.long_key.reset(new char[key.key.size()]);
    std::ranges::copy(key.key.bytes(), series.long_key.get());
  }

  const SeriesId id = series.target;
  if (free_.empty()) {
    series_.push_back(std::move(series));
  } else {
    free_.pop_back();
    series_[id] = std::move(series);
  }
  index_size_for(++live_) > index_.size() ? rebuild_index() : add_to_index(id);
  return id;
}

void SeriesTable::forget(std::span<const SeriesId> ids) {
  if (ids.empty()) return;
  for (const SeriesId id : ids) series_[id].state = Series::State::kForgotten;
  live_ -= ids.size();
  rebuild_index();
}

void SeriesTable::free(std::span<const SeriesId> ids) {
  if (ids.empty()) return;
  for (const SeriesId id : ids) series_[id] = {.state = Series::State::kFree};
  // Low ids are used first, so that the end of the table empties and its memory can be returned.
  while (!series_.empty() && series_.back().state == Series::State::kFree) series_.pop_back();
  if (series_.capacity() > series_.size() * 4) series_.shrink_to_fit();
  free_ = std::vector<SeriesId>();
  for (SeriesId id = id_limit(); id-- > 0;) {
    if (series_[id].state == Series::State::kFree) free_.push_back(id);
  }
}

}  // namespace fifomux
