#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>
#include <string>
#include <vector>

#include "aggregate/context.hpp"
#include "aggregate/measure.hpp"
#include "aggregate/series_table.hpp"

namespace fifomux {

/// The series and measures of one aggregation. Its closed windows share them, and can outlive it.
class Catalog final : public SeriesCatalog {
 public:
  /// `key_tags` is as in WindowSettings.
  Catalog(const AggregateContext& context, std::string aggregation,
          const std::vector<std::string>& key_tags);

  void describe(SeriesId id, SeriesName& name) const override;

  /// Whether the part of a key at this position is a tag, and not a segment of the path.
  [[nodiscard]] bool is_tag(std::size_t position) const {
    return position < key_tags_.size() && !key_tags_[position].empty();
  }
  [[nodiscard]] const std::vector<std::string>& key_tags() const { return key_tags_; }
  [[nodiscard]] const Measure& measure_of(SeriesId id) const { return measures[table[id].measure]; }
  /// The quantity of the sums of whole stacks.
  static const Quantity& stack_quantity();

  SeriesTable table;
  /// A measure's quantities stay where they are as this grows.
  boost::container::small_vector<Measure, 1> measures;

 private:
  std::vector<std::string> key_tags_;
};

}  // namespace fifomux
