#include "aggregate/series_table.hpp"

#include <bit>

namespace fifomux {
namespace {

/// A second probe is a mispredicted branch, so small tables are kept sparse. Large ones miss the
/// cache in any case, and there the memory matters more.
std::size_t slots_for(std::size_t series) {
  constexpr std::size_t kFitsInCache = 4096;
  return series * (series <= kFitsInCache ? 8 : 2) + 1;
}

}  // namespace

void SeriesTable::place(SeriesId id) {
  const Series& series = series_[id];
  const std::uint64_t code = code_of(series.digest, series.key_size, series.measure);
  std::size_t at = code & mask_;
  while (slots_[at].id != kNoSeries) at = (at + 1) & mask_;
  slots_[at] = {check_of(code), id};
}

void SeriesTable::rebuild() {
  slots_ = std::vector<Slot>(std::bit_ceil(slots_for(series_.size())));
  mask_ = slots_.size() - 1;
  for (SeriesId id = 0; id < series_.size(); ++id) place(id);
}

SeriesId SeriesTable::insert(std::string_view key, MeasureId measure) {
  const auto id = static_cast<SeriesId>(series_.size());
  series_.push_back({.digest = digest(key, seed_),
                     .key_size = static_cast<std::uint32_t>(key.size()),
                     .measure = measure,
                     .key = std::string(key),
                     .target = id});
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
