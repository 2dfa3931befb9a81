#pragma once

#include <boost/container/small_vector.hpp>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "aggregate/absences.hpp"
#include "aggregate/aggregation.hpp"
#include "aggregate/context.hpp"
#include "aggregate/held_block.hpp"
#include "aggregate/intervals.hpp"
#include "aggregate/ratio.hpp"
#include "metric/blocks.hpp"

namespace fifomux {

/// Turns one input's blocks into closed windows. It has no clock: it is told the time.
class Aggregator final : public BlockReceiver {
 public:
  /// `settings` must outlive it.
  Aggregator(const WindowSettings& settings, Origin origin, WindowReceiver& receiver,
             Quota quota = Quota());

  /// Sets the time at which the next rows arrive, and sends the windows that are due. See Arrivals
  /// for `doubt`.
  void advance(Moment now, Duration doubt = {});
  [[nodiscard]] Moment time() const { return context_.now; }
  /// That time is this far behind the one by which the sinks let gauges go.
  void set_lag(Duration lag) { context_.lag = lag; }
  /// Rows with an earlier time would belong to a window that has gone.
  [[nodiscard]] WallTime earliest_time() const;
  /// The time that the tracer printed. Under `--clock input` it replaces the other.
  void time_printed(Timestamp time);
  /// The tracer has stopped printing for now. See Absences.
  void fall_silent(bool was_at_work, Instant last_bytes);
  /// When advance() has a window to send. It should also be called now and then without, so
  /// that an input that has fallen silent lets go of its series.
  [[nodiscard]] std::optional<WallTime> deadline() const;
  /// Sends the open windows, cut short. The blocks that are open can go on.
  void cut_windows();
  /// The same, after ending those.
  void flush();
  [[nodiscard]] bool has_open_window() const;
  /// Whether the open windows are the first after a cut, and so end later than they would have.
  [[nodiscard]] bool is_put_off() const;
  /// It loads only when new. The settings may differ from those that saved it if they
  /// has_same_series_as() those, and no window was open.
  void persist(Archive& archive);
  /// Lets go of every series, and tells the sinks so.
  void release_series();

  /// Takes over from one whose windows were cut. An aggregation whose columns have changed starts
  /// afresh.
  void follow(const Aggregator& earlier);
  /// Sends nothing with a time that a predecessor's windows may have had.
  void keep_clear_of(const TakenSeconds& taken);
  [[nodiscard]] const TakenSeconds& taken() const { return context_.taken; }
  /// The first block may have begun before we were listening.
  void joined_midway() { context_.first_block_whole = false; }
  /// Whole ticks have been lost, over which no rate may be measured.
  void miss_ticks();
  /// Fetches into the cache what the next block will most likely need.
  void prefetch() const;
  [[nodiscard]] std::size_t series_count() const { return context_.quota().used().series; }
  [[nodiscard]] std::uint64_t block_count() const { return context_.blocks; }

  /// Whether some aggregation, value or ratio has a name that matches.
  [[nodiscard]] bool has_name(const std::string& glob) const;
  /// Whether a window that is being sent follows an earlier one of its aggregation.
  [[nodiscard]] bool is_past_first_window(const ClosedWindow& window) const;
  /// A warning for each setting that suits none of the aggregations so far.
  [[nodiscard]] std::vector<std::string> unsuited_settings() const;
  /// Whether its block is open, or paused.
  [[nodiscard]] bool is_in_block(const AggregationName& aggregation) const;
  /// Whether others have had a block since then, and it has not.
  [[nodiscard]] bool is_missing_since(const AggregationName& aggregation, Instant time) const;

  void add(const AggregationName& aggregation, const RowBatch& rows) override;
  void add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
           const Histogram& histogram) override;
  void pause_blocks() override;
  void end_blocks() override;
  void end_tick() override;
  void miss_rows() override { context_.keys_lost = true; }

 private:
  void add_now(const AggregationName& aggregation, const RowBatch& rows);
  void add_now(const AggregationName& aggregation, const HashedKey& key, ValueName name,
               const Histogram& histogram);
  Aggregation* open(const AggregationName& aggregation, std::size_t rows);
  [[nodiscard]] std::string_view name_of(const AggregationName& aggregation) const;
  [[nodiscard]] Aggregation* find(const AggregationName& aggregation) const;
  Aggregation& make(const std::string& name, const Table* table);
  Aggregation* find_or_make(const AggregationName& aggregation, std::size_t rows);
  [[nodiscard]] bool is_rival(const Aggregation& other, const AggregationName& aggregation) const;
  HeldBlock* hold(const AggregationName& aggregation);
  void release_held();
  std::list<Aggregation>::iterator remove(std::list<Aggregation>::iterator aggregation);
  bool remove_idle_aggregation();
  void make_room_for(Aggregation& aggregation);
  void release_idle_series();

  void end_printing(bool was_at_work, Instant last_printed);
  void close_interval_if_due();
  void send_due_windows(Timestamp now);
  template <typename Call>
  void each_accumulator(Call call);
  [[nodiscard]] bool follows_input() const { return input_time_.has_value(); }
  [[nodiscard]] Intervals::Time kind_of_time() const {
    return follows_input() ? Intervals::Time::kPrinted : Intervals::Time::kOwn;
  }

  AggregateContext context_;
  std::list<Ratio> ratios_;
  std::list<Aggregation> aggregations_;                            // in the order they came
  std::multimap<std::string, Aggregation*, std::less<>> by_name_;  // tables can share one
  std::set<std::uint64_t> named_tables_;  // that have given up the bare name
  std::unique_ptr<HeldBlock> held_;
  boost::container::small_vector<Aggregation*, 1> in_block_;
  bool rows_arriving_ = false;  // some block is neither ended nor paused

  Absences absences_{context_, aggregations_};
  Intervals intervals_{context_};
  std::optional<Timestamp> input_time_;
  std::optional<WallTime> input_time_ends_;  // by our own clock, if it does not move on before
  Instant next_idle_check_;
  std::optional<Instant> none_idle_at_;
};

}  // namespace fifomux
