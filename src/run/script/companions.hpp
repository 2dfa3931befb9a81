#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "run/script/aggregation.hpp"
#include "run/script/edits.hpp"

namespace fifomux::run {

/// The aggregations that are kept beside one of a script's, for what it does not print. Each is
/// named with its @, or is empty.
struct Companions {
  /// All of them, and `own`, once each.
  [[nodiscard]] std::vector<std::string> with(const std::string& own) const;

  std::string count;  // of the events of an avg() in D
  std::string total;
  std::string sums;  // of a histogram's values
  /// A mean comes with its count and its total, from which that of any period follows.
  bool weighs_mean = false;
  std::int64_t divisor = 1;  // of such a mean
};

/// Changes how the script keeps an aggregation, where what it would print is too little or wrong.
/// If `is_ours`, the script's own printings and its END do not count.
Companions add_companions(const Script& script, const Aggregation& aggregation, bool sums,
                          bool is_ours, Edits& edits);

}  // namespace fifomux::run
