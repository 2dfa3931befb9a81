#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "metric/mark.hpp"

namespace fifomux::run {

/// The lines that an added clause prints, and that become marks. Each is the token, and then the
/// index of the aggregation that follows, or one of these words.
struct Cues {
  static constexpr std::string_view kTick = "tick";
  static constexpr std::string_view kExit = "exit";  // the rest is printed because the tracer ends

  std::string token;  // random, so that no key contains it
  std::vector<mark::Aggregation> aggregations;
  std::size_t most_keys = 0;  // in one aggregation; 0 for no limit
};

}  // namespace fifomux::run
