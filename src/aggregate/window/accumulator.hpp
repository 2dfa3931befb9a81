#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "aggregate/series/series_set.hpp"
#include "aggregate/window/recorder.hpp"
#include "aggregate/window/window.hpp"
#include "timing/arrivals.hpp"

namespace fifomux {

/// Adds up the amounts that are sent under one name, counts their blocks, and closes their windows.
class Accumulator {
 public:
  enum class Block : std::uint8_t {
    kClosed,
    kOpen,
    kPaused,     // it counts towards the window, but more rows may come
    kContinued,  // more rows have come after a pause
    kMaxValue = kContinued,
  };
  /// Whether a window that closes also forgets the series that have gone stale.
  enum class Sweep : bool { kNo, kYes };

  Accumulator(AggregateContext& context, std::shared_ptr<Catalog> catalog, std::size_t top);

  /// Has it write to the input's history too, if there is one.
  void record_as(const std::string& name);
  MeasureId add_measure(Measure measure);

  /// Opens a block, unless one is open or paused. Returns whether it did.
  bool open_block();
  /// Closes the window if this block fills it.
  void pause_block();
  void end_block();
  /// A tracer does not print an aggregation that is empty. So if the tick has left this one out,
  /// and there are zeros to send, that counts as an empty block.
  void complete_tick();
  void miss_blocks() { arrivals_.miss_blocks(); }

  /// See SeriesSet.
  void place(std::span<const HashedKey> keys, std::span<const std::optional<MeasureId>> measures,
             Place* places) {
    series_.place(keys, measures, window_number_, places);
  }
  Place place(const HashedKey& key, std::optional<MeasureId> measure) {
    Place found = Place::none();
    place({&key, 1}, {&measure, 1}, &found);
    return found;
  }
  [[nodiscard]] bool has_series(Key key, MeasureId measure) const {
    return series_.has(key, measure);
  }
  /// Passes over the places that have no series. `row` has the names of each row's values.
  void add(std::span<const Place> places, const Values& values,
           std::span<const ValueName> row = {});
  void add(Place place, const Histogram& histogram);
  /// Keeps a sum for a whole stack as well. `key` is none if there was no room to remember it.
  void add_to_stack(SeriesId key, MeasureId measure, const Number& value);

  /// Closes the window, if a block has come since the last. It may then wait for its second.
  void close_window(Timestamp time, Sweep sweep = Sweep::kYes);
  /// Sends a window that has waited until `now`, unless a block is being added to it.
  void send_if_due(Timestamp now);
  /// Sends the open window at once, though it is not complete.
  void cut_window(Timestamp time, Sweep sweep = Sweep::kYes);
  /// Lets go of every series, and of a window that has not been sent.
  void release_series();
  /// Its seconds in the future no longer count, or are now among those that the input inherited.
  void forget_times();

  /// Gives the history all its whole blocks, before their second is over.
  void update_history();

  /// Whether some key has found no room since the last call.
  bool take_shortage() { return series_.take_shortage(); }
  /// Whether it has been silent for so long that it should leave its room to `other`.
  [[nodiscard]] bool should_make_room_for(const Accumulator& other, bool has_baselines) const;

  [[nodiscard]] Catalog& catalog() const { return *catalog_; }
  [[nodiscard]] const std::string& name() const { return catalog_->printed_name(); }
  [[nodiscard]] bool is_ranked() const { return top_ > 0; }
  [[nodiscard]] Block block() const { return block_; }
  [[nodiscard]] bool is_reading() const {
    return block_ == Block::kOpen || block_ == Block::kContinued;
  }

  [[nodiscard]] bool has_open_window() const { return window_is_open_; }
  [[nodiscard]] bool has_sent_window() const { return window_number_ > 1; }
  [[nodiscard]] PrintedTime last_block() const { return arrivals_.last_block(); }
  /// All but the measures, which the owner makes again.
  void persist(Archive& archive);

 private:
  friend Release2;

  enum class Zeros : bool { kNo, kYes };

  void send_rest();
  void finish_window(Timestamp time, Sweep sweep);
  template <typename Value>
  void add_samples(std::span<const Place> places, std::span<const Value> values,
                   std::span<const ValueName> row);
  [[nodiscard]] bool can_share(Timestamp time) const;
  void note_block(PrintedTime time);
  void stamp_series(Timestamp time);
  void add_zeros(Timestamp time);
  void warn_of_negative_counts() const;
  [[nodiscard]] Duration lifetime() const;
  void send_window(Timestamp time, Sweep sweep, Zeros zeros = Zeros::kNo);

  AggregateContext& context_;
  std::shared_ptr<Catalog> catalog_;
  SeriesSet series_;
  std::size_t top_;
  Window window_;
  std::unique_ptr<Window> stacks_;  // few inputs have any
  std::unique_ptr<Recorder> recorder_;
  bool needs_samples_ = false;
  bool sends_zeros_ = false;

  Block block_ = Block::kClosed;
  std::uint32_t block_number_ = 0;
  Arrivals arrivals_;
  std::uint64_t last_tick_ = 0;  // in which it had a block
  Instant arrived_;              // see Tick
  // The input's count of blocks at this one's last block, and at the one before.
  std::uint64_t last_seen_at_ = 0;
  std::uint64_t seen_before_at_ = 0;

  bool window_is_open_ = false;
  std::uint32_t window_number_ = 1;
  std::uint32_t blocks_in_window_ = 0;
  Stamps::Turn turn_;
  Timestamp forgotten_until_;  // the latest time of any series that has since been forgotten
  std::optional<PrintedTime::duration> last_span_;  // over which the last window's rates were taken
  std::uint32_t blocks_in_span_ = 0;
};

}  // namespace fifomux
