#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>

#include "metric/tick.hpp"
#include "timing/settings.hpp"

namespace fifomux {

/// The timestamps that an input's windows may have had, and that another would overwrite.
struct TakenSeconds {
  [[nodiscard]] bool has(Timestamp time) const { return time <= through || ahead.contains(time); }
  [[nodiscard]] Timestamp first_free(Timestamp time) const;
  [[nodiscard]] Timestamp latest() const {
    return ahead.empty() ? through : std::max(through, *ahead.rbegin());
  }
  void take(Timestamp time, Timestamp now);
  void add(const TakenSeconds& other);

  void persist(Archive& archive);

  Timestamp last_block{std::chrono::seconds(-1)};  // by the clock that they are of
  Timestamp through{std::chrono::seconds(-1)};     // every second up to this
  std::set<Timestamp> ahead;                       // and these, which lay in the future
  /// Of the last window of chunks that was cut short, which has taken all its seconds; or zero.
  std::chrono::seconds window_length{};
};

/// Says when one input's windows end, and alone gives each its second.
///
/// Many receivers keep one point for each series and second, or even for each window length. So no
/// window gets a time that would overwrite a point; it waits, and takes in the blocks that come
/// meanwhile. Only a window that is cut short goes ahead of the clock, and by no more than its
/// length. See SameSecond for the exceptions.
class Stamps {
 public:
  /// What one aggregation has had, and waits for.
  struct Turn {
    void persist(auto& archive) { archive(waits_for, last, latest); }

    std::optional<Timestamp> waits_for;  // the time that its complete window will have
    Timestamp last;
    Timestamp latest;  // which differs from the last only if the tracer's times are out of order
  };

  /// Both must outlive it. `now` is read whenever the time is needed.
  Stamps(const Timing& timing, const Tick& now) : timing_(timing), now_(now) {}

  /// Call it when the time has changed. Returns true if the clock has been set back so far that
  /// every second is free again, and each Turn is to start afresh.
  bool follow_clock();
  /// A block has come. An interval begins with its first, so a silent input has none.
  void note_block();

  /// Ends the open interval if it is due, and returns the time of its windows. A block that
  /// straddles the end is waited for, so that one tick is not split between windows.
  std::optional<Timestamp> end_interval_if_due(bool is_in_block);
  std::optional<Timestamp> end_interval();
  void forget_interval() { interval_end_.reset(); }
  /// The second up to which waiting windows are to be sent, if any is due.
  std::optional<Timestamp> take_due(bool clock_went_back);
  /// When one of those will have something to do, if the time is `now` and runs on.
  [[nodiscard]] Instant deadline(Moment now, bool is_in_block) const;

  // These give a window its timestamp. `can_share` says that none of its series has had a point at
  // or after `time`.
  /// The window is complete at `time`. Nothing if it is to wait, which it would rather not if it
  /// `needs_room`.
  std::optional<Timestamp> of_closed(Turn& turn, Timestamp time, bool can_share, bool needs_room);
  /// It is to wait for the first time from this on that no predecessor had.
  std::nullopt_t wait_for(Turn& turn, Timestamp time);
  std::optional<Timestamp> of_waiting(Turn& turn, Timestamp due_through);
  /// `length` is that of a whole window of chunks, or zero if that is not known.
  Timestamp of_cut(Turn& turn, Timestamp time, bool can_share, PrintedTime::duration length);

  /// Cuts the open interval short, and returns the time for of_cut(). After those, the input is to
  /// keep_clear_of() its own taken().
  Timestamp begin_cut();
  /// An earlier cut has taken the time of the open windows, so that cutting them too would stamp
  /// them more than a window ahead.
  struct PutOff {
    Duration until_cut;  // from then on they can be cut
    Duration until_end;
  };
  [[nodiscard]] std::optional<PutOff> put_off(WallTime daemons_time) const;

  [[nodiscard]] const TakenSeconds& taken() const { return taken_; }
  /// From now on, gives no time that a predecessor's windows have had.
  void keep_clear_of(TakenSeconds taken, bool has_open_window);
  /// What a predecessor may have taken that stopped then, and could not say.
  [[nodiscard]] TakenSeconds taken_if_stopped(WallTime stopped, bool may_have_cut) const;

  void persist(Archive& archive);

 private:
  friend Release2;

  void open_interval();
  [[nodiscard]] WallTime next_interval_end() const;
  [[nodiscard]] WallTime end_of_interval_at(WallTime time) const;
  [[nodiscard]] WallTime interval_deadline(bool is_in_block) const;
  [[nodiscard]] Timestamp free_time(const Turn& turn, Timestamp time, bool can_share) const;
  [[nodiscard]] Timestamp due_time(Timestamp time) const;
  [[nodiscard]] Timestamp deadline_of(Timestamp time) const;
  Timestamp give(Turn& turn, Timestamp time);

  const Timing& timing_;
  const Tick& now_;
  TakenSeconds taken_;      // by any window so far
  TakenSeconds inherited_;  // by a predecessor's windows, or before a cut
  std::optional<WallTime> interval_end_;
  std::optional<WallTime> last_interval_end_;
  std::optional<Timestamp> next_due_;  // of the windows that wait
  /// When to stop waiting for the tracer's next time, which may be long in coming.
  std::optional<Instant> patience_ends_;
  bool is_merging_ = false;  // under SameSecond::kShift, since the pace cannot be kept
};

}  // namespace fifomux
