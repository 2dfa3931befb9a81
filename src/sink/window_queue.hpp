#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "metric/point.hpp"
#include "sink/point_receiver.hpp"

namespace fifomux {

/// The closed windows that one sink has yet to take, oldest first. It hands them over in steps that
/// are each short, however large the window.
class WindowQueue {
 public:
  enum class Points : bool { kSkip, kSend };

  void push(std::shared_ptr<const ClosedWindow> window, Points points);
  /// The queue must not be empty. `scratch` is space for the points of a step.
  void step(PointReceiver& sink, std::vector<Point>& scratch);
  /// Hands over the window that was just pushed, if it is alone and so small that no FIFO notices.
  void send_if_small(PointReceiver& sink, std::vector<Point>& scratch);

  [[nodiscard]] bool empty() const { return waiting_.empty(); }
  /// The memory of the windows that wait behind the first.
  [[nodiscard]] Bytes backlog() const { return backlog_; }

 private:
  enum class Stage : std::uint8_t { kIntroduce, kMergeTwins, kSend, kForget };

  struct Waiting {
    std::shared_ptr<const ClosedWindow> window;
    Bytes memory;  // as counted in backlog_
    Stage stage;
    std::size_t done = 0;  // of the stage's series
  };

  std::deque<Waiting> waiting_;
  Bytes backlog_ = 0;
};

}  // namespace fifomux
