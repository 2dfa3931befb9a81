#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "run/script/edits.hpp"
#include "run/script/script.hpp"

namespace fifomux::run {

struct AdditionSettings {
  std::string token;    // of the cues
  Duration every{};     // zero if the script is left to its own pace
  bool clears = false;  // even what adds up
  bool sums = false;    // of histograms' values
  bool is_json = false;
  std::int64_t most_keys = 0;  // of a map of bpftrace, unless the script says otherwise
};

struct Additions {
  Edits edits;
  std::string clauses;  // to go after the script; if empty, there are no edits either
  std::vector<std::string> notes;
  bool has_timer = false;
  bool prints_by_itself = false;
};

/// What makes a script declare each aggregation that it prints, and print those that it does not.
Additions additions_to(const Script& script, const AdditionSettings& settings);

}  // namespace fifomux::run
