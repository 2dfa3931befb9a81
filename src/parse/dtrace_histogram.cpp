#include "parse/dtrace_histogram.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "parse/row_run.hpp"
#include "parse/text.hpp"

namespace fifomux {
namespace {

bool is_power_of_two(Int128 value) {
  const Int128 size = value < 0 ? -value : value;
  return (size & (size - 1)) == 0;
}

}  // namespace

std::optional<DtraceHeader> read_dtrace_header(std::string_view line) {
  line = trim_right(line);
  if (!line.ends_with(" count")) return std::nullopt;
  if (line == "           value  ------------- Distribution ------------- count") {
    return DtraceHeader::kHistogram;
  }
  if (contains(line, "min .") && contains(line, ". max")) return DtraceHeader::kAggpack;
  const std::size_t rule = line.find("------------- Distribution -------------");
  if (rule == kNowhere) return std::nullopt;
  return trim(line.substr(0, rule)).ends_with("key") ? DtraceHeader::kAgghist
                                                     : DtraceHeader::kHistogram;
}

std::optional<BarRow> read_bar_row(std::string_view line) {
  const auto count = parse_count(take_last_word(line));
  if (!count) return std::nullopt;
  const std::size_t bar = line.rfind('|');
  if (bar == kNowhere) return std::nullopt;
  line = line.substr(0, bar);
  while (line.ends_with('@')) line.remove_suffix(1);
  return BarRow{trim(line), *count};
}

Int128 DtraceHistogram::LabelledCount::place() const {
  if (relation == Relation::kAround) return 0;
  return relation == Relation::kBelow ? Int128{label} - 1 : label;
}

std::optional<DtraceHistogram::LabelledCount> DtraceHistogram::read_row(std::string_view line) {
  const auto row = read_bar_row(line);
  if (!row) return std::nullopt;
  std::string_view text = row->label;
  Relation relation = Relation::kAt;
  if (!text.empty() && !is_digit(text[0])) {
    relation = take(text, "<= ")        ? Relation::kAtMost
               : take(text, "< ")       ? Relation::kBelow
               : take(text, ">= ")      ? Relation::kAtLeast
               : take(text, "abs() < ") ? Relation::kAround
                                        : Relation::kAt;
  }
  const auto label = parse_int64(text);
  if (!label) return std::nullopt;
  return LabelledCount{relation, *label, row->count};
}

bool DtraceHistogram::add(std::string_view line) {
  const auto row = read_row(line);
  if (!row || (!rows_.empty() && row->place() <= rows_.back().place())) return false;
  rows_.push_back(*row);
  return true;
}

std::size_t DtraceHistogram::add_run(std::string_view data, std::size_t most) {
  std::array<PlainBucket, kRunLength> buckets;
  const std::size_t count =
      scan_buckets(data, std::span(buckets).first(std::min(most, kRunLength)));
  for (std::size_t index = 0; index < count; ++index) {
    if (!rows_.empty() && buckets[index].label <= rows_.back().place()) return index;
    rows_.push_back({Relation::kAt, buckets[index].label, buckets[index].count});
  }
  return count;
}

DtraceHistogram::Scale DtraceHistogram::scale() const {
  bool even = true;
  bool doubling = true;
  Int128 step = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const LabelledCount& row = rows_[i];
    if (row.relation == Relation::kAround || row.relation == Relation::kAtMost) {
      return Scale::kLogarithmic;
    }
    doubling &= row.relation == Relation::kAt && is_power_of_two(row.label);
    if (i == 0 || rows_[i - 1].relation == Relation::kBelow) continue;
    const Int128 previous = rows_[i - 1].label;
    const Int128 gap = row.label - previous;
    even &= step == 0 || gap == step;
    doubling &= gap == 1 || gap == previous || gap == -Int128{row.label};
    if (!even) return Scale::kLogarithmic;
    step = gap;
  }
  return doubling ? Scale::kEither : Scale::kLinear;
}

Bucket DtraceHistogram::bucket_at(std::size_t index, Scale scale) const {
  const LabelledCount& row = rows_[index];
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
    case Relation::kAt: break;
  }
  const LabelledCount* previous = index > 0 ? &rows_[index - 1] : nullptr;
  const LabelledCount* next = index + 1 < rows_.size() ? &rows_[index + 1] : nullptr;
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

void DtraceHistogram::finish(Histogram& histogram) const {
  histogram.clear();
  const Scale kind = scale();
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const LabelledCount& row = rows_[i];
    // The common case, which needs no thought about the scale.
    if (row.label >= 0 && row.relation == Relation::kAt && i + 1 < rows_.size() &&
        rows_[i + 1].relation == Relation::kAt) {
      histogram.add({row.label, rows_[i + 1].label - 1, row.count});
      continue;
    }
    const Bucket bucket = bucket_at(i, kind);
    // 0, 1, 2 fits every scale. The empty row at the edge is left out if its width is in doubt.
    const bool in_doubt = kind == Scale::kEither && bucket.count == 0 &&
                          bucket.low != bucket.high && (i + 1 == rows_.size() || bucket.high < 0);
    if (!in_doubt) histogram.add(bucket);
  }
}

}  // namespace fifomux
