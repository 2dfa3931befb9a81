#include "aggregate/settings.hpp"

namespace fifomux {

bool Arithmetic::takes_growth() const {
  // These ask for the total itself.
  return cumulative.value_or(std::ranges::none_of(statistics, [](Statistic each) {
    return each.kind == Statistic::Kind::kLast || each.kind == Statistic::Kind::kLevel;
  }));
}

bool AggregationRule::matches(std::string_view aggregation, std::string_view value_name) const {
  return !glob || glob_matches(*glob, aggregation) ||
         (!value_name.empty() && glob_matches(*glob, value_name));
}

void merge_tags(std::vector<Tag>& tags, const std::vector<Tag>& later) {
  for (const Tag& tag : later) {
    const auto same = std::ranges::find(tags, tag.name, &Tag::name);
    same != tags.end() ? void(*same = tag) : tags.push_back(tag);
  }
}

Arithmetic WindowSettings::arithmetic(std::string_view aggregation,
                                      std::string_view value_name) const {
  Arithmetic result;
  for (const AggregationRule& rule : rules) {
    if (!rule.matches(aggregation, value_name)) continue;
    result = {rule.cumulative ? rule.cumulative : result.cumulative,
              rule.drop.value_or(result.drop),
              rule.statistics.value_or(result.statistics),
              rule.scale.value_or(result.scale),
              rule.top.value_or(result.top),
              rule.zero.value_or(result.zero)};
  }
  return result;
}

Naming WindowSettings::naming(std::string_view aggregation, std::string_view value_name) const {
  Naming result;
  for (const AggregationRule& rule : rules) {
    if (!rule.matches(aggregation, value_name)) continue;
    // A rule that matches the aggregation renames that, and not each of its values too.
    if (rule.rename && (value_name.empty() || !rule.matches(aggregation))) {
      result.name = rule.rename;
    }
    merge_tags(result.tags, rule.tags);
    Metadata& metadata = result.metadata;
    metadata = {rule.help.value_or(metadata.help), rule.unit.value_or(metadata.unit),
                rule.buckets.value_or(metadata.bounds)};
    if (rule.columns) result.columns = rule.columns;
    if (rule.rewrites) result.rewrites = *rule.rewrites;
    result.frames = rule.frames.value_or(result.frames);
  }
  return result;
}

bool WindowSettings::has_same_series_as(const WindowSettings& other) const {
  const auto of_series = [](const WindowSettings& all) {
    WindowSettings some{.max_series = all.max_series,
                        .max_keys = all.max_keys,
                        .max_aggregations = all.max_aggregations,
                        .listed = all.listed,
                        .ratios = all.ratios};
    some.clock = all.clock;
    for (const AggregationRule& rule : all.rules) {
      AggregationRule kept{rule.glob, rule.cumulative, rule.drop};
      // An aggregation whose keys change can start afresh by itself, but a ratio of it cannot.
      if (!all.ratios.empty()) {
        kept = {rule.glob, rule.cumulative, rule.drop, rule.columns, rule.rewrites};
        kept.frames = rule.frames;
      }
      if (kept != AggregationRule{rule.glob}) some.rules.push_back(std::move(kept));
    }
    return some;
  };
  return of_series(*this) == of_series(other);
}

Description WindowSettings::describe(const Description& printed) const {
  Description whole = printed;
  if (!whole.labels) whole.labels = listed.labels;
  if (const auto of_rules = naming(printed.name).columns) whole.override_with(*of_rules);
  return whole;
}

void WindowSettings::persist(Archive& archive) {
  archive(chunks, interval, settle, same_second, clock, live, whole_stacks, max_series, max_keys,
          max_aggregations, max_buckets);
  if (archive.is_of_release_2()) return Release2::load(archive, *this);
  archive(listed, ratios, rules);
}

}  // namespace fifomux
