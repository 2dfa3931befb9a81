#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace fifomux {

/// The hashes of the keys in one block, to see when one repeats.
class KeySet {
 public:
  /// Returns false if the hash is there already.
  bool insert(std::uint64_t hash) {
    hash |= 1;  // zero marks a free slot
    if (size_ * 4 >= slots_.size()) grow();
    std::uint64_t& slot = find(hash);
    if (slot == hash) return false;
    // A block this large repeats one of its first keys as surely as any other.
    if (size_ < kMostKeys) {
      slot = hash;
      ++size_;
    }
    return true;
  }

  void clear() {
    if (size_ == 0) return;
    // After one huge block, small ones must not pay for wiping its table.
    if (slots_.size() > kFewestSlots && slots_.size() > size_ * 64) slots_ = {};
    std::fill(slots_.begin(), slots_.end(), 0);
    size_ = 0;
  }

 private:
  static constexpr std::size_t kFewestSlots = 32;
  static constexpr std::size_t kMostKeys = (std::size_t{1} << 16) - 1;

  std::uint64_t& find(std::uint64_t hash) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = (hash >> 1) & mask;
    while (slots_[at] != 0 && slots_[at] != hash) at = (at + 1) & mask;
    return slots_[at];
  }

  void grow() {
    std::vector<std::uint64_t> old(std::max(slots_.size() * 2, kFewestSlots));
    slots_.swap(old);
    for (const std::uint64_t hash : old) {
      if (hash != 0) find(hash) = hash;
    }
  }

  std::vector<std::uint64_t> slots_;
  std::size_t size_ = 0;
};

}  // namespace fifomux
