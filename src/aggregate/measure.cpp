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

Measure::Measure(ValueName value_name, bool of_histograms, const Arithmetic& arithmetic,
                 bool ranked)
    : name(value_name.text),
      is_histogram(of_histograms),
      is_average(value_name.is_average),
      cumulative(arithmetic.cumulative),
      scale(arithmetic.scale),
      is_operand(!of_histograms && (name == "count" || name == "total")) {
  if (arithmetic.drop) return;
  for (const Statistic statistic : statistics_for(arithmetic, is_histogram)) {
    const Kind kind = statistic.kind;
    const bool is_named = kind != Kind::kSum && kind != Kind::kBuckets;
    const bool is_level = is_average && kind == Kind::kSum;
    quantities.push_back({is_level ? Statistic{Kind::kLevel} : statistic,
                          name_suffix(name) + name_suffix(is_named ? statistic.name() : ""),
                          is_histogram, scale});
    if (is_histogram || kind == Kind::kSum || kind == Kind::kRate) continue;
    needs_samples = true;
    // Under --top, the samples of those that miss the cut make up those of _other.
    keeps_samples |= ranked || kind == Kind::kPercentile;
  }
}

}  // namespace fifomux
