#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "metric/blocks.hpp"

namespace fifomux {

/// The hashes of the keys in one block, to see when one repeats. A `salt` keeps the keys of
/// different aggregations apart.
class KeySet {
 public:
  /// Adds keys up to the first that is there already, and returns how many.
  std::size_t add_until_repeat(std::span<const HashedKey> keys, std::uint64_t salt);
  /// Cheaper, where a repeat does not matter yet.
  void add(std::span<const HashedKey> keys, std::uint64_t salt);
  void clear();
  void persist(Archive& archive);

 private:
  /// The keys of this block from before a restart. That process hashed them with other seeds.
  struct Earlier {
    void persist(auto& archive) { archive(seeds, hashes); }

    HashSeeds seeds;
    std::vector<std::uint64_t> hashes;  // sorted
  };

  [[nodiscard]] bool was_seen_earlier(const HashedKey& key, std::uint64_t salt) const;
  void make_room(std::size_t more);
  void place_waiting();

  std::vector<std::uint64_t> slots_;  // 0 if free
  std::size_t size_ = 0;
  std::vector<std::uint64_t> waiting_;  // from add(), and placed only when a repeat matters
  std::vector<Earlier> earlier_;
};

}  // namespace fifomux
