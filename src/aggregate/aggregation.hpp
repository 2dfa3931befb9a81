#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "aggregate/accumulator.hpp"
#include "aggregate/differences.hpp"
#include "aggregate/events_hint.hpp"
#include "aggregate/growth_hint.hpp"
#include "aggregate/ratio.hpp"

namespace fifomux {

/// One aggregation of one input. It knows what each value of a row is for, and passes it on: to its
/// sums, by way of differences if it is a running total, and to the ratios that it is a side of.
class Aggregation {
 public:
  Aggregation(AggregateContext& context, const std::string& name, const Table* table,
              std::list<Ratio>& ratios);

  /// Opens a block, unless one is open or paused. Returns whether it did.
  bool open_block();
  void add(const RowBatch& printed);
  void add(const HashedKey& key, ValueName name, const Histogram& histogram);
  void pause_block();
  void end_block();
  void close_window(Timestamp time) { sums_.close_window(time, sweep()); }
  void cut_window(Timestamp time) { sums_.cut_window(time, sweep()); }

  /// Whether it has a series that these arguments of add() would add to.
  [[nodiscard]] bool has_series_of(const RowBatch& rows) const;
  [[nodiscard]] bool has_series_of(const HashedKey& key, ValueName name,
                                   const Histogram& histogram) const;
  /// The id of its Table, if it has one.
  [[nodiscard]] std::optional<std::uint64_t> table_id() const { return table_id_; }
  [[nodiscard]] bool is_of(const Table* table) const {
    return table != nullptr ? table_id_ == table->id : !table_id_;
  }
  /// As its header or the input's columns give them, before any rule is applied.
  [[nodiscard]] const std::vector<std::string>& key_tags() const {
    return header_tags_ ? *header_tags_ : context_.settings.key_tags;
  }
  [[nodiscard]] bool has_same_columns_as(const Aggregation& other) const {
    return catalog_.shape() == other.catalog_.shape() && value_names_ == other.value_names_;
  }
  [[nodiscard]] bool has_running_totals() const;
  [[nodiscard]] Accumulator& sums() { return sums_; }
  [[nodiscard]] const Accumulator& sums() const { return sums_; }

  /// As much of its Table as the constructor needs.
  [[nodiscard]] std::optional<Table> table() const;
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

    StoredValueName name;
    Measure::Type type;
    StoredValueNames row;
  };

  [[nodiscard]] ValueNames names_by_rule(std::span<const ValueName> printed) const;
  MeasureId add_measure(const Source& source);
  [[nodiscard]] Accumulator::Sweep sweep() const {
    return differences_.has_pending() ? Accumulator::Sweep::kNo : Accumulator::Sweep::kYes;
  }
  [[nodiscard]] std::optional<MeasureId> known_measure(ValueName name, Measure::Type type) const;
  std::optional<MeasureId> find_measure(ValueName name, Measure::Type type,
                                        std::span<const ValueName> row);
  [[nodiscard]] Measure make_measure(ValueName name, Measure::Type type,
                                     std::span<const ValueName> row) const;
  void add_batch(const RowBatch& rows);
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
  std::optional<std::uint64_t> table_id_;
  std::optional<std::vector<std::string>> header_tags_;  // as in its Table
  std::vector<StoredValueName> value_names_;             // from its rule's `columns`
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
