#pragma once

#include <boost/container/small_vector.hpp>
#include <string>
#include <vector>

#include "aggregate/context.hpp"
#include "aggregate/series/key_shape.hpp"
#include "aggregate/series/series_table.hpp"

namespace fifomux {

/// The series and measures of one aggregation. Its closed windows share them, and can outlive it.
class Catalog final : public SeriesCatalog {
 public:
  /// `name` is the one that the tracer printed, and `naming` what the rules make of that.
  Catalog(const AggregateContext& context, std::string name, const Naming& naming, KeyShape shape);

  void describe(SeriesId id, SeriesName& name) const override;

  /// Whether the part of a key at this position is a tag, and not a segment of the path.
  [[nodiscard]] bool is_tag(std::size_t position) const {
    return position < shape_.tags().size() && !shape_.tags()[position].empty();
  }
  [[nodiscard]] const std::string& printed_name() const override { return printed_name_; }
  [[nodiscard]] const KeyShape& shape() const { return shape_; }
  /// The input's tags merged with those of a measure's rules. Empty if the rules give none.
  [[nodiscard]] std::vector<Tag> fixed_tags_with(std::vector<Tag> of_rules) const;
  [[nodiscard]] const Measure& measure_of(SeriesId id) const { return measures[table[id].measure]; }
  /// The measure of plain numbers that has this name.
  [[nodiscard]] std::optional<MeasureId> find_measure(const std::string& name) const;
  /// The quantity of the sums of whole stacks.
  static const Quantity& stack_quantity();

  SeriesTable table;
  /// A measure's quantities stay where they are as this grows.
  boost::container::small_vector<Measure, 1> measures;

 private:
  std::string printed_name_;
  KeyShape shape_;
};

}  // namespace fifomux
