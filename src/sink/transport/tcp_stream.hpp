#pragma once

#include <deque>
#include <string_view>
#include <utility>

#include "sink/plan.hpp"
#include "sink/queue/queue.hpp"

namespace fifomux {

/// Slices in the order of a byte stream.
class SliceList {
 public:
  void push(Slice slice) {
    size_ += slice.bytes().size();
    slices_.push_back(std::move(slice));
  }
  /// Removes the records that lie wholly in the first `size` bytes, and gives them to `use`.
  /// Returns the rest of `size`.
  template <typename Use>
  Bytes take(Bytes size, Use use) {
    while (!empty() && slices_.front().count_within(size) > 0) {
      Slice taken = slices_.front().take(slices_.front().count_within(size));
      if (slices_.front().count() == 0) slices_.pop_front();
      size -= taken.bytes().size();
      size_ -= taken.bytes().size();
      use(std::move(taken));
    }
    return size;
  }

  [[nodiscard]] bool empty() const { return slices_.empty(); }
  [[nodiscard]] Bytes size() const { return size_; }
  [[nodiscard]] const std::deque<Slice>& slices() const { return slices_; }

 private:
  std::deque<Slice> slices_;
  Bytes size_ = 0;
};

/// The records on their way through one connection. It settles them when the peer's kernel has
/// acknowledged them, or where the system does not tell that, when they are written.
class TcpStream {
 public:
  TcpStream(int socket, Queue& queue, TcpSettings::Prefix prefix)
      : socket_(socket), queue_(queue), prefix_(prefix) {}

  /// Takes records from the queue. Returns whether it had any.
  bool take_offer(Bytes enough);
  /// Writes as much as the kernel takes. Returns false, with errno set, if the connection has
  /// broken.
  bool write();
  /// Returns whether the peer has taken anything since the last call.
  bool settle_acknowledged(Instant now);

  /// Writes all of the queue that the kernel can be made to take.
  void fill_kernel();

  // Call one of these two last, before the socket is closed. They return the end of the records
  // that may reach the peer.

  /// Has the kernel discard what it has not yet transmitted.
  RecordNumber abort(Instant now);
  /// Finishes a torn record, since some receivers would store its start as a wrong number.
  RecordNumber leave_to_kernel();

  [[nodiscard]] bool has_unwritten() const { return !unwritten_.empty(); }
  [[nodiscard]] bool has_unrepeatable() const;
  [[nodiscard]] bool is_idle() const { return unwritten_.empty() && unacknowledged_.empty(); }

 private:
  void note_written(Bytes size);
  /// Removes from `unacknowledged_` the records that lie wholly before the last `size` bytes
  /// written.
  /// Returns their end, or 0 if there are none.
  RecordNumber take_all_but_last(Bytes size);

  int socket_;
  Queue& queue_;
  TcpSettings::Prefix prefix_;  // until the first write
  SliceList unacknowledged_;
  SliceList unwritten_;
  Bytes torn_ = 0;  // the part of its first record that has been written
  Bytes written_ = 0;
  Bytes acknowledged_ = 0;
};

}  // namespace fifomux
