#include "aggregate/window/top.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace fifomux {
namespace {

using Slot = Window::Slot;

bool competes(const Series& series) {
  return series.role == Series::Role::kSeries && series.key_size > 0;
}

/// For each slot, whether it is of the `lead` measure and among the `count` largest. Nothing if
/// there are no more than that.
std::vector<bool> find_winners(std::size_t count, const Window& window, const SeriesTable& table,
                               MeasureId lead) {
  const auto series_at = [&](Slot slot) -> const Series& { return table[window.series()[slot]]; };
  const auto key_at = [&](Slot slot) { return table.key(window.series()[slot]); };
  const auto ranks_higher = [&](Slot a, Slot b) {
    const auto order = window.sum(a) <=> window.sum(b);
    return std::is_eq(order) ? key_at(a) < key_at(b) : std::is_gt(order);
  };
  // A heap with the least of the best on top. Tracers print their largest values last, so from
  // the end most keys cost one comparison.
  std::vector<Slot> best;
  std::size_t candidates = 0;
  for (Slot slot = window.size(); slot-- > 0;) {
    if (!competes(series_at(slot)) || series_at(slot).measure != lead) continue;
    if (++candidates > count) {
      if (!ranks_higher(slot, best.front())) continue;
      std::ranges::pop_heap(best, ranks_higher);
      best.pop_back();
    }
    best.push_back(slot);
    std::ranges::push_heap(best, ranks_higher);
  }
  std::vector<bool> winners(candidates > count ? window.size() : 0);
  if (candidates <= count) return winners;
  for (const Slot slot : best) winners[slot] = true;
  return winners;
}

/// Gives `_other` one sample for each block: the sum of its keys in that block.
class SampleSum {
 public:
  void add(const Samples* samples) {
    if (samples == nullptr) return;
    const auto kept = samples->kept();
    complete_ &= kept.has_value();
    if (!kept) return;
    for (const auto& [block, value] : *kept) by_block_[block] += value;
  }

  [[nodiscard]] Samples samples() const {
    Samples samples;
    if (!complete_) return samples;
    for (const auto& [block, value] : by_block_) {
      samples.add(block, Number::real(value), Samples::Need::kEveryValue);
    }
    samples.finish();
    return samples;
  }

 private:
  std::map<std::uint32_t, double> by_block_;
  bool complete_ = true;
};

/// The `_other` of the keys with one measure and one number of parts.
struct Remainder {
  MeasureId measure;
  std::size_t parts;
  Slot slot;
  SampleSum samples;
};

}  // namespace

void keep_top(std::size_t count, Window& window, Catalog& catalog, SeriesSet& series) {
  if (window.size() <= count) return;
  SeriesTable& table = catalog.table;
  MeasureId lead = table[window.series().front()].measure;
  // The first row may lack its first value. Measure 0 has no name, and so no others beside it.
  for (const SeriesId id : lead > 1 ? window.series() : std::span<const SeriesId>()) {
    if (table[id].measure > 0) lead = std::min(lead, table[id].measure);
  }
  const std::vector<bool> winners = find_winners(count, window, table, lead);
  if (winners.empty()) return;

  std::vector<Slot> staying;
  std::vector<Slot> losers;
  losers.reserve(window.size());
  for (Slot slot = 0; slot < window.size(); ++slot) {
    const Series& each = table[window.series()[slot]];
    const SeriesId ranked = each.measure == lead ? window.series()[slot]
                                                 : table.find_sibling(window.series()[slot], lead);
    const bool wins =
        ranked != kNoSeries && window.holds(ranked, table[ranked]) && winners[table[ranked].slot];
    (wins || !competes(each) ? staying : losers).push_back(slot);
  }

  Window kept;
  for (const Slot slot : staying) kept.take(window, slot, table[window.series()[slot]]);
  std::vector<Remainder> remainders;
  for (const Slot slot : losers) {
    const MeasureId measure = table[window.series()[slot]].measure;
    // Averages and extremes of different keys cannot be added up, so they have no _other.
    if (catalog.measures[measure].merge != Samples::Merge::kSum) continue;
    const std::size_t parts = table[window.series()[slot]].parts;
    auto remainder = std::ranges::find_if(remainders, [&](const Remainder& each) {
      return each.measure == measure && each.parts == parts;
    });
    if (remainder == remainders.end()) {
      const SeriesId id = series.other(parts, measure);
      remainder = remainders.insert(remainder, {measure, parts, kept.enter(id, table[id])});
      remainder->samples.add(kept.find_samples(remainder->slot));
    }
    kept.add(remainder->slot, window.sum(slot));
    remainder->samples.add(window.find_samples(slot));
    if (catalog.measures[measure].is_histogram()) {
      kept.histogram(remainder->slot).add(window.histogram(slot));
    } else if (catalog.measures[measure].is_of_events()) {
      kept.observations(remainder->slot).add(window.observations(slot));
    }
  }
  for (const Remainder& remainder : remainders) {
    if (catalog.measures[remainder.measure].samples == Samples::Need::kNone) continue;
    kept.samples(remainder.slot) = remainder.samples.samples();
  }
  window = std::move(kept);
}

}  // namespace fifomux
