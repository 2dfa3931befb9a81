#pragma once

#include <optional>

#include "aggregate/absences.hpp"
#include "aggregate/aggregation_set.hpp"
#include "aggregate/context.hpp"
#include "aggregate/intervals.hpp"
#include "aggregate/taken_seconds.hpp"

namespace fifomux {

/// Keeps the time of one input, by our clock or by the tracer's, and ends its windows when that
/// calls for it: at the end of an interval, once a window's second has come, or at a cut. Windows
/// of chunks are closed by their own Accumulator. Aggregator documents the methods that it
/// forwards.
class WindowTimer {
 public:
  WindowTimer(AggregateContext& context, AggregationSet& aggregations)
      : context_(context), aggregations_(aggregations) {}

  /// Call before each batch of entries is added to `aggregation`.
  void open_block(Aggregation& aggregation);
  /// Events come without a break and belong to no tick, so an interval need not wait for their end.
  void note_events() { rows_arriving_ = false; }
  /// Call after the open blocks have been paused.
  void blocks_paused();
  void fall_silent(bool was_tracing, Instant last_bytes);
  /// The last tick is over, so the aggregations that it left out get their empty blocks.
  void end_last_tick() { absences_.end_tick(); }

  void advance(Moment now, Duration uncertainty);
  /// Whether set_printed_time() would change the clock.
  [[nodiscard]] bool is_new_printed_time(Timestamp time) const {
    return context_.settings.clock == Clock::kInput && input_time_ != time;
  }
  /// The open blocks must have been ended.
  void set_printed_time(Timestamp time);
  [[nodiscard]] WallTime earliest_time() const;
  [[nodiscard]] std::optional<WallTime> deadline() const;

  void cut_windows();
  /// Begins an interval under new settings, if there is an open window to end with it.
  void restart_interval(bool has_open_window);
  void keep_clear_of(const TakenSeconds& taken);
  /// Whether the time is still that of a window that was cut short, or of the one after it.
  [[nodiscard]] bool is_just_after_cut() const;

  void persist(auto& archive) {
    archive(rows_arriving_, intervals_, absences_, input_time_, input_time_ends_);
  }

 private:
  void end_printing(bool was_tracing, Instant last_printed);
  void close_interval_if_due();
  void send_due_windows(Timestamp now);
  [[nodiscard]] bool follows_input() const { return input_time_.has_value(); }
  [[nodiscard]] Intervals::Time kind_of_time() const {
    return follows_input() ? Intervals::Time::kPrinted : Intervals::Time::kOwn;
  }

  AggregateContext& context_;
  AggregationSet& aggregations_;
  bool rows_arriving_ = false;  // some block is neither ended nor paused
  Absences absences_{context_, aggregations_};
  Intervals intervals_{context_};
  std::optional<Timestamp> input_time_;  // the last that was printed, under `--clock input`
  /// By our own clock: when to stop waiting for the tracer's next time, and send what waits for it.
  std::optional<WallTime> input_time_ends_;
};

}  // namespace fifomux
