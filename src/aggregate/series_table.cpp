#include "aggregate/series_table.hpp"

#include <bit>

namespace fifomux {
namespace {

/// A second probe is a mispredicted branch, so small tables are kept sparse. Large ones miss the
/// cache in any case, and there the memory matters more.
std::size_t slots_for(std::size_t series) {
  constexpr std::size_t kFitsInCache = 4096;
  return series * (series <= kFitsInCache ? 8 : 4) + 1;
}

}  // namespace

SeriesId SeriesTable::find(std::string_view key, Digest words, MeasureId measure) const {
  for (std::size_t at = home_of(words, key.size(), measure);; at = (at + 1) & mask_) {
    const SeriesId id = slots_[at];
    if (id == kNoSeries || series_[id].has_key(key, words, measure)) return id;
  }
}

void SeriesTable::guess(std::span<const Row> rows, std::span<SeriesId> ids) const {
  for (std::size_t index = 0; index < rows.size(); ++index) {
    ids[index] = static_cast<SeriesId>(home_of(rows[index].digest, rows[index].key.size(), 0));
    __builtin_prefetch(&slots_[ids[index]]);
  }
  for (SeriesId& id : ids.first(rows.size())) {
    id = slots_[id];
    if (id != kNoSeries) __builtin_prefetch(&series_[id], 1);
  }
}

void SeriesTable::place(SeriesId id) {
  const Series& series = series_[id];
  std::size_t at = home_of(series.digest, series.key_size, series.measure);
  while (slots_[at] != kNoSeries) at = (at + 1) & mask_;
  slots_[at] = id;
}

void SeriesTable::rebuild() {
  slots_ = std::vector<SeriesId>(std::bit_ceil(slots_for(series_.size())), kNoSeries);
  mask_ = slots_.size() - 1;
  for (SeriesId id = 0; id < series_.size(); ++id) place(id);
}

SeriesId SeriesTable::insert(std::string_view key, MeasureId measure) {
  const auto id = static_cast<SeriesId>(series_.size());
  Series& series = series_.emplace_back();
  series.digest = Digest::of(key);
  series.key_size = static_cast<std::uint32_t>(key.size());
  series.measure = measure;
  series.target = id;
  if (key.size() > Digest::kExact) {
    series.long_key.reset(new char[key.size()]);
    key.copy(series.long_key.get(), key.size());
  }
  if (slots_for(series_.size()) > slots_.size() + 1) {
    rebuild();
  } else {
    place(id);
  }
  return id;
}

void SeriesTable::keep_only(const std::vector<bool>& kept) {
  std::vector<SeriesId> renumbered(series_.size(), kNoSeries);
  SeriesId count = 0;
  for (SeriesId id = 0; id < series_.size(); ++id) {
    if (!kept[id]) continue;
    if (id != count) series_[count] = std::move(series_[id]);
    renumbered[id] = count++;
  }
  series_.resize(count);
  if (series_.capacity() > series_.size() * 4) series_.shrink_to_fit();
  for (Series& series : series_) series.target = renumbered[series.target];
  rebuild();
}

}  // namespace fifomux
