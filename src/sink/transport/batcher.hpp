#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "sink/queue/queue.hpp"

namespace fifomux {

/// Cuts the records that the queue has offered into batches, one for each request. Records that may
/// not share a request are in different lanes. So they can be posted out of order, but they are
/// always settled in order.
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
  /// Moves the suspects that wait in the main lane to the suspect lane.
  void set_apart(const std::function<bool(std::string_view record)>& is_suspect);

  /// The first lane in which any record waits.
  [[nodiscard]] Lane next_lane() const;
  /// Appends at least one record of that lane to `body`. They then count as posted.
  Batch post(Limits limits, std::string& body);
  void for_each_posted(const std::function<void(std::string_view record)>& visit) const;
  /// The receiver has the records that were posted, or they are `lost`. Returns their points.
  std::uint64_t finish_posted(std::optional<Drop> lost, Instant now);
  /// Records that are still posted wait again. All go back to the queue, unless some are done but
  /// not yet settled, since the queue would offer those again.
  void end_request();
  /// Gives the records back to the queue. `lost` is set if there is no spool to save them.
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
