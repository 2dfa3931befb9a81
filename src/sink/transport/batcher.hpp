#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "sink/queue/queue.hpp"

namespace fifomux {

/// The records that a transport has been offered. They can be posted out of order, in lanes, and
/// are settled in order.
class Batcher {
 public:
  /// In the order in which they are posted.
  enum class Lane : std::uint8_t { kMain, kSuspect, kUnrepeatable };
  struct Limits {
    Bytes size;
    std::size_t records;
    RecordNumber boundary;  // no batch has records from both sides of this
  };
  struct Batch {
    Lane lane = Lane::kMain;
    std::size_t records = 0;
    Bytes size = 0;
    RecordNumber first = 0;
    RecordNumber end = 0;
  };

  explicit Batcher(Queue& queue) : queue_(queue) {}

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  void take_offer(Bytes enough);
  /// Moves those of the main lane that are waiting, and fit, to the suspect one.
  void set_apart(const std::function<bool(std::string_view record)>& is_suspect);

  /// The first in which any record waits.
  [[nodiscard]] Lane next_lane() const;
  /// Appends at least one record of that lane to `body`. They then count as posted.
  Batch post(Limits limits, std::string& body);
  void for_each_posted(const std::function<void(std::string_view record)>& visit) const;
  /// The receiver has the records that were posted, or they are `lost`. Returns their points.
  std::uint64_t finish_posted(std::optional<Drop> lost, Instant now);
  /// Any that are still posted wait again. Unless that would undo some, all go back to the queue.
  void end_request();
  /// All go back to the queue. `lost` says what becomes of those that it cannot save.
  void give_back(std::optional<Drop> lost, Instant now);

 private:
  enum class State : std::uint8_t { kWaiting, kPosted, kDone };
  struct Part {
    Slice slice;
    Lane lane;
    State state = State::kWaiting;
    std::optional<Drop> lost;
  };

  [[nodiscard]] bool has_done_parts() const;
  void settle_front(Instant now);

  Queue& queue_;
  std::list<Part> parts_;
};

}  // namespace fifomux
