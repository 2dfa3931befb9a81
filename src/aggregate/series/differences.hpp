#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "aggregate/series/series_table.hpp"

namespace fifomux {

/// Turns one aggregation's running totals into what they grew by from block to block. It knows keys
/// by their ids in a table of its owner's.
///
/// Differences wait for the end of the block, since a key can come twice in it, and only then is it
/// known whether a key that is new to us is also new to the tracer.
class Differences {
 public:
  enum class Totals : bool {
    /// A rule says that they are totals. One that falls, or comes back after an absence, may have
    /// been cleared, and so starts afresh.
    kSupposed,
    /// Marks say so, and when the tracer starts. A sum may fall, and an absent key keeps its total.
    kDeclared,
  };

  Differences(SeriesTable& keys, Totals totals) : keys_(keys), totals_(totals) {}

  /// If `is_trimmed`, the tracer has forgotten each key that the last block lacked.
  void begin_block(bool is_trimmed = false);
  /// Makes every key new again. Call it between blocks.
  void forget() {
    std::ranges::fill(numbers_, Baseline<Number>());
    std::ranges::fill(histograms_, Baseline<Histogram>());
  }
  /// Where to add this key's part of the block.
  [[gnu::always_inline]] Number& number_of(SeriesId key) { return total_of(numbers_, key); }
  Histogram& histogram_of(SeriesId key) { return total_of(histograms_, key); }

  /// For declared totals, which may fall, the parts of a known key need not wait for each other. If
  /// it is known, this makes `value` its growth and returns true. If not, add it to number_of().
  [[gnu::always_inline]] inline bool take_at_once(SeriesId key, std::int64_t& value);

  /// Calls `count(key, growth)` for each key that has come since the last call, if its growth is
  /// known. `knew_all_keys` says that none went unseen before this block. Returns how many fell.
  template <typename IsHistogram, typename Count>
  std::size_t take(bool knew_all_keys, IsHistogram is_histogram, Count count);

  [[nodiscard]] bool has_pending() const { return !pending_.empty(); }
  [[nodiscard]] std::uint32_t blocks() const { return block_; }
  /// Whether this block lacks a key of the last, as under trunc(). A new key may then have been
  /// counting unseen, or be the same under another name, as when an address gets another symbol.
  [[nodiscard]] bool has_lost_key() const { return keys_carried_over_ < keys_in_last_block_; }

  void persist(auto& archive) {
    archive(numbers_, histograms_, pending_, block_, keys_in_last_block_, keys_in_block_,
            keys_carried_over_);
    if (!archive.is_of_release_2()) archive(is_trimmed_);
  }

 private:
  friend Release2;

  template <typename Amount>
  struct Baseline {
    void persist(auto& archive) { archive(previous, current, previous_block, current_block); }

    Amount previous;
    Amount current;
    std::uint32_t previous_block = 0;  // 0 if there is none
    std::uint32_t current_block = 0;
  };
  template <typename Amount>
  using Baselines = std::vector<Baseline<Amount>>;  // by the id of the key

  template <typename Amount>
  [[gnu::always_inline]] inline Amount& total_of(Baselines<Amount>& baselines, SeriesId key);

  SeriesTable& keys_;
  Totals totals_;
  Baselines<Number> numbers_;
  Baselines<Histogram> histograms_;
  std::vector<SeriesId> pending_;
  std::uint32_t block_ = 0;
  std::size_t keys_in_last_block_ = 0;
  std::size_t keys_in_block_ = 0;
  std::size_t keys_carried_over_ = 0;  // from the last block to this one
  bool is_trimmed_ = false;
};

inline void Differences::begin_block(bool is_trimmed) {
  is_trimmed_ = is_trimmed;
  keys_in_last_block_ = std::exchange(keys_in_block_, 0);
  keys_carried_over_ = 0;
  ++block_;
  // Gives back the baselines of ids that the table no longer has.
  const auto trim = [limit = std::size_t{keys_.id_limit()}](auto& baselines) {
    if (baselines.size() <= limit * 2) return;
    baselines.resize(limit);
    baselines.shrink_to_fit();
  };
  trim(numbers_);
  trim(histograms_);
}

template <typename Amount>
[[gnu::always_inline]] inline Amount& Differences::total_of(Baselines<Amount>& baselines,
                                                            SeriesId key) {
  Series& series = keys_[key];
  if (!series.has_baseline) [[unlikely]] {
    if (key >= baselines.size()) baselines.resize(key + 1);
    series.has_baseline = true;
    baselines[key] = {};
  }
  Baseline<Amount>& baseline = baselines[key];
  if (baseline.previous_block == block_ && baseline.current_block != block_ &&
      totals_ == Totals::kDeclared) {
    // An earlier part has been taken at once, so all the rest is growth.
    baseline.current_block = block_;
    pending_.emplace_back(key);
    return baseline.current = baseline.previous;
  }
  // The block has gone on after a pause, at which this key's difference was taken. All that the
  // rest can still do is correct the baseline.
  if (baseline.previous_block == block_ && totals_ == Totals::kSupposed) return baseline.previous;
  if (std::exchange(baseline.current_block, block_) != block_) {
    baseline.current = {};
    pending_.emplace_back(key);
    ++keys_in_block_;
    if (baseline.previous_block != 0 && baseline.previous_block + 1 == block_) ++keys_carried_over_;
  }
  return baseline.current;
}

inline bool Differences::take_at_once(SeriesId key, std::int64_t& value) {
  if (!keys_[key].has_baseline || is_trimmed_) return false;
  Baseline<Number>& known = numbers_[key];
  std::int64_t growth = 0;
  if (known.previous_block == 0 || known.previous_block == block_ ||
      known.current_block == block_ || !known.previous.fits_int64() ||
      __builtin_sub_overflow(value, known.previous.int64(), &growth)) {
    return false;
  }
  ++keys_in_block_;
  if (std::exchange(known.previous_block, block_) + 1 == block_) ++keys_carried_over_;
  known.previous = Number(std::exchange(value, growth));
  return true;
}

template <typename IsHistogram, typename Count>
std::size_t Differences::take(bool knew_all_keys, IsHistogram is_histogram, Count count) {
  const bool are_declared = totals_ == Totals::kDeclared;
  const bool new_keys_count = knew_all_keys && (is_trimmed_ || !has_lost_key());
  std::size_t falls = 0;
  const auto move_on = [&](auto& baseline, auto count_growth) {
    std::uint32_t before = std::exchange(baseline.previous_block, block_);
    if (is_trimmed_ && before + 1 < block_) {
      baseline.previous = {};
      before = 0;
    }
    if (before == 0 ? new_keys_count : are_declared || before + 1 == block_) count_growth();
    baseline.previous = std::move(baseline.current);
  };
  for (const SeriesId key : pending_) {
    if (is_histogram(key)) {
      move_on(histograms_[key], [&, &totals = histograms_[key]] {
        const auto growth = totals.current.growth_since(totals.previous);
        growth ? count(key, *growth) : void(++falls);
      });
    } else {
      move_on(numbers_[key], [&, &totals = numbers_[key]] {
        Number growth = totals.current;
        growth -= totals.previous;
        are_declared || growth >= Number() ? count(key, growth) : void(++falls);
      });
    }
  }
  pending_.clear();
  return falls;
}

}  // namespace fifomux
