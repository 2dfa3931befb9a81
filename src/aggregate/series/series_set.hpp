#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "aggregate/series/catalog.hpp"

namespace fifomux {

/// Decides which series one aggregation has: gives each key its legal name within the input's
/// quota, and forgets the keys that stop appearing.
class SeriesSet {
 public:
  SeriesSet(AggregateContext& context, Catalog& catalog)
      : context_(context), catalog_(catalog), table_(catalog.table) {}
  SeriesSet(const SeriesSet&) = delete;
  SeriesSet& operator=(const SeriesSet&) = delete;
  ~SeriesSet();

  /// Finds or makes the place of each key for each measure, row by row, and marks them as seen in
  /// `window`. A measure that is none gets empty places.
  void place(std::span<const HashedKey> keys, std::span<const std::optional<MeasureId>> measures,
             std::uint32_t window, Place* places);

  [[nodiscard]] bool has(Key key, MeasureId measure) const;

  /// The series `_other` for keys of this many parts.
  SeriesId other(std::size_t parts, MeasureId measure);
  /// The sum of the stacks that there was no room to remember.
  SeriesId other_stacks(MeasureId measure);

  /// The series that are to be sent as 0 as `window` closes.
  std::vector<SeriesId> absent_from(std::uint32_t window);
  /// Called as `window` closes. These two return the series that were forgotten.
  std::vector<SeriesId> forget_stale(std::uint32_t window);
  std::vector<SeriesId> forget_all() { return forget_before(UINT32_MAX); }

  /// Whether so many keys are new in this window that the next window may find no room.
  [[nodiscard]] bool is_filling_up() const;
  /// Whether some key has found no room since the last call.
  bool take_shortage() { return std::exchange(short_of_room_, false); }
  void persist(Archive& archive);

 private:
  Place place_one(const HashedKey& key, MeasureId measure, std::uint32_t window);
  Place admit(SeriesId id, const HashedKey& key, MeasureId measure, bool has_memory);
  SeriesId series_named(const HashedKey& name, MeasureId measure, bool has_memory);
  SeriesId synthetic(Key key, MeasureId measure, Series::Role role);
  SeriesId insert(const HashedKey& key, MeasureId measure, Series::Role role);
  [[nodiscard]] bool is_legal_as_it_is(Key key) const;
  [[nodiscard]] KeyBuilder name_of(Key printed) const;
  void note_aliases_seen();
  [[nodiscard]] KeyBuilder legal_name(Key key) const;
  void note_no_room();
  bool has_memory(std::uint32_t window);
  std::vector<SeriesId> forget_before(std::uint32_t window);

  AggregateContext& context_;
  const Catalog& catalog_;
  SeriesTable& table_;
  bool short_of_room_ = false;
  bool window_overflowed_ = false;
  std::uint32_t last_window_without_memory_ = 0;  // of this process, and so not saved
  std::size_t size_when_swept_ = 0;
  std::size_t new_in_window_ = 0;
};

}  // namespace fifomux
