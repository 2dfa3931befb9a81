#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>

#include "sink/records.hpp"

namespace fifomux {

/// A record's place in the order of its queue. There are gaps where records were dropped.
using RecordNumber = std::uint64_t;

/// Consecutive records, all or none of which may be repeated. They never change, so another thread
/// may read them.
struct Slice {
  [[nodiscard]] std::string_view bytes() const { return records->bytes(first, end); }
  [[nodiscard]] Records::Index count() const { return end - first; }
  [[nodiscard]] Repeat repeat() const { return records->run_of(first).kind.repeat; }
  [[nodiscard]] std::uint64_t points() const { return records->points_in(first, end); }
  [[nodiscard]] RecordNumber first_number() const { return base + first; }
  [[nodiscard]] RecordNumber end_number() const { return base + end; }

  /// How many of its records lie wholly in its first `size` bytes.
  [[nodiscard]] Records::Index count_within(Bytes size) const {
    return std::min(records->count_before(records->start_of(first) + size), end) - first;
  }
  /// Removes and returns its first records.
  Slice take(Records::Index how_many) {
    first += how_many;
    return {records, base, first - how_many, first};
  }

  std::shared_ptr<const Records> records;
  RecordNumber base = 0;  // the number of the first record in `records`
  Records::Index first = 0;
  Records::Index end = 0;
};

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

}  // namespace fifomux
