#pragma once

#include <cstdint>
#include <functional>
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
  [[gnu::always_inline]] void add(SeriesId key, const Number& value) {
    total_of(numbers_, key) += value;
  }
  void add(SeriesId key, const Histogram& histogram);
  using CountNumbers = std::function<void(std::span<const Place>, const Values&)>;
  using CountHistogram = std::function<void(Place, const Histogram&)>;
  /// Passes on the growth of each key that was added since the last call, if it has any.
  void take(const CountNumbers& count_numbers, const CountHistogram& count_histogram);

  [[nodiscard]] bool has_pending() const { return !pending_.empty(); }
  void persist(auto& archive) {
    archive(numbers_, histograms_, pending_, block_, keys_in_last_block_, keys_in_block_,
            keys_carried_over_);
  }

 private:
  template <typename Amount>
  struct Baseline {
    Amount previous;
    Amount current;
    std::uint32_t previous_block = 0;  // 0 if there is none
    std::uint32_t current_block = 0;

    void persist(auto& archive) { archive(previous, current, previous_block, current_block); }
    void move_on() {
      previous = std::move(current);
      previous_block = current_block;
    }
  };
  template <typename Amount>
  using Baselines = std::vector<Baseline<Amount>>;  // by the id of the key

  template <typename Amount>
  [[gnu::always_inline]] inline Amount& total_of(Baselines<Amount>& baselines, SeriesId key);
  template <typename Amount>
  [[nodiscard]] bool has_base(const Baseline<Amount>& baseline, bool new_keys_count) const {
    // After an absence, a key may have been cleared or may have grown unseen: it starts afresh.
    return baseline.previous_block == 0 ? new_keys_count : baseline.previous_block + 1 == block_;
  }
  [[nodiscard]] bool new_keys_start_at_zero() const;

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
[[gnu::always_inline]] inline Amount& Differences::total_of(Baselines<Amount>& baselines,
                                                            SeriesId key) {
  Series& series = catalog_.table[key];
  if (!series.has_baseline) [[unlikely]] {
    series.has_baseline = true;
    if (key >= baselines.size()) baselines.resize(key + 1);
    baselines[key] = {};
  }
  Baseline<Amount>& baseline = baselines[key];
  // The block has gone on after a pause, at which this key's difference was taken. All that the
  // rest can still do is correct the baseline.
  if (baseline.previous_block == block_) return baseline.previous;
  if (std::exchange(baseline.current_block, block_) != block_) {
    baseline.current = {};
    pending_.emplace_back(key);
    ++keys_in_block_;
    if (baseline.previous_block != 0 && baseline.previous_block + 1 == block_) ++keys_carried_over_;
  }
  return baseline.current;
}

}  // namespace fifomux
