#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "metric/blocks.hpp"

namespace fifomux {

/// What one declared aggregation grew by from printing to printing.
///
/// Differences does this for --cumulative, but has to guess, and so follows other rules. Here the
/// marks say when the tracer started and where each printing ends. So the first printing counts, a
/// sum may fall, and a key that was absent keeps its baseline.
class RunningTotals {
 public:
  /// Of one key: its values, or else its histogram.
  struct Amount {
    void persist(auto& archive) { archive(numbers, histogram); }

    std::vector<Number> numbers;
    Histogram histogram;
  };

  RunningTotals() = default;
  explicit RunningTotals(bool starts_at_zero) : has_all_keys_(starts_at_zero) {}

  /// Where to add this key's part of the printing. None if it is new, and `has_room` is false.
  Amount* find(Key key, bool has_room);
  /// This printing may lack some key.
  void miss_rows() { is_whole_ = false; }
  /// Ends the printing, and gives `take` each key's growth where that is known. Returns how many
  /// histograms fell.
  std::size_t end_printing(const std::function<void(Key, const Amount&)>& take);

  [[nodiscard]] std::size_t size() const { return totals_.size(); }
  void persist(auto& archive) {
    archive(totals_, index_, printed_, printing_, keys_in_last_, has_all_keys_, is_whole_);
  }

 private:
  struct Total {
    void persist(auto& archive) { archive(key, previous, current, previous_printing, is_printed); }

    KeyBuilder key;
    Amount previous;
    Amount current;
    std::uint64_t previous_printing = 0;  // 0 if there is none
    bool is_printed = false;
  };

  std::vector<Total> totals_;
  std::map<std::string, std::size_t, std::less<>> index_;
  std::vector<std::size_t> printed_;  // in this printing, in their order
  std::uint64_t printing_ = 1;
  std::size_t keys_in_last_ = 0;
  bool has_all_keys_ = false;  // totals_ has every key that the tracer had at the last printing
  bool is_whole_ = true;
};

}  // namespace fifomux
