#include "aggregate/series/measure.hpp"

#include <algorithm>
#include <iterator>
#include <memory>

#include "metric/name.hpp"

namespace fifomux {
namespace {

using Kind = Statistic::Kind;

using Type = Measure::Type;

std::vector<Statistic> statistics_for(const Measure& measure, const Arithmetic& arithmetic) {
  const Type type = measure.type;
  std::vector<Statistic> chosen;
  std::ranges::copy_if(arithmetic.statistics, std::back_inserter(chosen),
                       [&](Statistic each) { return measure.takes(each); });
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

bool takes_differences(ValueName::Total total, const Arithmetic& arithmetic) {
  if (total == ValueName::Total::kYes) return arithmetic.takes_growth();
  return total == ValueName::Total::kUnknown && arithmetic.cumulative.value_or(false);
}

/// ".name", or nothing for no name.
std::string name_suffix(std::string_view name) {
  if (name.empty()) return {};
  std::string suffix = ".";
  append_segment(suffix, name);
  return suffix;
}

std::string suffix_of_value(std::string_view own_name, const Naming& naming) {
  if (own_name.empty() || !naming.name) return name_suffix(own_name);
  return naming.name->empty() ? "" : '.' + *naming.name;
}

std::shared_ptr<const Metadata> metadata_of(const Quantity& quantity, Metadata metadata) {
  const Kind kind = quantity.statistic.kind;
  if (kind == Kind::kCount || (kind == Kind::kRate && quantity.of_histogram)) metadata.unit.clear();
  if (kind == Kind::kRate && !metadata.unit.empty()) metadata.unit += "/s";
  if (kind != Kind::kHistogram) metadata.bounds.clear();
  if (metadata.help.empty() && metadata.unit.empty() && metadata.bounds.empty()) return nullptr;
  return std::make_shared<const Metadata>(std::move(metadata));
}

Track::Kind kind_over_time(const Measure& measure) {
  if (measure.is_of_events()) return Track::Kind::kHistogram;
  if (measure.is_histogram() || measure.is_mean) return Track::Kind::kSum;
  if (measure.merge == Samples::Merge::kLeast) return Track::Kind::kMinimum;
  if (measure.merge == Samples::Merge::kGreatest) return Track::Kind::kMaximum;
  const bool is_sent_as_level = std::ranges::any_of(measure.quantities, [](const Quantity& each) {
    return each.statistic.kind == Kind::kLevel || each.statistic.kind == Kind::kLast;
  });
  const bool is_level =
      measure.is_level || measure.total == ValueName::Total::kYes ||
      (is_sent_as_level && std::ranges::none_of(measure.quantities, &Quantity::adds_up));
  return is_level && !measure.cumulative ? Track::Kind::kMean : Track::Kind::kSum;
}

}  // namespace

Measure::Measure(const ValueName& value_name, Type of_type, const Arithmetic& arithmetic,
                 const Naming& naming, bool ranked)
    : name(value_name.text),
      type(of_type),
      is_level(value_name.is_level()),
      is_mean(value_name.kind == ValueName::Kind::kMean),
      counts_events(value_name.kind == ValueName::Kind::kEvents),
      merge(merge_of(value_name.kind)),
      total(value_name.total),
      cumulative(takes_differences(total, arithmetic) && merge == Samples::Merge::kSum &&
                 !is_of_events() && !counts_events),
      is_sent(value_name.is_sent && !arithmetic.drop),
      scale(counts_events ? 1 : arithmetic.scale),
      suffix(suffix_of_value(name, naming)),
      unit(counts_events || value_name.kind == ValueName::Kind::kCount ? "count"
                                                                       : naming.metadata.unit) {
  if (!is_sent) return;
  // The differences of running totals add up, whatever the heading suggested.
  const bool has_no_sum = is_mean || (is_level && !cumulative);
  const double bound_unit = is_of_events() ? Observations::kBoundUnit : 1;
  for (Statistic statistic : statistics_for(*this, arithmetic)) {
    // A level has no sum over time, and so no rate.
    if (has_no_sum &&
        (statistic.kind == Kind::kSum || (statistic.kind == Kind::kRate && !is_mean))) {
      statistic.kind = Kind::kLevel;
    }
    const Kind kind = statistic.kind;
    const bool is_bare = kind == Kind::kLevel || kind == Kind::kBuckets ||
                         kind == Kind::kHistogram || (kind == Kind::kSum && !is_of_events());
    const bool is_repeat =
        kind == Kind::kLevel && std::ranges::count(quantities, statistic, &Quantity::statistic) > 0;
    if (is_repeat) continue;
    quantities.push_back({statistic, suffix + name_suffix(is_bare ? "" : statistic.name()),
                          type != Type::kNumber, scale * bound_unit, bound_unit});
    quantities.back().metadata = metadata_of(
        quantities.back(), counts_events ? Metadata{naming.metadata.help} : naming.metadata);
    sends_zeros |= arithmetic.zero && has_zero(quantities.back());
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
  over_time = kind_over_time(*this);
}

void Measure::add_ratio(const RatioRule& ratio, std::string_view own_name, const Naming& naming) {
  quotients.push_back({quantities.size(), ratio.of, ratio.per, ratio.scale});
  quantities.push_back({{Kind::kLevel}, suffix_of_value(own_name, naming)});
  quantities.back().metadata = metadata_of(quantities.back(), naming.metadata);
}

bool Measure::takes(Statistic statistic) const {
  if (counts_events) return statistic.kind == Kind::kSum || statistic.kind == Kind::kRate;
  if (is_of_events()) return statistic.kind != Kind::kLevel;
  return is_histogram() ? statistic.suits_histograms() : statistic.suits_rows();
}

}  // namespace fifomux
