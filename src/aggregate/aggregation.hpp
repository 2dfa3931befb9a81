#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "aggregate/hints.hpp"
#include "aggregate/ratio.hpp"
#include "aggregate/series/differences.hpp"

namespace fifomux {

/// One aggregation of one input. It knows what each value of a row is for, and passes it on: to its
/// sums, by way of differences if it is a running total, and to the ratios that it is a side of.
class Aggregation {
 public:
  /// Of `printed` it takes all but the values, unless a script has described them.
  Aggregation(AggregateContext& context, Description printed, std::list<Ratio>& ratios);

  /// Opens a block, unless one is open or paused. Returns whether it did.
  bool open_block();
  void add(const Description& printed, const RowBatch& rows);
  void add(const Description& printed, const HashedKey& key, const Histogram& histogram);
  void pause_block();
  void end_block();
  void close_window(Timestamp time) { sums_.close_window(time, sweep()); }
  void cut_window(Timestamp time) { sums_.cut_window(time, sweep()); }

  /// Whether it has a series that these arguments of add() would add to.
  [[nodiscard]] bool has_series_of(const Description& printed, const RowBatch& rows) const;
  [[nodiscard]] bool has_series_of(const Description& printed, const HashedKey& key,
                                   const Histogram& histogram) const;

  /// What it was made from, before any setting was applied.
  [[nodiscard]] const Description& printed() const { return printed_; }
  [[nodiscard]] bool has_same_columns_as(const Aggregation& other) const {
    return catalog_.shape() == other.catalog_.shape() && by_rules_ == other.by_rules_;
  }
  [[nodiscard]] bool has_running_totals() const;
  [[nodiscard]] Accumulator& sums() { return sums_; }
  [[nodiscard]] const Accumulator& sums() const { return sums_; }

  /// All that the constructor does not set. Measures are made again on loading, so that they follow
  /// the new settings.
  void persist(Archive& archive);

 private:
  struct RatioSide {
    Ratio* ratio;
    Ratio::Side side;
  };

  /// The arguments that a measure was made from, to make it again on loading.
  struct Source {
    void persist(auto& archive) { archive(name, type, row); }

    ValueName name;
    Measure::Type type;
    ValueNames row;
  };

  [[nodiscard]] const ValueNames& values_of(const Description& printed, ValueNames& room) const;
  MeasureId add_measure(const Source& source);
  [[nodiscard]] Accumulator::Sweep sweep() const {
    return differences_.has_pending() ? Accumulator::Sweep::kNo : Accumulator::Sweep::kYes;
  }
  [[nodiscard]] std::optional<MeasureId> known_measure(const ValueName& name,
                                                       Measure::Type type) const;
  std::optional<MeasureId> find_measure(const ValueName& name, Measure::Type type,
                                        std::span<const ValueName> row);
  [[nodiscard]] Measure make_measure(const ValueName& name, Measure::Type type,
                                     std::span<const ValueName> row) const;
  void add_batch(std::span<const ValueName> names, const RowBatch& rows);
  void count_growth();
  void keep_running_totals(std::span<Place> places, const Values& values,
                           std::span<const std::optional<MeasureId>> measures);
  bool can_keep_total(Place place);
  void count(std::span<const Place> places, const Values& values,
             std::span<const ValueName> row = {});
  void count(Place place, const Histogram& histogram);
  void count_stack(Place place, const Number& value);
  void count_in_ratios(Place place, const Number& value);
  void consider_events(const RowBatch& rows, std::span<const std::optional<MeasureId>> measures);
  void consider_growth();

  AggregateContext& context_;
  Description printed_;
  ValueNames by_rules_;  // what the `columns` of its rule say of its values
  Accumulator sums_;
  Catalog& catalog_;
  std::vector<Source> sources_;  // of all measures but the first
  Differences differences_;
  GrowthHint growth_;
  std::unique_ptr<EventsHint> events_;  // only if a maximum or a percentile is asked for
  std::vector<RatioSide> ratios_;
  std::optional<MeasureId> stack_measure_;  // whose values are the widths of a flame graph
};

}  // namespace fifomux
