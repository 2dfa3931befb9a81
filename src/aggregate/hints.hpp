#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "metric/blocks.hpp"

namespace fifomux {

/// Watches a summed aggregation for signs of running totals: they rise often, and never fall.
/// One fall settles the matter, and after that it costs nothing.
///
/// It follows the keys with the least hashes. That choice has nothing to do with their values,
/// whereas the first rows of a sorted block are the smallest, and can only seem to rise.
class GrowthHint {
 public:
  [[nodiscard]] bool is_watching() const { return watching_; }

  void see(std::uint64_t key_hash, const Number& value) {
    if (keys_.size() < kKeysWatched || key_hash <= keys_.back().hash) follow(key_hash, value);
  }
  void see(std::span<const HashedKey> keys, const Values& values) {
    for (std::size_t row = 0; row < keys.size() && watching_; ++row) {
      see(keys[row].hash, values[row]);
    }
  }
  /// Returns true, once, if the values look like running totals.
  bool end_block();
  void stop();

 private:
  static constexpr std::size_t kKeysWatched = 256;

  struct Watched {
    std::uint64_t hash;
    double value;
    unsigned rises = 0;
  };

  void follow(std::uint64_t key_hash, const Number& value);

  std::vector<Watched> keys_;  // by hash
  unsigned blocks_ = 0;
  unsigned rises_ = 0;
  unsigned most_rises_of_one_key_ = 0;
  bool watching_ = true;
};

/// Watches the first rows of an aggregation for a sign that they are single events, though read as
/// values to be summed: two rows of one block that differ only in a column that was passed over.
class EventsHint {
 public:
  [[nodiscard]] bool is_watching() const { return rows_left_ > 0; }

  /// Returns true, once, if they look like events.
  bool see(std::span<const HashedKey> keys) {
    for (const HashedKey& each : keys.first(std::min(keys.size(), rows_left_))) {
      --rows_left_;
      const Key key = each.key;
      if (!key.has_detail() || !key.folded_stack().empty()) continue;
      if (names_.insert(key.without_detail().hash()).second) continue;
      rows_left_ = 0;
      return true;
    }
    return false;
  }
  void end_block() { names_.clear(); }

 private:
  std::size_t rows_left_ = 4096;
  std::set<std::uint64_t> names_;  // in this block
};

}  // namespace fifomux
