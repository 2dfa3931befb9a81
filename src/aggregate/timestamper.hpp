#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "aggregate/catalog.hpp"
#include "aggregate/context.hpp"
#include "aggregate/taken_seconds.hpp"
#include "aggregate/window.hpp"

namespace fifomux {

/// Chooses the timestamp of each of one Accumulator's windows, and when it is sent. Many receivers
/// keep one point per series and second, so a window must not get a second that would overwrite an
/// earlier point. SameSecond says what happens instead.
class Timestamper {
 public:
  /// How far into the future a window of chunks may be put.
  static constexpr std::chrono::minutes kLongestLead{5};

  /// `window` is the accumulator's open one.
  Timestamper(AggregateContext& context, Catalog& catalog, const Window& window);

  /// Windows may gain series as they close: an `_other` under `--top`, or zeros.
  void expect_late_series() { has_late_series_ = true; }
  /// Whether the window can have a time that others have had, and overwrite none of their points.
  [[nodiscard]] bool can_share(Timestamp time) const;

  // These three return the timestamp to send the window with. With none, it is to wait.

  /// The window is complete at `time`. If it `needs_room`, it would rather go early than grow.
  std::optional<Timestamp> time_of_closed(Timestamp time, bool needs_room);
  std::optional<Timestamp> time_if_due(Timestamp now);
  /// The window is cut short at `time`. `length` is that of a whole one, or zero.
  [[nodiscard]] Timestamp time_of_cut(Timestamp time, std::chrono::seconds length) const;

  [[nodiscard]] bool is_waiting() const { return waits_for_.has_value(); }
  void stop_waiting() { waits_for_.reset(); }

  /// A window goes out with this time, and lists these series as forgotten.
  void note_sent(Timestamp time, std::span<const SeriesId> forgotten);
  void note_all_forgotten() { forgotten_until_ = taken_.last(); }
  /// After a cut window has been sent, keeps successors out of the rest of its `length`.
  void reserve_after_cut(std::chrono::seconds length);
  void keep_clear_of(const TakenSeconds& taken);
  [[nodiscard]] Timestamp last_time() const { return last_time_; }

  void persist(auto& archive) { archive(waits_for_, taken_, forgotten_until_, last_time_); }

 private:
  [[nodiscard]] Timestamp free_time(Timestamp time) const;
  [[nodiscard]] Timestamp due_time(Timestamp time) const;
  [[nodiscard]] Timestamp deadline(Timestamp time) const;
  void wait_for(Timestamp time);

  AggregateContext& context_;
  Catalog& catalog_;
  const Window& window_;
  bool has_late_series_ = false;
  std::optional<Timestamp> waits_for_;  // the time that a complete window will have

  // Of the windows that have been sent.
  TakenSeconds taken_;
  Timestamp forgotten_until_;  // the latest time of any series that has since been forgotten
  Timestamp last_time_;
};

}  // namespace fifomux
