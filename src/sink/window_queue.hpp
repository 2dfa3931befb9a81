#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "metric/point.hpp"
#include "sink/encoder.hpp"
#include "sink/ledger.hpp"

namespace fifomux {

/// The closed windows that one sink has yet to take: the host's before those of zones, and
/// otherwise oldest first. It hands them over one at a time, in steps that are each short, however
/// large the window. What the sink keeps of them is charged to their input.
class WindowQueue {
 public:
  enum class Points : bool { kSkip, kSend };

  WindowQueue(PointReceiver& sink, Ledger& ledger) : sink_(sink), ledger_(ledger) {}

  void push(std::shared_ptr<const ClosedWindow> window, Points points);
  /// The queue must not be empty.
  void step();
  /// Hands over the window that was just pushed, if it is alone and too small to delay any FIFO.
  void send_if_small();
  /// Drops the points that are left of the current window, if it is a zone's.
  void drop_if_of_zone();

  [[nodiscard]] bool empty() const { return !current_; }
  /// The memory of the windows that wait behind the current one.
  [[nodiscard]] Bytes backlog() const { return backlog_; }
  /// The part of backlog() that belongs to the current window's zone.
  [[nodiscard]] Bytes zone_backlog() const;
  /// Whether the current window is a zone's, and one of the host's waits behind it.
  [[nodiscard]] bool holds_up_host() const;

 private:
  enum class Stage : std::uint8_t { kIntroduce, kSurvey, kSend, kForget };

  struct Waiting {
    [[nodiscard]] const Quota& quota() const { return catalog->input().quota; }
    [[nodiscard]] const Quota* zone() const { return quota().zone().get(); }

    std::shared_ptr<const ClosedWindow> window;
    std::shared_ptr<const SeriesCatalog> catalog;
    Bytes memory;  // as counted in backlog_
    Stage stage;
    std::size_t done = 0;  // of the stage's series
    std::optional<Drop> lost;
  };

  [[nodiscard]] std::span<const SeriesId> series_left() const;
  void hand_over_series();
  void hand_over_points();
  void lose_rest(Drop why);
  void end_stage();
  void take_next();

  PointReceiver& sink_;
  Ledger& ledger_;
  std::optional<Waiting> current_;
  std::deque<Waiting> of_host_;
  std::deque<Waiting> of_zones_;
  std::vector<Point> points_;
  std::span<const Point> points_left_;  // in points_; `done` counts their series already
  Bytes backlog_ = 0;
  std::map<const Quota*, Bytes> zone_backlogs_;
};

}  // namespace fifomux
