#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <span>

#include "metric/blocks.hpp"

namespace fifomux {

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
