#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/memory.hpp"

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

}  // namespace fifomux
