#include "aggregate/measure.hpp"

#include <algorithm>

#include "aggregate/observations.hpp"
#include "metric/name.hpp"

namespace fifomux {
namespace {

using Kind = Statistic::Kind;

using Type = Measure::Type;

std::vector<Statistic> statistics_for(const Arithmetic& arithmetic, Type type, bool counts_events) {
  std::vector<Statistic> chosen;
  std::ranges::copy_if(arithmetic.statistics, std::back_inserter(chosen), [=](Statistic each) {
    if (counts_events) return each.kind == Kind::kSum || each.kind == Kind::kRate;
    if (type == Type::kEvents) return each.kind != Kind::kLevel;
    return type == Type::kHistogram ? each.suits_histograms() : each.suits_rows();
  });
  if (type == Type::kNumber) return chosen.empty() ? std::vector<Statistic>{{Kind::kSum}} : chosen;
  if (chosen.empty()) {
    chosen = {
        {Kind::kCount}, {Kind::kPercentile, 50}, {Kind::kPercentile, 90}, {Kind::kPercentile, 99}};
    if (type == Type::kEvents) chosen.insert(chosen.end(), {{Kind::kMean}, {Kind::kMax}});
  }
  chosen.push_back({Kind::kHistogram});
  return chosen;
}

Samples::Merge merge_of(ValueName::Kind kind) {
  switch (kind) {
    case ValueName::Kind::kAverage: return Samples::Merge::kMean;
    case ValueName::Kind::kMinimum: return Samples::Merge::kLeast;
    case ValueName::Kind::kMaximum: return Samples::Merge::kGreatest;
    default: return Samples::Merge::kSum;
  }
}

}  // namespace

std::string name_suffix(std::string_view name) {
  if (name.empty()) return {};
  std::string suffix = ".";
  append_segment(suffix, name);
  return suffix;
}

Measure::Measure(ValueName value_name, Type of_type, const Arithmetic& arithmetic, bool ranked)
    : name(value_name.text),
      type(of_type),
      is_level(value_name.is_level()),
      is_mean(value_name.kind == ValueName::Kind::kMean),
      merge(merge_of(value_name.kind)),
      cumulative(arithmetic.cumulative && merge == Samples::Merge::kSum && !is_of_events() &&
                 value_name.kind != ValueName::Kind::kEvents),
      is_sent(value_name.is_sent && !arithmetic.drop),
      scale(arithmetic.scale) {
  if (!is_sent) return;
  // The differences of running totals add up, whatever the heading suggested.
  const bool has_no_sum = is_mean || (is_level && !cumulative);
  const double unit = is_of_events() ? Observations::kBoundUnit : 1;
  for (Statistic statistic :
       statistics_for(arithmetic, type, value_name.kind == ValueName::Kind::kEvents)) {
    // A level has no sum over time, and so no rate.
    if (has_no_sum &&
        (statistic.kind == Kind::kSum || (statistic.kind == Kind::kRate && !is_mean))) {
      statistic.kind = Kind::kLevel;
    }
    const Kind kind = statistic.kind;
    const bool is_bare = kind == Kind::kLevel || kind == Kind::kBuckets ||
                         kind == Kind::kHistogram || (kind == Kind::kSum && !is_of_events());
    std::string suffix = name_suffix(name) + name_suffix(is_bare ? "" : statistic.name());
    const bool is_repeat =
        kind == Kind::kLevel && std::ranges::count(quantities, statistic, &Quantity::statistic) > 0;
    if (is_repeat) continue;
    quantities.push_back({statistic, std::move(suffix), type != Type::kNumber, scale * unit, unit});
    if (type != Type::kNumber || kind == Kind::kSum || kind == Kind::kRate) continue;
    if (is_mean && kind == Kind::kLevel) continue;  // a quotient
    // Under --top, the samples of the keys that miss the cut make up those of _other.
    const bool needs_all = ranked || kind == Kind::kPercentile;
    const bool is_extreme = merge == Samples::Merge::kLeast || merge == Samples::Merge::kGreatest;
    const bool needs_count =
        kind == Kind::kMean || kind == Kind::kCount || (kind == Kind::kLevel && !is_extreme);
    samples = std::max(samples, needs_all     ? Samples::Need::kEveryValue
                                : needs_count ? Samples::Need::kCount
                                              : Samples::Need::kSummary);
  }
}

void Measure::add_quotient(std::string suffix, std::string dividend, std::string divisor,
                           double factor) {
  quotients.push_back({quantities.size(), std::move(dividend), std::move(divisor), factor});
  quantities.push_back({{Kind::kLevel}, std::move(suffix)});
}

}  // namespace fifomux
