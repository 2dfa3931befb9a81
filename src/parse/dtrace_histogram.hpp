#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "metric/histogram.hpp"

namespace fifomux {

enum class DtraceHeader : std::uint8_t { kHistogram, kAgghist, kAggpack };
std::optional<DtraceHeader> read_dtrace_header(std::string_view line);

/// A line with a bar: a bucket, or a row under the agghist option.
struct BarRow {
  std::string_view label;
  Int128 count;
};
std::optional<BarRow> read_bar_row(std::string_view line);

/// Gathers the rows of a quantize(), lquantize() or llquantize(). DTrace prints one label for each
/// bucket, and not which of the three it is, so the bounds follow from all the labels together.
class DtraceHistogram {
 public:
  void clear() { rows_.clear(); }
  /// Returns false if the line is no bucket that could come next.
  bool add(std::string_view line);
  /// Adds up to `most` lines from the start of `data` by the fast path, and returns how many.
  std::size_t add_run(std::string_view data, std::size_t most);
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  void finish(Histogram& histogram) const;

 private:
  enum class Relation : std::uint8_t { kAt, kBelow, kAtMost, kAtLeast, kAround };
  enum class Scale : std::uint8_t { kLinear, kLogarithmic, kEither };

  struct LabelledCount {
    Relation relation;
    std::int64_t label;
    Int128 count;

    /// Where the bucket lies among the labels.
    [[nodiscard]] Int128 place() const;
  };

  static std::optional<LabelledCount> read_row(std::string_view line);
  [[nodiscard]] Scale scale() const;
  [[nodiscard]] Bucket bucket_at(std::size_t index, Scale scale) const;

  std::vector<LabelledCount> rows_;
};

}  // namespace fifomux
