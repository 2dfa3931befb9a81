#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "aggregate/samples.hpp"
#include "aggregate/series_table.hpp"

namespace fifomux {

/// What some series have gathered, each in a *slot*, in order of first appearance.
///
/// It is kept in columns, so that a sum of integers takes 12 bytes, and so that closing a window
/// is moving it. A column other than the first two ends at the last slot that has used it.
class Window {
 public:
  using Slot = std::uint32_t;

  /// The slot of a series, which is made if need be.
  Slot enter(SeriesId id, Series& series) {
    if (!holds(id, series)) {
      series.slot = size();
      series_.push_back(id);
      small_sums_.push_back(0);
    }
    return series.slot;
  }
  /// A series' note of its slot is never cleared, so it is believed only if the window agrees.
  [[nodiscard]] bool holds(SeriesId id, const Series& series) const {
    return series.slot < series_.size() && series_[series.slot] == id;
  }

  void add(Slot slot, const Number& value) {
    std::int64_t sum = 0;
    if (value.fits_int64() && !__builtin_add_overflow(small_sums_[slot], value.int64(), &sum)) {
      small_sums_[slot] = sum;
    } else {
      at(other_sums_, slot) += value;
    }
  }
  Samples& samples(Slot slot) { return at(samples_, slot); }
  Histogram& histogram(Slot slot) { return at(histograms_, slot); }

  /// Makes room for as much as `other` holds, since one window is mostly like the last.
  void reserve_like(const Window& other);
  /// Moves a slot of `other` to the end of this window.
  void take(Window& other, Slot slot, Series& series);
  /// Call after the last sample has been added.
  void finish_samples();

  [[nodiscard]] Slot size() const { return static_cast<Slot>(series_.size()); }
  [[nodiscard]] const std::vector<SeriesId>& series() const { return series_; }
  [[nodiscard]] Number sum(Slot slot) const {
    Number sum(small_sums_[slot]);
    return slot < other_sums_.size() ? sum += other_sums_[slot] : sum;
  }
  [[nodiscard]] const Samples* find_samples(Slot slot) const {
    return slot < samples_.size() ? &samples_[slot] : nullptr;
  }
  [[nodiscard]] const Histogram* find_histogram(Slot slot) const {
    return slot < histograms_.size() ? &histograms_[slot] : nullptr;
  }
  [[nodiscard]] Bytes memory() const;

 private:
  template <typename Cell>
  static Cell& at(std::vector<Cell>& column, Slot slot) {
    while (slot >= column.size()) column.emplace_back();
    return column[slot];
  }

  std::vector<SeriesId> series_;
  std::vector<std::int64_t> small_sums_;
  std::vector<Number> other_sums_;  // of decimals, and of what would pass 64 bits
  std::vector<Samples> samples_;
  std::vector<Histogram> histograms_;
};

}  // namespace fifomux
