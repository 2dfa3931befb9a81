#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aggregate/series_table.hpp"
#include "aggregate/settings.hpp"
#include "metric/blocks.hpp"
#include "metric/point.hpp"

namespace fifomux {

/// One value of an aggregation's rows, or its histograms, with what is to be sent of it.
struct Measure {
  Measure(ValueName value_name, bool of_histograms, const Arithmetic& arithmetic, bool ranked);

  std::string name;
  bool is_histogram;
  bool is_average;
  bool cumulative;
  double scale;
  std::vector<Quantity> quantities;  // none if it is dropped

  bool needs_samples = false;
  bool keeps_samples = false;
  /// Something else is worked out from it, so it counts even if it is dropped.
  bool is_operand = false;
  bool has_stacks = false;

  [[nodiscard]] bool is_wanted() const { return is_operand || !quantities.empty(); }
};

/// ".name", or nothing for no name.
std::string name_suffix(std::string_view name);

}  // namespace fifomux
