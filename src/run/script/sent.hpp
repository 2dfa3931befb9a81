#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "metric/mark.hpp"
#include "run/script/aggregation.hpp"
#include "run/script/companions.hpp"
#include "run/script/edits.hpp"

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

/// An aggregation that is sent.
struct Sent {
  const Aggregation* of;
  mark::Aggregation mark;
  Companions companions;
  bool is_cleared_by_us = false;
};

/// Decides which of `all` are sent, how they are declared, and whether they need a timer. Adds
/// their companions, and the notes on them, to `additions`.
std::vector<Sent> select_sent(const Script& script, const std::vector<Aggregation>& all,
                              const AdditionSettings& settings, Additions& additions);

}  // namespace fifomux::run
