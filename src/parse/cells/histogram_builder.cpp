#include "parse/cells/histogram_builder.hpp"

#include <algorithm>
#include <span>

#include "base/words.hpp"

namespace fifomux {
namespace {

using Relation = LabelledCount::Relation;
using Rows = std::span<const LabelledCount>;

enum class Scale : std::uint8_t { kLinear, kLogarithmic, kEither };

bool is_power_of_two(Int128 value) {
  const Int128 size = value < 0 ? -value : value;
  return (size & (size - 1)) == 0;
}

Scale scale_of(Rows rows) {
  bool even = true;
  bool doubling = true;
  Int128 step = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const LabelledCount& row = rows[i];
    if (row.relation == Relation::kAround || row.relation == Relation::kAtMost) {
      return Scale::kLogarithmic;
    }
    doubling &= row.relation == Relation::kAt && is_power_of_two(row.label);
    if (i == 0 || rows[i - 1].relation == Relation::kBelow) continue;
    const Int128 previous = rows[i - 1].label;
    const Int128 gap = row.label - previous;
    even &= step == 0 || gap == step;
    doubling &= gap == 1 || gap == previous || gap == -Int128{row.label};
    if (!even) return Scale::kLogarithmic;
    step = gap;
  }
  return doubling ? Scale::kEither : Scale::kLinear;
}

Bucket bucket_at(Rows rows, std::size_t index, Scale scale) {
  const LabelledCount& row = rows[index];
  const Int128 label = row.label;
  const auto between = [&](Int128 low, Int128 high) {
    return Bucket{clamp_to_int64(low), clamp_to_int64(high), row.count};
  };
  switch (row.relation) {
    case Relation::kBelow: return between(Bucket::kNoLow, label - 1);
    case Relation::kAtMost: return between(Bucket::kNoLow, label);
    case Relation::kAtLeast: return between(label, Bucket::kNoHigh);
    case Relation::kAround:
      return between(std::min<Int128>(1 - label, 0), std::max<Int128>(label - 1, 0));
    case Relation::kRange: return between(row.low, label);
    case Relation::kAt: break;
  }
  const LabelledCount* previous = index > 0 ? &rows[index - 1] : nullptr;
  const LabelledCount* next = index + 1 < rows.size() ? &rows[index + 1] : nullptr;
  const bool mirrored = label < 0 && scale != Scale::kLinear;
  if (mirrored) {
    if (previous != nullptr) return between(previous->place() + 1, label);
    const bool halves = next == nullptr || label == -1 || next->label == label / 2;
    return between(halves ? 2 * label + 1 : 2 * label - next->label + 1, label);
  }
  if (next != nullptr) return between(label, std::max(label, next->place() - 1));
  // The last row has no label above it, so the steps are taken to go on as they began.
  const bool has_step = previous != nullptr && previous->relation == Relation::kAt;
  const bool doubles = scale != Scale::kLinear && label > 0 && is_power_of_two(label) &&
                       (!has_step || previous->label == label / 2);
  if (doubles) return between(label, 2 * label - 1);
  return between(label, has_step && label != 0                ? 2 * label - previous->label - 1
                        : has_step && scale == Scale::kLinear ? -Int128{previous->label} - 1
                                                              : label);
}

}  // namespace

Histogram HistogramBuilder::take() {
  Histogram histogram;
  histogram.reserve(rows_.size());
  const Scale scale = scale_of(rows_);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Bucket bucket = bucket_at(rows_, i, scale);
    // 0, 1, 2 fits every scale. The empty row at the edge is left out if its width is in doubt.
    const bool in_doubt = scale == Scale::kEither && bucket.count == 0 &&
                          bucket.low != bucket.high && (i + 1 == rows_.size() || bucket.high < 0);
    if (!in_doubt) histogram.add(bucket);
  }
  rows_.clear();
  return histogram;
}

}  // namespace fifomux
