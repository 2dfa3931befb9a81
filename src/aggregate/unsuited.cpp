#include "aggregate/unsuited.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <variant>

namespace fifomux {
namespace {

/// What one aggregation has had in it.
struct Survey {
  const Catalog* catalog;
  std::bitset<256> measures;
  std::size_t most_parts = 0;  // of a key as it was printed

  [[nodiscard]] std::size_t parts_kept() const { return catalog->shape().parts_kept(most_parts); }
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
  std::string subject;  // for a warning
  std::vector<const Survey*> aggregations;
  std::vector<const Measure*> measures;
};

Matched matched_by(const AggregationRule& rule, const std::vector<Survey>& surveys) {
  Matched matched{rule.glob ? fmt::format("\"{}\"", *rule.glob) : "it"};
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
                      std::vector<std::string>& warnings) {
  const auto check = [&](std::string_view setting, std::string_view purpose, auto suits) {
    if (std::ranges::any_of(matched.measures, suits)) return;
    warnings.push_back(fmt::format(
        "{} is for {}, and {} has had none so far; remove it, unless those are still to come",
        setting, purpose, matched.subject));
  };
  for (const Statistic statistic : rule.statistics.value_or(std::vector<Statistic>())) {
    check("the statistic " + statistic.name(),
          statistic.suits_rows() ? "rows of values" : "histograms",
          [=](const Measure* each) { return each->takes(statistic); });
  }
  if (rule.buckets) {
    check("\"buckets\"", "histograms",
          [](const Measure* each) { return each->type != Measure::Type::kNumber; });
  }
  if (rule.zero.value_or(false)) {
    check("\"zero\"", "sums and rates", [](const Measure* each) {
      return std::ranges::any_of(each->quantities, [=](auto& one) { return each->has_zero(one); });
    });
  }
}

void check_keys(const AggregationRule& rule, const Matched& matched,
                std::vector<std::string>& warnings) {
  if (!rule.columns && !rule.rewrites) return;
  if (matched.aggregations.empty()) {
    warnings.push_back(
        fmt::format("{} is a value, and has no keys of its own; move \"columns\" and \"rewrite\" "
                    "to a rule for its aggregation",
                    matched.subject));
    return;
  }
  const auto suits_none = [&](auto suits) {
    return std::ranges::none_of(matched.aggregations, suits);
  };
  const std::size_t listed =
      rule.columns && rule.columns->labels ? rule.columns->labels->size() : 0;
  if (rule.columns && suits_none([=](const Survey* each) { return each->most_parts == listed; })) {
    const std::size_t parts = matched.aggregations.front()->most_parts;
    warnings.push_back(fmt::format(
        "the keys of {} have {}, and its \"columns\" list {}; give a key, a tag or _ for each",
        matched.subject, count_text(parts, "part"), listed));
  }
  for (const Rewrite& rewrite : rule.rewrites.value_or(std::vector<Rewrite>())) {
    const auto has_column = [&](const Survey* each) {
      return each->catalog->shape().position_of(rewrite).value_or(SIZE_MAX) < each->parts_kept();
    };
    if (!suits_none(has_column)) continue;
    warnings.push_back(fmt::format(
        "{} has no column {} to rewrite; give the name of one of its keys' tags, or a position "
        "from 1",
        matched.subject,
        std::visit([](const auto& column) { return fmt::to_string(column); }, rewrite.column)));
  }
}

bool has_unlike_sides(const RatioRule& ratio, const std::vector<Survey>& surveys) {
  const auto find = [&](const std::string& name) {
    return std::ranges::find_if(surveys, [&](const Survey& each) {
      return each.measures.any() && each.catalog->printed_name() == name;
    });
  };
  const auto of = find(ratio.of);
  const auto per = find(ratio.per);
  const auto parts_sent = [](const Survey& each) {
    const std::size_t named = each.catalog->segment_names.size();
    return named > 0 ? named : each.parts_kept();
  };
  return of != surveys.end() && per != surveys.end() && parts_sent(*of) != parts_sent(*per);
}

}  // namespace

std::vector<std::string> find_unsuited(const WindowSettings& settings,
                                       const std::list<Aggregation>& aggregations) {
  if (settings.ratios.empty() && std::ranges::none_of(settings.rules, can_be_unsuited)) return {};
  std::vector<Survey> surveys;
  std::ranges::transform(aggregations, std::back_inserter(surveys), survey_of);
  std::vector<std::string> warnings;
  for (const AggregationRule& rule : settings.rules) {
    const Matched matched = matched_by(rule, surveys);
    if (matched.measures.empty()) continue;
    check_arithmetic(rule, matched, warnings);
    check_keys(rule, matched, warnings);
  }
  for (const RatioRule& ratio : settings.ratios) {
    if (!has_unlike_sides(ratio, surveys)) continue;
    warnings.push_back(
        fmt::format("the ratio {} gives nothing, since the keys of {} and of {} have different "
                    "numbers of parts; leave out the extra ones with _ in \"columns\"",
                    ratio.name, ratio.of, ratio.per));
  }
  return warnings;
}

}  // namespace fifomux
