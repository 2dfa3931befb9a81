#pragma once

#include <boost/container/small_vector.hpp>
#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "aggregate/aggregation.hpp"

namespace fifomux {

/// An aggregation that has been silent this long gives up its series, even if room is not short.
inline constexpr std::chrono::hours kIdleAfter{1};

/// Owns the aggregations and the ratios of one input, and knows which have a block open. They share
/// the input's quota, so it also takes series back from those that have fallen silent.
class AggregationSet {
 public:
  explicit AggregationSet(AggregateContext& context);
  AggregationSet(const AggregationSet&) = delete;
  AggregationSet& operator=(const AggregationSet&) = delete;

  /// In the order in which they first came.
  [[nodiscard]] const std::list<Aggregation>& all() const { return aggregations_; }
  /// These two take the name as the tracer printed it, in place of the description's.
  [[nodiscard]] Aggregation* find(std::string_view name, const Description& description);
  Aggregation& make(std::string_view name, const Description& description);
  /// One that has been silent for long enough to be removed, or null.
  Aggregation* find_idle();
  /// Also tells the sinks that its series are gone.
  void remove_idle(Aggregation& aggregation);
  /// After loading what `earlier` saved: removes those whose columns the new settings change.
  void remove_changed_since(const AggregationSet& earlier);

  /// Opens a block, or continues the one that is open or paused.
  void open_block(Aggregation& aggregation);
  void pause_blocks();
  void end_blocks();
  void end_ratios();

  void close_windows(Timestamp time);
  void cut_windows(Timestamp time);
  /// Now and then, frees the series of those that have long been silent by `now`.
  void release_idle_series(PrintedTime now);

  /// Calls `call` with the accumulator of each aggregation, and then of each ratio.
  template <typename Call>
  void for_each_accumulator(Call call) {
    for (Aggregation& aggregation : aggregations_) call(aggregation.sums());
    for (Ratio& ratio : ratios_) call(ratio.sums());
  }

  [[nodiscard]] bool has_open_window() const;
  void persist(Archive& archive);

 private:
  friend Release2;

  Aggregation& make_as(Description description);
  void remove(const Aggregation& aggregation);
  void make_room_for(Aggregation& aggregation);

  AggregateContext& context_;
  std::list<Ratio> ratios_;
  std::list<Aggregation> aggregations_;
  std::multimap<std::string, Aggregation*, std::less<>> by_name_;  // tables can share a name
  boost::container::small_vector<Aggregation*, 1> in_block_;
  PrintedTime next_idle_check_;
  std::optional<PrintedTime> none_idle_at_;  // when find_idle() last found none
};

}  // namespace fifomux
