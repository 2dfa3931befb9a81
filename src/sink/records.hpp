#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/memory.hpp"
#include "base/units.hpp"
#include "metric/quota.hpp"

namespace fifomux {

/// Bytes that are written in place. Unlike a string, it makes room without clearing it.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  /// Returns the end, with room for `size` more bytes after it.
  char* room(std::size_t size) {
    if (size > capacity_ - size_) {
      [[unlikely]] grow(size_ + size);
    }
    return data_.get() + size_;
  }
  /// Makes what was written at room(), up to `end`, part of the buffer.
  void extend_to(const char* end) { size_ = static_cast<std::size_t>(end - data_.get()); }

  void append(std::string_view text) {
    extend_to(std::copy(text.begin(), text.end(), room(text.size())));
  }
  void clear() { size_ = 0; }

  [[nodiscard]] char* data() { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }

 private:
  struct Free {
    void operator()(char* bytes) const { ::operator delete(bytes); }
  };
  using Storage = std::unique_ptr<char, Free>;

  /// reallocate() can grow a large buffer without holding two copies of it.
  [[gnu::noinline]] void grow(std::size_t needed) {
    const std::size_t capacity = std::max(needed, capacity_ * 2);
    void* larger = reallocate(data_.get(), capacity);
    std::ignore = data_.release();
    data_.reset(static_cast<char*>(larger));
    capacity_ = capacity;
  }

  Storage data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Whether a record may reach its receiver twice. One that the receiver would add up may not.
enum class Repeat : bool { kNever, kHarmless };

/// What one owner has among some records.
struct Share {
  Owner owner = Owner::kHost;
  std::uint32_t records = 0;
  std::uint32_t points = 0;
  std::uint32_t size = 0;
};
/// In the order of their owners.
using Shares = std::vector<Share>;

void add_share(Shares& shares, Share more);
Share total_of(const Shares& shares);

/// Records, end to end. A record is the least that can be sent, dropped or repeated: one line of a
/// text format, or one message of a binary one. Only its encoder knows what the bytes mean.
class Records {
 public:
  using Index = std::uint32_t;

  struct Kind {
    std::uint32_t points = 1;  // in each record
    Repeat repeat = Repeat::kHarmless;

    bool operator==(const Kind&) const = default;
  };
  /// Consecutive records of one kind and one owner.
  struct Run {
    Index end;
    Kind kind;
    Owner owner;
  };

  /// Reserves `room` bytes.
  explicit Records(Bytes room = 0);

  /// Of the records that are added from now on.
  void set_owner(Owner owner) { owner_ = owner; }
  void add(std::string_view bytes, Kind kind);
  /// For writing in place. What is appended belongs to no record until end_record() or
  /// add_written().
  Buffer& buffer() { return bytes_; }
  void end_record(Kind kind);
  /// `ends` has the offset in buffer() at which each record ends.
  void add_written(std::span<const std::uint32_t> ends, Kind kind);
  void clear();

  [[nodiscard]] Index count() const { return static_cast<Index>(ends_.size()); }
  [[nodiscard]] std::uint32_t points() const { return points_; }
  /// With `repeat`, only of such records.
  [[nodiscard]] std::uint64_t points_in(Index first, Index end,
                                        std::optional<Repeat> repeat = {}) const;
  [[nodiscard]] bool has_unrepeatable() const { return has_unrepeatable_; }
  [[nodiscard]] Bytes size() const { return start_of(count()); }
  [[nodiscard]] Bytes memory() const;
  [[nodiscard]] Shares shares() const;
  /// A copy that has only the records of these owners.
  [[nodiscard]] Records only(const Shares& kept) const;

  [[nodiscard]] Bytes start_of(Index record) const { return record == 0 ? 0 : ends_[record - 1]; }
  [[nodiscard]] std::string_view bytes(Index first, Index end) const {
    return bytes_.view().substr(start_of(first), start_of(end) - start_of(first));
  }
  /// How many records lie wholly before this offset.
  [[nodiscard]] Index count_before(Bytes offset) const {
    return static_cast<Index>(std::ranges::upper_bound(ends_, offset) - ends_.begin());
  }
  [[nodiscard]] const Run& run_of(Index record) const {
    return *std::ranges::upper_bound(runs_, record, {}, &Run::end);
  }

 private:
  Buffer bytes_;
  std::vector<std::uint32_t> ends_;
  std::vector<Run> runs_;
  std::uint32_t points_ = 0;
  Owner owner_ = Owner::kHost;
  bool has_unrepeatable_ = false;
};

/// Takes what an encoder makes.
class RecordReceiver {
 public:
  virtual ~RecordReceiver() = default;

  /// Has `write` add a few records. Those that it has added count, even if it then throws.
  template <typename Write>
  void add(Owner owner, Write write) {
    Records& records = tail();
    records.set_owner(owner);
    try {
      write(records);
    } catch (...) {
      commit();
      throw;
    }
    commit();
  }

 private:
  virtual Records& tail() = 0;
  virtual void commit() = 0;
};

}  // namespace fifomux
