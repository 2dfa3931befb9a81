#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/lexer.hpp"

namespace fifomux::run {

/// What a lexer can tell of a D or a bpftrace script, whose syntax is alike as far as that goes.
struct Script {
  explicit Script(std::string_view text);

  struct Aggregation {
    enum class Function : std::uint8_t {
      kSum,  // counts, histograms and increments too
      kAvg,
      kStddev,
      kMin,
      kMax,
      kUpAndDown,
    };

    std::string name;  // without the @
    Function function = Function::kSum;
    bool is_read = false;      // so it must be left as it is
    bool has_symbols = false;  // of a process, in its keys
    bool is_normalized = false;
    bool is_zeroed_at_end = false;
    std::vector<Extent> calls;  // the names of its function
  };
  /// A clause that END is a probe of.
  struct End {
    Extent clause;
    Extent probe;  // with a comma, if it has others
    bool is_alone = true;
    Extent predicate;
    Extent body;
  };

  std::vector<Aggregation> aggregations;
  /// The names of those that the script resets as it goes, and so uses as scratch.
  std::vector<std::string> scratch;
  bool prints_while_running = false;  // some aggregation
  std::optional<End> end;
};

}  // namespace fifomux::run
