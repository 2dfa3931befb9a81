#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "aggregate/samples.hpp"
#include "aggregate/series_table.hpp"
#include "metric/cpu.hpp"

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
  /// A series' slot may be left over from another window, so it is believed only if this one
  /// agrees.
  [[nodiscard]] bool holds(SeriesId id, const Series& series) const {
    return series.slot < series_.size() && series_[series.slot] == id;
  }

  void add(Slot slot, const Number& value) {
    if (!add_small(small_sums_[slot], value)) at(other_sums_, slot) += value;
  }
  /// Enters and adds each value whose place has a series.
  template <typename Value>
  void add_all(std::span<const Place> places, std::span<const Value> values, SeriesTable& table);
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
  [[nodiscard, gnu::always_inline]] Number sum(Slot slot) const {
    if (slot >= other_sums_.size()) [[likely]] {
      return Number(small_sums_[slot]);
    }
    return Number(small_sums_[slot]) += other_sums_[slot];
  }
  /// All the sums, if they are integers of 64 bits; or else none.
  [[nodiscard]] std::span<const std::int64_t> integer_sums() const {
    return std::span(small_sums_).first(other_sums_.empty() ? size() : 0);
  }
  [[nodiscard]] const Samples* find_samples(Slot slot) const {
    return slot < samples_.size() ? &samples_[slot] : nullptr;
  }
  [[nodiscard]] const Histogram* find_histogram(Slot slot) const {
    return slot < histograms_.size() ? &histograms_[slot] : nullptr;
  }
  [[nodiscard]] Bytes memory() const;

 private:
  /// Returns false, and adds nothing, if the sum would not be an integer of 64 bits.
  static bool add_small(std::int64_t& sum, std::int64_t value) {
    std::int64_t total = 0;
    if (__builtin_add_overflow(sum, value, &total)) return false;
    sum = total;
    return true;
  }
  static bool add_small(std::int64_t& sum, const Number& value) {
    return value.fits_int64() && add_small(sum, value.int64());
  }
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

template <typename Value>
void Window::add_all(std::span<const Place> places, std::span<const Value> values,
                     SeriesTable& table) {
  // Room for every one to be new, so that the loop need not check.
  Slot used = size();
  series_.resize(used + places.size());
  small_sums_.resize(used + places.size());
  SeriesId* const ids = series_.data();
  std::int64_t* const sums = small_sums_.data();
  Series* const all = table.data();
  for (std::size_t next = 0;; ++next) {
    std::tie(next, used) = run_hot([=](auto /*cpu*/) {
      Slot end = used;
      std::size_t index = next;
      for (; index < places.size(); ++index) {
        const SeriesId id = places[index].series;
        if (id == kNoSeries) [[unlikely]] {
          continue;
        }
        Slot slot = all[id].slot;
        if (slot >= end || ids[slot] != id) {
          all[id].slot = slot = end++;
          ids[slot] = id;
        }
        if (!add_small(sums[slot], values[index])) break;
      }
      return std::pair(index, end);
    });
    if (next == places.size()) break;
    at(other_sums_, all[places[next].series].slot) += Number(values[next]);
  }
  series_.resize(used);
  small_sums_.resize(used);
}

}  // namespace fifomux
