#include "aggregate/catalog.hpp"

namespace fifomux {

Catalog::Catalog(const AggregateContext& context, std::string aggregation)
    : SeriesCatalog(context.input, std::move(aggregation)) {
  for (const std::string& name : context.settings.key_tags) tags_.push_back(!name.empty());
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
