#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "aggregate/context.hpp"
#include "aggregate/growth_watch.hpp"
#include "aggregate/measure.hpp"
#include "aggregate/series_set.hpp"
#include "aggregate/window.hpp"

namespace fifomux {

/// One aggregation of one input: counts its blocks, takes their differences, and closes windows.
class Aggregation {
 public:
  /// The two measures of an aggregation made for a ratio.
  static constexpr MeasureId kDividend = 1;
  static constexpr MeasureId kDivisor = 2;

  Aggregation(AggregateContext& context, std::string name);
  /// One that is fed by two others, and sends only their quotient.
  Aggregation(AggregateContext& context, const RatioRule& ratio);

  /// Passes every amount that its unnamed value adds, after differences, to `ratio` as well.
  void feed(Aggregation& ratio, MeasureId as);

  /// Opens a block, unless one is open or paused. Returns whether it did.
  bool open_block();
  void add(std::span<const Row> rows);
  void add(std::string_view key, ValueName name, const Number& value);
  void add(std::string_view key, ValueName name, const Histogram& histogram);
  void pause_block();
  void end_block();

  /// Closes the window, if a block has come since the last.
  void close(Timestamp time);
  /// Lets go of the series, unless they hold something that is still needed.
  void forget();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool has_open_window() const { return window_open_; }
  [[nodiscard]] std::chrono::steady_clock::time_point last_block() const { return block_arrived_; }

 private:
  enum class State : std::uint8_t { kClosed, kOpen, kPaused };

  struct Feed {
    Aggregation* ratio;
    MeasureId as;
  };

  std::optional<MeasureId> measure_of(ValueName name, bool of_histograms);
  void find_quotients();
  void add_value(std::string_view key, MeasureId id, const Number& value);
  void count(SeriesSet::Place place, const Number& value);
  void count(SeriesSet::Place place, const Histogram& histogram);
  void count_stack(SeriesSet::Place place, const Number& value);
  Amount* running_total(SeriesSet::Place place);
  void take_differences();
  void take_difference(SeriesId key, bool new_keys_count);
  void send_window(Timestamp time);

  AggregateContext& context_;
  std::string name_;
  std::size_t top_;
  std::vector<Measure> measures_;  // the first is the unnamed value
  SeriesSet series_;
  Window window_;
  GrowthWatch growth_;
  std::vector<Feed> feeds_;

  State state_ = State::kClosed;
  std::uint32_t block_ = 0;
  bool block_counted_ = false;
  std::uint32_t blocks_in_window_ = 0;
  std::uint32_t window_number_ = 1;
  bool window_open_ = false;
  Timestamp last_time_;
  std::chrono::steady_clock::time_point block_arrived_;
  std::optional<std::chrono::steady_clock::time_point> last_window_arrived_;
  std::optional<double> seconds_;

  std::vector<SeriesId> totals_;  // the keys whose running totals await their differences
  std::size_t keys_in_last_block_ = 0;
  std::size_t keys_in_block_ = 0;
  std::size_t keys_carried_over_ = 0;
};

}  // namespace fifomux
