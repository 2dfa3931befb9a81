#include "aggregate/measure.hpp"

#include <algorithm>

#include "metric/name.hpp"

namespace fifomux {
namespace {

using Kind = Statistic::Kind;

std::vector<Statistic> statistics_for(const Arithmetic& arithmetic, bool of_histograms) {
  std::vector<Statistic> chosen;
  std::ranges::copy_if(arithmetic.statistics, std::back_inserter(chosen),
                       of_histograms ? &Statistic::suits_histograms : &Statistic::suits_rows);
  if (!of_histograms) return chosen.empty() ? std::vector<Statistic>{{Kind::kSum}} : chosen;
  if (chosen.empty()) {
    chosen = {
        {Kind::kCount}, {Kind::kPercentile, 50}, {Kind::kPercentile, 90}, {Kind::kPercentile, 99}};
  }
  chosen.push_back({Kind::kHistogram});
  return chosen;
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
      is_mean(value_name.kind == ValueName::Kind::kMean),
      cumulative(arithmetic.cumulative),
      is_sent(!arithmetic.drop),
      scale(arithmetic.scale) {
  if (!is_sent) return;
  for (const Statistic statistic : statistics_for(arithmetic, is_histogram())) {
    const Kind kind = statistic.kind;
    const bool is_named = kind != Kind::kSum && kind != Kind::kBuckets;
    quantities.push_back({is_mean && kind == Kind::kSum ? Statistic{Kind::kLevel} : statistic,
                          name_suffix(name) + name_suffix(is_named ? statistic.name() : ""),
                          is_histogram(), scale});
    if (is_histogram() || kind == Kind::kSum || kind == Kind::kRate) continue;
    // Under --top, the samples of the keys that miss the cut make up those of _other.
    const bool needs_all = ranked || kind == Kind::kPercentile;
    samples = std::max(samples, needs_all ? Samples::Need::kEveryValue : Samples::Need::kSummary);
  }
}

void Measure::add_quotient(std::string suffix, std::string dividend, std::string divisor,
                           double factor) {
  quotients.push_back({quantities.size(), std::move(dividend), std::move(divisor), factor});
  quantities.push_back({{Kind::kLevel}, std::move(suffix)});
}

}  // namespace fifomux
