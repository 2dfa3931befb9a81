#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "aggregate/series/catalog.hpp"
#include "base/cpu.hpp"

namespace fifomux {

/// What some series have gathered, each in a *slot*, in order of first appearance.
///
/// It is kept in columns, so that a sum of integers takes 12 bytes, and so that closing a window
/// is moving it. A column other than the first two ends at the last slot that has used it.
class Window {
 public:
  using Slot = std::uint32_t;

  Window() = default;
  /// Room for this many slots is made in each column when it is first used.
  explicit Window(Slot expected) : expected_(expected) {}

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
  Observations& observations(Slot slot) { return at(observations_, slot); }
  Histogram& histogram(Slot slot) { return at(histograms_, slot); }

  /// Moves a slot of `other` to the end of this window.
  void take(Window& other, Slot slot, Series& series);
  /// Call after the last sample has been added.
  void finish_samples();
  /// Gives the slots that have observations their histograms. Call when nothing more is added.
  void build_histograms(const Catalog& catalog);

  [[nodiscard]] Slot size() const { return static_cast<Slot>(series_.size()); }
  [[nodiscard]] std::span<const SeriesId> series() const {
    return {series_.data(), series_.size()};
  }
  [[nodiscard, gnu::always_inline]] Number sum(Slot slot) const {
    if (slot >= other_sums_.size()) [[likely]] {
      return Number(small_sums_[slot]);
    }
    return Number(small_sums_[slot]) += other_sums_[slot];
  }
  /// All the sums, if they are integers of 64 bits; or else none.
  [[nodiscard]] std::span<const std::int64_t> integer_sums() const {
    return {small_sums_.data(), other_sums_.empty() ? size() : 0};
  }
  [[nodiscard]] const Samples* find_samples(Slot slot) const {
    return slot < samples_.size() ? &samples_[slot] : nullptr;
  }
  [[nodiscard]] const Observations* find_observations(Slot slot) const {
    return slot < observations_.size() ? &observations_[slot] : nullptr;
  }
  [[nodiscard]] const Histogram* find_histogram(Slot slot) const {
    return slot < histograms_.size() ? &histograms_[slot] : nullptr;
  }
  [[nodiscard]] Bytes memory() const;

  void persist(auto& archive) {
    archive(series_, small_sums_, other_sums_, samples_, observations_, histograms_);
  }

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
  Cell& at(std::vector<Cell>& column, Slot slot) {
    if (column.empty()) column.reserve(expected_);
    while (slot >= column.size()) column.emplace_back();
    return column[slot];
  }

  // Up to this many slots need no allocation.
  static constexpr std::size_t kSmall = 8;

  Slot expected_ = 0;
  boost::container::small_vector<SeriesId, kSmall> series_;
  boost::container::small_vector<std::int64_t, kSmall> small_sums_;
  std::vector<Number> other_sums_;  // of decimals, and of what would pass 64 bits
  std::vector<Samples> samples_;
  std::vector<Observations> observations_;
  std::vector<Histogram> histograms_;
};

template <typename Value>
void Window::add_all(std::span<const Place> places, std::span<const Value> values,
                     SeriesTable& table) {
  // Room for every one to be new, so that the loop need not check.
  Slot used = size();
  if (used == 0) {
    const std::size_t slots =
        expected_ + (expected_ < RowBatch::kUsualLimit ? 0 : RowBatch::kUsualLimit);
    series_.reserve(slots);
    small_sums_.reserve(slots);
  }
  series_.resize(used + places.size(), boost::container::default_init);
  small_sums_.resize(used + places.size());
  SeriesId* const ids = series_.data();
  std::int64_t* const sums = small_sums_.data();
  Series* const all = table.data();
  // If some values are not 64-bit integers, a whole column most likely is not, so the loop adds
  // those too instead of stopping for each.
  constexpr bool kHasOthers = std::is_same_v<Value, Number>;
  for (std::size_t next = 0;; ++next) {
    std::tie(next, used) = run_hot([=, this](auto /*cpu*/) {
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
        if (add_small(sums[slot], values[index])) continue;
        if (!kHasOthers || slot >= other_sums_.size()) break;
        other_sums_[slot] += Number(values[index]);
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
