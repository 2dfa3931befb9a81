#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "aggregate/catalog.hpp"
#include "aggregate/context.hpp"
#include "aggregate/series_set.hpp"

namespace fifomux {

/// Turns one aggregation's running totals into what they grew by from block to block.
///
/// Differences wait for the end of the block, since only then is it known whether a key that is
/// new to us is also new to the tracer.
class Differences {
 public:
  Differences(AggregateContext& context, Catalog& catalog) : context_(context), catalog_(catalog) {}

  void begin_block();
  void add(SeriesId key, const Number& value) { total_of(numbers_, key) += value; }
  void add(SeriesId key, const Histogram& histogram);
  /// Calls `count(place, growth)` for each key that was added since the last call and has one.
  template <typename Count>
  void take(Count count);

  [[nodiscard]] bool has_pending() const { return !pending_.empty(); }

 private:
  template <typename Amount>
  struct Baseline {
    Amount previous;
    Amount current;
    std::uint32_t previous_block = 0;  // 0 if there is none
    std::uint32_t current_block = 0;
  };
  template <typename Amount>
  using Baselines = std::vector<Baseline<Amount>>;  // by the id of the key

  template <typename Amount>
  Amount& total_of(Baselines<Amount>& baselines, SeriesId key);
  template <typename Amount, typename Count>
  void take_one(Baseline<Amount>& baseline, Place place, bool new_keys_count, Count& count);
  [[nodiscard]] bool new_keys_start_at_zero() const;

  static std::optional<Number> growth(const Number& from, const Number& to) {
    return to >= from ? std::optional(to - from) : std::nullopt;
  }
  static std::optional<Histogram> growth(const Histogram& from, const Histogram& to) {
    return to.growth_since(from);
  }

  AggregateContext& context_;
  Catalog& catalog_;
  Baselines<Number> numbers_;
  Baselines<Histogram> histograms_;
  std::vector<SeriesId> pending_;
  std::uint32_t block_ = 0;
  std::size_t keys_in_last_block_ = 0;
  std::size_t keys_in_block_ = 0;
  std::size_t keys_carried_over_ = 0;  // from the last block to this one
};

template <typename Amount>
Amount& Differences::total_of(Baselines<Amount>& baselines, SeriesId key) {
  Series& series = catalog_.table[key];
  if (!series.has_baseline) {
    series.has_baseline = true;
    if (key >= baselines.size()) baselines.resize(key + 1);
    baselines[key] = {};
  }
  Baseline<Amount>& baseline = baselines[key];
  // More of a total whose difference was taken at a pause. It can only mend the baseline.
  if (baseline.previous_block == block_) return baseline.previous;
  if (std::exchange(baseline.current_block, block_) != block_) {
    baseline.current = {};
    pending_.push_back(key);
    ++keys_in_block_;
    if (baseline.previous_block != 0 && baseline.previous_block + 1 == block_) ++keys_carried_over_;
  }
  return baseline.current;
}

template <typename Amount, typename Count>
void Differences::take_one(Baseline<Amount>& baseline, Place place, bool new_keys_count,
                           Count& count) {
  // After an absence, a key may have been cleared or may have grown unseen: it starts afresh.
  if (baseline.previous_block == 0 ? new_keys_count : baseline.previous_block + 1 == block_) {
    const auto grown = growth(baseline.previous, baseline.current);
    grown ? count(place, *grown) : context_.receiver.warn(Warning::kFall, 1);
  }
  baseline.previous = std::move(baseline.current);
  baseline.previous_block = block_;
}

template <typename Count>
void Differences::take(Count count) {
  const bool new_keys_count = new_keys_start_at_zero();
  for (const SeriesId key : pending_) {
    const Place place{key, catalog_.table[key].target};
    catalog_.measure_of(key).is_histogram()
        ? take_one(histograms_[key], place, new_keys_count, count)
        : take_one(numbers_[key], place, new_keys_count, count);
  }
  pending_.clear();
}

}  // namespace fifomux
