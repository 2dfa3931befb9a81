#include "aggregate/series/catalog.hpp"

#include <algorithm>
#include <string_view>

#include "metric/name.hpp"

namespace fifomux {
namespace {

/// A heading does not take the name of a tag that the input or a rule gives already.
std::vector<std::string> tag_names_among(const std::vector<std::string>& key_tags,
                                         std::vector<Tag> fixed, const std::vector<Tag>& of_rules) {
  merge_tags(fixed, of_rules);
  const auto is_fixed = [&](const std::string& name) {
    return std::ranges::count(fixed, name, &Tag::name) > 0;
  };
  std::vector<std::string> names;
  for (const std::string& name : key_tags) {
    if (!name.empty()) names.push_back(free_tag_name(name, is_fixed));
  }
  return names;
}

}  // namespace

Catalog::Catalog(const AggregateContext& context, std::string name, const Naming& naming,
                 KeyShape shape)
    : SeriesCatalog(context.input, naming.name.value_or(name),
                    tag_names_among(shape.tags(), context.input->origin.tags, naming.tags)),
      printed_name_(std::move(name)),
      shape_(std::move(shape)) {
  segment_names = shape_.segment_names();
}

std::vector<Tag> Catalog::fixed_tags_with(std::vector<Tag> of_rules) const {
  if (of_rules.empty()) return {};
  const auto is_of_key = [this](const std::string& name) {
    return std::ranges::count(tag_names(), name) > 0;
  };
  for (Tag& tag : of_rules) tag.name = free_tag_name(tag.name, is_of_key);
  std::vector<Tag> tags = origin().tags;
  merge_tags(tags, of_rules);
  return tags;
}

std::optional<MeasureId> Catalog::find_measure(const std::string& name) const {
  const auto found = std::ranges::find_if(
      measures, [&](const Measure& each) { return each.name == name && !each.is_histogram(); });
  if (found == measures.end()) return std::nullopt;
  return static_cast<MeasureId>(found - measures.begin());
}

const Quantity& Catalog::stack_quantity() {
  static const Quantity quantity{{Statistic::Kind::kStack}};
  return quantity;
}

void Catalog::describe(SeriesId id, SeriesName& name) const {
  const Series& series = table[id];
  name.path.clear();
  name.tags.clear();
  name.segments = 0;
  name.fixed_tags = measure_of(id).tags.empty() ? origin().tags : measure_of(id).tags;
  // An alias is in a window only as a whole stack.
  if (series.role != Series::Role::kSeries && series.role != Series::Role::kOther) {
    name.path = series.is_synthetic() ? kOtherKey : table.key(id).folded_stack();
    name.quantities = {&stack_quantity(), 1};
    return;
  }
  name.quantities = measure_of(id).quantities;
  for (std::size_t position = 0; const std::string_view part : table.key(id).parts()) {
    if (is_tag(position++)) {
      name.tags.push_back(part);
      continue;
    }
    if (name.segments++ > 0) name.path += '.';
    name.path += part;
  }
}

}  // namespace fifomux
