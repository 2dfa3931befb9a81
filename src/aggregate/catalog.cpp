#include "aggregate/catalog.hpp"

namespace fifomux {
namespace {

/// A heading does not take the name of a tag that the input has already.
std::vector<std::string> tag_names_among(const std::vector<std::string>& key_tags,
                                         const Origin& origin) {
  std::vector<std::string> names;
  for (std::string name : key_tags) {
    if (name.empty()) continue;
    while (std::ranges::count(origin.tags, name, &Tag::name) > 0) name += '_';
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

Catalog::Catalog(const AggregateContext& context, std::string aggregation,
                 const std::vector<std::string>& key_tags)
    : SeriesCatalog(context.input, std::move(aggregation),
                    tag_names_among(key_tags, context.input->origin)),
      key_tags_(key_tags) {}

const Quantity& Catalog::stack_quantity() {
  static const Quantity quantity{{Statistic::Kind::kStack}};
  return quantity;
}

void Catalog::describe(SeriesId id, SeriesName& name) const {
  const Series& series = table[id];
  name.path.clear();
  name.tags.clear();
  name.segments = 0;
  // An alias is in a window only as a whole stack.
  if (series.role != Series::Role::kSeries && series.role != Series::Role::kOther) {
    name.path = series.is_made_up() ? kOtherKey : table.key(id).folded_stack();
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
