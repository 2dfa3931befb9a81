#pragma once

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "timing/flow.hpp"
#include "timing/settings.hpp"

namespace fifomux {

/// Stands behind one input's parser, and alone says where a tick begins and when it was printed.
///
/// A tick begins after a silence, and where an aggregation comes again. Its time is, in order of
/// trust: the one that the tracer printed; that of the last mark; an estimate, if the ticks have
/// waited; or that of its arrival.
class InputClock final : public BlockReceiver {
 public:
  /// `timing` must outlive it. After a silence it catches up with the daemon's clock, until it is
  /// no more than `usual_delay` behind, or as far as the marks always are.
  InputClock(const Timing& timing, Duration usual_delay, Moment now);

  using Receivers = boost::container::static_vector<TickReceiver*, 2>;
  /// Also drops what a read that failed has left held.
  void connect(Receivers receivers);

  /// Takes the daemon's time. The receivers hear of it at the next publish() or begin_text().
  void set_now(Moment now);
  void publish();
  [[nodiscard]] const Tick& tick() const { return tick_; }
  /// The daemon's time, less what the marks say that the bytes have waited.
  [[nodiscard]] WallTime wall(Moment now) const { return now.wall - lag_; }

  /// The bytes that follow were `printed` then, however long they take to arrive.
  void mark(WallTime printed);
  /// The bytes that follow get the time of their arrival, until the next mark.
  void unmark() { is_marked_ = false; }
  /// By how much the marks are late even with no backlog, as those of a slow clock are.
  [[nodiscard]] Duration offset() const { return std::min(waited_, waited_before_); }
  /// The tracer has printed this time, which `is_local` if it named no zone.
  void time_printed(Timestamp time, bool is_local);
  void forget_printed_time();
  [[nodiscard]] std::optional<Timestamp> last_printed() const {
    return tick_.is_tracers_time ? std::optional(tick_.second()) : std::nullopt;
  }
  void miss_ticks() { tell(&TickReceiver::miss_ticks); }

  /// Text has come. Returns whether it follows a silence as long as a tick.
  bool note_text(Bytes size, bool silence_counts);
  /// Call these two around its parsing. If it may have waited, its blocks are held in between, so
  /// that the ticks can be counted before each is given a time.
  void begin_text(bool silence_counts);
  void end_text();
  /// Whether the held text came of a wait, after which the tracer fell silent.
  [[nodiscard]] bool holds_backlog() const;
  /// Returns true about once a second while the bytes never let up.
  bool take_long_burst() { return flow_.take_long_burst(printed_now()); }

  /// Nothing has come since the last bytes, though it could have. Returns whether any backlog is
  /// over.
  bool pass_silence();
  /// Whether the silence has lasted long enough to end the present state of the flow.
  [[nodiscard]] bool has_fallen_silent() const;
  /// The tracer has stopped printing for now. If it `was_tracing` and has printed no block, that
  /// was a tick in which every aggregation was empty.
  void end_burst(bool was_tracing);
  /// When one of those three has something to do.
  [[nodiscard]] Instant deadline(bool silence_counts) const;
  [[nodiscard]] Duration silence(Moment now) const;
  /// When the last bytes came.
  [[nodiscard]] Instant last_bytes() const { return steady_of(last_bytes_); }

  /// We were not reading until now, so that time does not count as silence.
  void ignore_silence();
  /// Nobody has read since `stopped`, and bytes are waiting.
  void expect_backlog(Moment stopped, bool has_state);

  [[nodiscard]] Flow& flow() { return flow_; }
  [[nodiscard]] std::uint64_t blocks() const { return blocks_; }

  void add(const Description& description, const RowBatch& rows) override {
    take(description, rows);
  }
  void add(const Description& description, const HashedKey& key,
           const Histogram& histogram) override {
    take(description, key, histogram);
  }
  void pause_blocks() override { pass_on(&BlockReceiver::pause_blocks); }
  void end_blocks() override;
  void part_blocks() override { pass_on(&BlockReceiver::part_blocks); }
  void miss_rows() override { pass_on(&BlockReceiver::miss_rows); }

  /// Loading goes on from the time that set_now() last gave, which is to be that of the saving.
  void persist(Archive& archive);

 private:
  friend Release2;

  using Call = void (BlockReceiver::*)();
  struct NextTick {};
  struct Backlog {
    std::vector<std::variant<StoredEntries, Call, NextTick>> calls;
    Rhythm::BacklogSize size{};  // from the first tick that begins in it
  };

  /// The daemon's clock, in the input's life.
  [[nodiscard]] PrintedTime own_time(Instant now) const {
    return PrintedTime(now.time_since_epoch() + origin_);
  }
  [[nodiscard]] Instant steady_of(PrintedTime time) const {
    return Instant(time.time_since_epoch() - origin_);
  }
  [[nodiscard]] PrintedTime printed_now() const { return own_time(now_.steady) - lag_; }
  [[nodiscard]] Duration least_lag() const { return std::max(usual_delay_, offset()); }

  static std::uint64_t identity_of(const Description& description);
  template <typename... Entries>
  void take(const Description& description, const Entries&... entries);
  void begin_block(bool is_repeat);
  void begin_tick();
  void end_printing(bool was_tracing, PrintedTime last_printed);
  void pass_on(Call call);
  void note_bytes();
  void publish(PrintedTime time, Duration uncertainty);
  void tell(void (TickReceiver::*call)());

  const Timing* timing_;
  Receivers receivers_;
  Moment now_;
  PrintedTime::duration origin_;
  Tick tick_;
  Flow flow_;
  std::unique_ptr<Backlog> backlog_;

  // Where ticks begin.
  /// For each aggregation of this tick, the value of `block_number_` when it last came.
  boost::container::flat_map<std::uint64_t, std::uint64_t> in_tick_;
  std::uint64_t block_number_ = 0;  // grows whenever the open blocks end
  std::uint64_t blocks_ = 0;        // of all aggregations
  bool tick_is_over_ = true;
  bool has_entries_ = false;  // since the last silence or printed time

  // What the marks say.
  Duration usual_delay_;
  Duration lag_{};
  // How long the latest mark had waited, and how long the one before the last silence had.
  Duration waited_{};
  Duration waited_before_{};
  std::optional<PrintedTime> marked_;
  bool is_marked_ = false;  // the last bytes had their time from a mark
  // When these came, by own_time().
  PrintedTime last_bytes_;
  PrintedTime last_mark_;

  /// How long the tracer's last time came after the one before, if it is local.
  std::optional<Duration> local_step_;
};

}  // namespace fifomux
