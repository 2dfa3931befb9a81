#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "aggregate/series/catalog.hpp"
#include "history/history.hpp"

namespace fifomux {

/// What the value at `index` weighs in a mean: the count of its row, if that has one. `row` has the
/// names of each row's values.
template <typename Value>
double weight_of(std::span<const Value> values, std::size_t index, std::span<const ValueName> row) {
  const auto count = std::ranges::find(row, ValueName::Kind::kCount, &ValueName::kind);
  if (count == row.end()) return 1.0;
  const auto column = static_cast<std::size_t>(count - row.begin());
  return std::max(Number(values[index - index % row.size() + column]).to_double(), 0.0);
}

/// Gathers one aggregation's amounts for a second, whatever its windows are, and then writes them
/// to the input's History. Most rows cost it one addition.
class Recorder final : public History::Writer {
 public:
  /// `name` is what the history calls the aggregation.
  Recorder(const AggregateContext& context, const Catalog& catalog, std::string name)
      : context_(context), catalog_(catalog), name_(std::move(name)) {
    context.history->add_writer(*this);
  }

  /// See Accumulator. `block` is the number of the one that they are of.
  void add(std::span<const Place> places, const Values& values, std::span<const ValueName> row,
           std::uint32_t block);
  void add(Place place, const Histogram& histogram);
  /// Call it before their ids are used again.
  void forget(std::span<const SeriesId> ids);
  /// Writes what it has gathered.
  void flush();

 private:
  using Counts = std::vector<std::uint32_t>;
  struct Weight {
    double sum = 0;
    std::uint32_t block = 0;
  };
  /// The vectors are by id, unless they say otherwise.
  struct Gathered {
    std::vector<double> sums;  // of keys; an alias adds into its series only when it is written
    std::vector<SeriesId> touched;  // a list of those that have one
    std::vector<Weight> weights;
    std::vector<Counts> events;
    std::map<SeriesId, Histogram> histograms;
    double of_unknown_keys = 0;  // which there was no room to remember
    std::vector<History::TrackId> tracks;
    std::int64_t segment = 0;  // in which those hold
    bool has_any = false;
  };

  void give_up() override;
  bool begin();
  double& sum_of(SeriesId id);
  void add_sum(Place place, double value);
  void add_level(SeriesId id, double value, std::uint32_t block);
  void add_event(SeriesId id, double value);
  void add_other(SeriesId id, double value, double weight);
  void write_stack(History& history, SeriesId id);
  void write_series(History& history, SeriesId id);
  History::TrackId stack_track(History& history, Key key);
  History::TrackId series_track(History& history, SeriesId id);
  [[nodiscard]] double sum_of_sibling(SeriesId id, const std::string& measure) const;

  const AggregateContext& context_;
  const Catalog& catalog_;
  std::string name_;
  std::optional<MeasureId> stack_measure_;

  // Of the second that it is gathering.
  WallTime time_;
  Instant arrived_;
  std::string unit_;
  Gathered gathered_;
};

}  // namespace fifomux
