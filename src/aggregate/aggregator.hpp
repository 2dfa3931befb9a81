#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "aggregate/aggregation_set.hpp"
#include "aggregate/block_router.hpp"
#include "aggregate/context.hpp"
#include "aggregate/window_timer.hpp"
#include "base/archive.hpp"
#include "metric/blocks.hpp"

namespace fifomux {

/// Turns one input's blocks into closed windows. It has no clock: it is told the time.
///
/// It only joins three parts. BlockRouter gives each entry to its aggregation, AggregationSet owns
/// those, and WindowTimer ends their windows on time.
class Aggregator final : public BlockReceiver {
 public:
  /// `settings` must outlive it.
  Aggregator(const WindowSettings& settings, Origin origin, WindowReceiver& receiver, Quota quota);

  /// Sets the time at which the next rows arrive, and sends the windows that are due. See Arrivals
  /// for `uncertainty`.
  void advance(Moment now, Duration uncertainty = {}) { timer_.advance(now, uncertainty); }
  [[nodiscard]] Moment time() const { return context_.now; }
  /// How far that time is behind the daemon's own clock, by which the sinks expire gauges.
  void set_lag(Duration lag) { context_.lag = lag; }
  /// Rows with an earlier time would belong to a window that has already been sent.
  [[nodiscard]] WallTime earliest_time() const { return timer_.earliest_time(); }
  /// The tracer has printed a time. Under `--clock input` that replaces the time of advance().
  void time_printed(Timestamp time);
  /// The tracer has stopped printing for now. See Absences::end_printing().
  void fall_silent(bool was_tracing, Instant last_bytes) {
    timer_.fall_silent(was_tracing, last_bytes);
  }
  /// When advance() next has a window to send. Call that now and then in any case, so that an input
  /// that has fallen silent lets go of its series.
  [[nodiscard]] std::optional<WallTime> deadline() const { return timer_.deadline(); }
  /// Sends the open windows, cut short. The blocks that are open can go on.
  void cut_windows();
  /// Ends the open blocks, and then cuts the windows.
  void flush();
  [[nodiscard]] bool has_open_window() const {
    return router_.is_holding() || aggregations_.has_open_window();
  }
  /// Whether the open windows are the first after a cut, and so end later than they would have.
  [[nodiscard]] bool is_put_off() const { return timer_.is_just_after_cut() && has_open_window(); }
  /// Only a new aggregator can load. Its settings may differ from those of the one that saved,
  /// provided that has_same_series_as() holds between them and no window was open.
  void persist(Archive& archive) { archive(context_, router_, timer_, aggregations_); }
  /// Lets go of every series, and tells the sinks so.
  void release_series();

  /// Takes over from one whose windows were cut. An aggregation whose columns have changed starts
  /// afresh.
  void follow(const Aggregator& earlier);
  /// From now on, sends nothing with a time that a predecessor's windows may have had.
  void keep_clear_of(const TakenSeconds& taken) { timer_.keep_clear_of(taken); }
  [[nodiscard]] const TakenSeconds& taken() const { return context_.taken; }
  /// The first block may have begun before we were listening.
  void joined_midway() { context_.first_block_whole = false; }
  /// Whole ticks have been lost, and no rate may be measured across the gap.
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

  void add(const AggregationName& aggregation, const RowBatch& rows) override {
    router_.add(aggregation, rows);
  }
  void add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
           const Histogram& histogram) override {
    router_.add(aggregation, key, name, histogram);
  }
  void pause_blocks() override;
  void end_blocks() override;
  void end_tick() override { aggregations_.end_tick(); }
  void miss_rows() override { context_.keys_lost = true; }

 private:
  AggregateContext context_;
  AggregationSet aggregations_{context_};
  WindowTimer timer_{context_, aggregations_};
  BlockRouter router_{context_, aggregations_, timer_};
};

}  // namespace fifomux
