#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "metric/hash.hpp"

namespace fifomux {

/// Watches the first few keys of a summed aggregation for the mark of running totals: they rise
/// often, and never fall. One fall settles the matter, and after that it costs nothing.
class GrowthWatch {
 public:
  [[nodiscard]] bool active() const { return active_; }

  void see(std::string_view key, double value) {
    if (++rows_in_block_ > kRowsLookedAt) return;
    const std::uint64_t code = hash(key, process_seed());
    const auto known = std::ranges::find(keys_, code, &Key::code);
    if (known == keys_.end()) {
      if (keys_.size() < kKeysWatched) keys_.push_back({code, value});
      return;
    }
    if (value < known->value) return stop();
    if (value > known->value) ++rises_;
    known->value = value;
  }

  /// Returns true, once, if the values look like running totals.
  bool end_block() {
    rows_in_block_ = 0;
    const bool convinced = ++blocks_ >= kFewestBlocks && rises_ >= kFewestRises;
    if (convinced || blocks_ >= kMostBlocks) stop();
    return convinced;
  }

 private:
  static constexpr std::size_t kKeysWatched = 16;
  static constexpr std::size_t kRowsLookedAt = 256;
  static constexpr unsigned kFewestBlocks = 5;
  static constexpr unsigned kFewestRises = 6;
  static constexpr unsigned kMostBlocks = 60;

  struct Key {
    std::uint64_t code;
    double value;
  };

  void stop() {
    active_ = false;
    keys_ = {};
  }

  std::vector<Key> keys_;
  std::size_t rows_in_block_ = 0;
  unsigned blocks_ = 0;
  unsigned rises_ = 0;
  bool active_ = true;
};

}  // namespace fifomux
