#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "run/cues.hpp"
#include "run/script.hpp"

// The code that --every adds to a script.

namespace fifomux::run {

struct Timing {
  Duration every;
  bool clears = false;  // even what adds up
};

/// Programs for `dtrace -n`, on either side of the script's own.
struct DClauses {
  std::string before;
  std::string after;
};

// These two add the aggregations that they print to `cues`.

DClauses d_clauses(const Script& script, Timing timing, Cues& cues);
/// A copy of `text`, with a timer probe and an END.
std::string bpftrace_program(std::string text, const Script& script, Timing timing, Cues& cues);

}  // namespace fifomux::run
