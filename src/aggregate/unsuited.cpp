#include "aggregate/unsuited.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>

namespace fifomux {
namespace {

/// What one aggregation has had in it.
struct Survey {
  const Catalog* catalog;
  std::bitset<256> measures;
  std::size_t most_parts = 0;  // of a key as it was printed
};

Survey survey_of(const Aggregation& aggregation) {
  Survey survey{&aggregation.sums().catalog()};
  const SeriesTable& table = survey.catalog->table;
  for (SeriesId id = 0; id < table.id_limit(); ++id) {
    if (table[id].state != Series::State::kLive) continue;
    survey.measures.set(table[id].measure);
    survey.most_parts = std::max<std::size_t>(survey.most_parts, table[id].parts);
  }
  return survey;
}

struct Matched {
  std::vector<const Survey*> aggregations;
  std::vector<const Measure*> measures;
};

Matched matched_by(const AggregationRule& rule, const std::vector<Survey>& surveys) {
  Matched matched;
  for (const Survey& survey : surveys) {
    const std::string& name = survey.catalog->printed_name();
    if (rule.matches(name)) matched.aggregations.push_back(&survey);
    for (std::size_t id = 0; const Measure& measure : survey.catalog->measures) {
      if (survey.measures[id++] && rule.matches(name, measure.name)) {
        matched.measures.push_back(&measure);
      }
    }
  }
  return matched;
}

bool can_be_unsuited(const AggregationRule& rule) {
  return rule.statistics || rule.buckets || rule.zero || rule.columns || rule.rewrites;
}

void check_arithmetic(const AggregationRule& rule, const Matched& matched,
                      std::vector<std::string>& faults) {
  const auto suits_none = [&](auto suits) { return std::ranges::none_of(matched.measures, suits); };
  for (const Statistic statistic : rule.statistics.value_or(std::vector<Statistic>())) {
    if (!suits_none([=](const Measure* each) { return each->takes(statistic); })) continue;
    faults.push_back(fmt::format("the statistic {} is for {}", statistic.name(),
                                 statistic.suits_rows() ? "rows of values" : "histograms"));
  }
  if (rule.buckets &&
      suits_none([](const Measure* each) { return each->type != Measure::Type::kNumber; })) {
    faults.emplace_back("\"buckets\" is for histograms");
  }
  const auto adds_up = [](const Measure* each) {
    return std::ranges::any_of(each->quantities, [=](auto& one) { return each->adds_up(one); });
  };
  if (rule.zero.value_or(false) && suits_none(adds_up)) {
    faults.emplace_back("\"zero\" is for sums and rates");
  }
}

void check_keys(const AggregationRule& rule, const Matched& matched,
                std::vector<std::string>& faults) {
  const auto suits_none = [&](auto suits) {
    return std::ranges::none_of(matched.aggregations, suits);
  };
  const std::size_t parts = rule.columns ? rule.columns->keys.size() : 0;
  if (rule.columns && suits_none([=](const Survey* each) { return each->most_parts == parts; })) {
    faults.push_back(fmt::format("\"columns\" is for an aggregation whose keys have {} {}", parts,
                                 parts == 1 ? "part" : "parts"));
  }
  for (const Rewrite& rewrite : rule.rewrites.value_or(std::vector<Rewrite>())) {
    const auto has_column = [&](const Survey* each) {
      return each->catalog->shape().position_of(rewrite).value_or(SIZE_MAX) < each->most_parts;
    };
    if (!suits_none(has_column)) continue;
    faults.push_back(std::visit(
        [](const auto& column) {
          return fmt::format("\"rewrite\" is for an aggregation whose keys have a column {}",
                             column);
        },
        rewrite.column));
  }
}

}  // namespace

std::vector<std::string> find_unsuited(const WindowSettings& settings,
                                       const std::list<Aggregation>& aggregations) {
  if (std::ranges::none_of(settings.rules, can_be_unsuited)) return {};
  std::vector<Survey> surveys;
  std::ranges::transform(aggregations, std::back_inserter(surveys), survey_of);
  std::vector<std::string> warnings;
  for (const AggregationRule& rule : settings.rules) {
    const Matched matched = matched_by(rule, surveys);
    if (matched.measures.empty()) continue;
    std::vector<std::string> faults;
    check_arithmetic(rule, matched, faults);
    check_keys(rule, matched, faults);
    for (const std::string& fault : faults) {
      warnings.push_back(fmt::format(
          "{}, and {} none so far; correct or remove that setting, unless those are still to come",
          fault, rule.glob ? fmt::format("\"{}\" matches", *rule.glob) : "it has printed"));
    }
  }
  return warnings;
}

}  // namespace fifomux
