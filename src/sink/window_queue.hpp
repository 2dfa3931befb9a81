#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "metric/point.hpp"
#include "sink/ledger.hpp"
#include "sink/point_receiver.hpp"

namespace fifomux {

/// The closed windows that one sink has yet to take, oldest first. It hands them over in steps that
/// are each short, however large the window. What the sink keeps of them is charged to their input.
class WindowQueue {
 public:
  enum class Points : bool { kSkip, kSend };

  WindowQueue(PointReceiver& sink, Ledger& ledger) : sink_(sink), ledger_(ledger) {}

  void push(std::shared_ptr<const ClosedWindow> window, Points points);
  /// The queue must not be empty.
  void step();
  /// Hands over the window that was just pushed, if it is alone and so small that no FIFO notices.
  void send_if_small();
  /// If the first window is of a zone with more than this waiting, its points are dropped.
  void drop_if_zone_is_over(Bytes limit);

  [[nodiscard]] bool empty() const { return waiting_.empty(); }
  /// The memory of the windows that wait behind the first.
  [[nodiscard]] Bytes backlog() const { return backlog_; }

 private:
  enum class Stage : std::uint8_t { kIntroduce, kMergeTwins, kSend, kForget };

  struct Waiting {
    std::shared_ptr<const ClosedWindow> window;
    std::shared_ptr<const SeriesCatalog> catalog;
    Bytes memory;  // as counted in backlog_
    Stage stage;
    std::size_t done = 0;  // of the stage's series
    std::optional<Drop> lost;
  };

  std::size_t hand_over(const Waiting& first, std::span<const SeriesId> some);
  void lose_rest(Drop why);
  void end_stage();

  PointReceiver& sink_;
  Ledger& ledger_;
  std::deque<Waiting> waiting_;
  std::vector<Point> points_;  // of a step
  Bytes backlog_ = 0;
  std::map<const Quota*, Bytes> zone_backlogs_;
};

}  // namespace fifomux
