#include "parse/dtrace_histogram.hpp"

#include <algorithm>
#include <bit>

#include "metric/hash.hpp"
#include "parse/text.hpp"

namespace fifomux {
namespace {

/// Histograms are mostly padding, so it is crossed a word at a time.
std::string_view trim_padding(std::string_view text) {
  constexpr std::uint64_t kEightSpaces = 0x2020202020202020;
  while (text.size() >= 8 && load<std::uint64_t>(text.data()) == kEightSpaces)
    text.remove_prefix(8);
  return trim(text);
}

bool is_power_of_two(Int128 value) {
  const Int128 size = value < 0 ? -value : value;
  return (size & (size - 1)) == 0;
}

}  // namespace

std::optional<DtraceHeader> read_dtrace_header(std::string_view line) {
  line = trim_right(line);
  if (!line.ends_with(" count")) return std::nullopt;
  if (contains(line, "min .") && contains(line, ". max")) return DtraceHeader::kAggpack;
  const std::size_t rule = line.find("------------- Distribution -------------");
  if (rule == kNowhere) return std::nullopt;
  return trim(line.substr(0, rule)).ends_with("key") ? DtraceHeader::kAgghist
                                                     : DtraceHeader::kHistogram;
}

std::optional<BarRow> read_bar_row(std::string_view line) {
  const auto count = parse_count(take_last_word(line));
  if (!count) return std::nullopt;
  // With no negative count the bar stands just after the label, where it is quickest to find.
  constexpr std::size_t kBarColumn = 17;
  constexpr std::size_t kBarSize = 42;
  if (line.size() == kBarColumn + kBarSize && line[kBarColumn] == '|' &&
      line[kBarColumn - 1] == ' ') {
    return BarRow{trim_padding(line.substr(0, kBarColumn - 1)), *count};
  }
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
    step = gap;
  }
  if (!even) return Scale::kLogarithmic;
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
    const Bucket bucket = bucket_at(i, kind);
    // 0, 1, 2 fits every scale. The empty row at the edge is left out if its width is in doubt.
    const bool in_doubt = kind == Scale::kEither && bucket.count == 0 &&
                          bucket.low != bucket.high && (i + 1 == rows_.size() || bucket.high < 0);
    if (!in_doubt) histogram.add(bucket);
  }
}

}  // namespace fifomux
