#include "aggregate/quotients.hpp"

#include <algorithm>

namespace fifomux {
namespace {

std::optional<MeasureId> find_measure(const Catalog& catalog, const std::string& name) {
  const auto found = std::ranges::find_if(catalog.measures, [&](const Measure& each) {
    return each.name == name && !each.is_histogram();
  });
  if (found == catalog.measures.end()) return std::nullopt;
  return static_cast<MeasureId>(found - catalog.measures.begin());
}

std::optional<Number> sum_of_sibling(const Window& window, const SeriesTable& table,
                                     SeriesId series, std::optional<MeasureId> measure) {
  const SeriesId id = measure ? table.find_sibling(series, *measure) : kNoSeries;
  if (id == kNoSeries || !window.holds(id, table[id])) return std::nullopt;
  return window.sum(table[id].slot);
}

std::optional<Number> divide(const std::optional<Number>& dividend,
                             const std::optional<Number>& divisor, const Quotient& quotient) {
  if (!dividend || !divisor || *divisor == Number()) return std::nullopt;
  const bool truncates = quotient.truncates && dividend->is_integer() && divisor->is_integer();
  return (truncates ? Number(dividend->integer() / divisor->integer())
                    : dividend->over(divisor->to_double()))
      .times(quotient.scale);
}

}  // namespace

Quotients::Quotients(const Window& window, const Catalog& catalog) {
  for (std::size_t measure = 0; measure < catalog.measures.size(); ++measure) {
    for (const Quotient& quotient : catalog.measures[measure].quotients) {
      const std::size_t index = quotient.quantity;
      const auto dividend = find_measure(catalog, quotient.dividend);
      const auto divisor = find_measure(catalog, quotient.divisor);
      columns_.resize(std::max(columns_.size(), index + 1));
      columns_[index].resize(window.size());
      for (Window::Slot slot = 0; slot < window.size(); ++slot) {
        const SeriesId series = window.series()[slot];
        if (catalog.table[series].measure != measure) continue;
        columns_[index][slot] =
            divide(sum_of_sibling(window, catalog.table, series, dividend),
                   sum_of_sibling(window, catalog.table, series, divisor), quotient);
      }
    }
  }
}

Bytes Quotients::memory() const {
  Bytes total = 0;
  for (const auto& column : columns_) total += std::span(column).size_bytes();
  return total;
}

}  // namespace fifomux
