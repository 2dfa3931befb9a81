#pragma once

#include <cstdint>
#include <vector>

#include "base/units.hpp"
#include "metric/histogram.hpp"

namespace fifomux {

/// One line of a histogram, as it was printed.
struct LabelledCount {
  enum class Relation : std::uint8_t {
    kRange,    // "[low, label]"
    kAt,       // a bare label; the other bound follows from the labels around it
    kBelow,    // "< label"
    kAtMost,   // "<= label"
    kAtLeast,  // ">= label"
    kAround,   // "abs() < label"
    kMaxValue = kAround,
  };

  static LabelledCount of(const Bucket& bucket) {
    return {bucket.count, bucket.low, bucket.high, Relation::kRange};
  }
  /// Where the bucket lies among the labels.
  [[nodiscard]] Int128 place() const {
    if (relation == Relation::kAround) return 0;
    return relation == Relation::kBelow ? Int128{label} - 1 : label;
  }
  void persist(auto& archive) { archive(count, low, label, relation); }

  Int128 count = 0;
  std::int64_t low = 0;
  std::int64_t label = 0;
  Relation relation = Relation::kAt;
};

/// Gathers the lines of any tracer's histogram. DTrace prints one label for each bucket, and not
/// which scale it is on, so the bounds are worked out at the end, from all the labels together.
class HistogramBuilder {
 public:
  /// The histogram may take about as much memory as a line.
  explicit HistogramBuilder(Bytes max_line = 0) : most_rows_(max_line / sizeof(Bucket) + 1) {}

  /// Returns false if the bucket does not lie above the last, or there are too many.
  bool add(const LabelledCount& row) {
    if (rows_.empty()) {
      rows_.reserve(kUsualRows);
    } else if (rows_.size() == most_rows_ || row.place() <= rows_.back().place()) {
      return false;
    }
    rows_.push_back(row);
    return true;
  }
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  /// Leaves the builder empty.
  Histogram take();
  void persist(auto& archive) { archive(most_rows_, rows_); }

 private:
  static constexpr std::size_t kUsualRows = 21;

  std::size_t most_rows_;
  std::vector<LabelledCount> rows_;
};

}  // namespace fifomux
