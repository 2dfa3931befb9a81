#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "aggregate/context.hpp"
#include "aggregate/series_table.hpp"

namespace fifomux {

/// The series of one aggregation: gives each key its legal name, within the input's quota, and
/// forgets those that stop appearing.
class SeriesSet {
 public:
  explicit SeriesSet(AggregateContext& context) : context_(context) {}
  SeriesSet(const SeriesSet&) = delete;
  SeriesSet& operator=(const SeriesSet&) = delete;
  ~SeriesSet() { forget_before(UINT32_MAX); }

  struct Place {
    SeriesId key = kNoSeries;     // none if there was no room to remember the key
    SeriesId series = kNoSeries;  // none if the row is to be discarded
  };
  /// Finds or makes the place of a key, and marks it as seen in `window`.
  Place place(std::string_view key, MeasureId measure, std::uint32_t window);

  /// The series `_other` for rows with as many keys as this one.
  SeriesId remainder(std::string_view key, MeasureId measure);

  /// Called after each window. Ids change.
  void tidy(std::uint32_t window);
  void forget_before(std::uint32_t window);

  [[nodiscard]] SeriesTable& table() { return table_; }
  /// Rows have had different numbers of keys.
  [[nodiscard]] bool is_ragged() const { return ragged_; }

 private:
  SeriesId series_named(std::string_view name, MeasureId measure);
  SeriesId insert(std::string_view key, MeasureId measure, Series::Role role);
  [[nodiscard]] std::string legal_name(std::string_view key) const;
  void split_name(Series& series, std::string_view name);
  [[nodiscard]] bool is_tag(std::size_t position) const;
  [[nodiscard]] bool has_room(Quota::Cost cost) const;

  AggregateContext& context_;
  SeriesTable table_;
  std::size_t key_count_ = SIZE_MAX;
  bool ragged_ = false;
  bool crowded_ = false;  // something found no room since the last tidy()
  std::size_t size_when_tidied_ = 0;
};

}  // namespace fifomux
