#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/aggregation_set.hpp"

namespace fifomux {

/// Turns one input's blocks into closed windows. It gives each entry to its aggregation, and ends
/// the windows when its Stamps call for that. Windows of chunks are closed by their Accumulator.
///
/// Tables share a name until one has a series that another has had. From then on that one goes by
/// its own name.
class Aggregator final : public TickReceiver {
 public:
  /// `settings`, `now`, `receiver` and `history` must outlive it.
  Aggregator(const WindowSettings& settings, Origin origin, const Tick& now,
             WindowReceiver& receiver, Audience audience, Quota quota, History* history = nullptr);

  void add(const Description& description, const RowBatch& rows) override;
  void add(const Description& description, const HashedKey& key,
           const Histogram& histogram) override;
  void pause_blocks() override;
  void end_blocks() override;
  void part_blocks() override { aggregations_.end_ratios(); }
  void miss_rows() override { context_.keys_lost = true; }
  /// Sends the windows that are due. Call it at deadline(), and now and then in any case, so that
  /// an input that has fallen silent lets go of its series.
  void advance() override;
  void complete_tick() override;
  void miss_ticks() override;

  [[nodiscard]] Instant deadline(Moment now) const {
    return context_.stamps.deadline(now, rows_arriving_);
  }
  [[nodiscard]] const Stamps& stamps() const { return context_.stamps; }

  /// Sends the open windows, cut short. The blocks that are open can go on.
  void cut_windows();
  /// Ends the open blocks, and then cuts the windows.
  void flush();
  [[nodiscard]] bool has_open_window() const {
    return !held_.empty() || aggregations_.has_open_window();
  }

  /// Only a new aggregator can load. Its settings may differ from those of the one that saved,
  /// provided that has_same_series_as() holds between them and no window was open.
  void persist(auto& archive) {
    archive(context_, named_tables_, held_, held_size_, rows_arriving_, last_time_, aggregations_);
  }
  /// Lets go of every series, and tells the sinks so.
  void release_series();
  /// Takes over from one whose windows were cut. An aggregation whose columns have changed starts
  /// afresh.
  void follow(const Aggregator& earlier);
  /// From now on, sends nothing with a time that a predecessor's windows may have had.
  void keep_clear_of(const TakenSeconds& taken);
  /// The first block may have begun before we were listening.
  void joined_midway() { context_.first_block_whole = false; }

  /// For the history: what the blocks that follow are in.
  void set_unit(std::string_view unit) { context_.unit = unit; }
  /// See Accumulator.
  void update_history();

  /// Fetches into the cache what the next block will most likely need.
  void prefetch() const;

  [[nodiscard]] std::size_t series_count() const { return context_.quota().used().series; }
  /// Whether some aggregation, value or ratio has a name that matches.
  [[nodiscard]] bool has_name(const std::string& glob) const;
  /// Whether a window that is being sent follows an earlier one of its aggregation.
  [[nodiscard]] bool is_past_first_window(const ClosedWindow& window) const;
  [[nodiscard]] const std::list<Aggregation>& aggregations() const { return aggregations_.all(); }

 private:
  friend Release2;

  [[nodiscard]] std::string_view name_of(const Description& description) const;
  [[nodiscard]] bool may_collide(const Aggregation& other, const Description& description) const;
  bool must_hold(const Description& description);
  void release_held();
  void add_now(const Description& description, const RowBatch& rows);
  void add_now(const Description& description, const HashedKey& key, const Histogram& histogram);
  Aggregation* open(const Description& description, std::size_t rows);
  Aggregation* find_or_make(const Description& description, std::size_t rows);
  void close_windows(std::optional<Timestamp> end_of_interval);

  AggregateContext context_;
  AggregationSet aggregations_{context_};
  std::set<std::uint64_t> named_tables_;  // the ids of those that go by their own names
  std::vector<StoredEntries> held_;       // of one table, until its name is decided
  std::size_t held_size_ = 0;
  bool rows_arriving_ = false;  // some block is neither ended nor paused
  PrintedTime last_time_;       // at the last advance()
};

}  // namespace fifomux
