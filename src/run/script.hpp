#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fifomux::run {

/// A part of a script's text.
struct Extent {
  [[nodiscard]] std::string_view in(std::string_view text) const {
    return text.substr(begin, end - begin);
  }

  std::size_t begin = 0;
  std::size_t end = 0;
};

/// What can be told of a D or a bpftrace script without fully parsing it.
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
    bool is_read = false;      // by the script, so it must not be cleared
    bool has_symbols = false;  // its keys have a process's stacks or symbols
    bool is_normalized = false;
    bool is_zeroed_at_end = false;
    std::vector<Extent> calls;  // where its function's name stands
  };
  /// A clause that has END among its probes.
  struct End {
    Extent clause;
    Extent probe;  // with a comma, if the clause has other probes
    bool is_alone = true;
    Extent predicate;
    Extent body;
  };

  std::vector<Aggregation> aggregations;
  /// The names of those that the script resets as it goes, and so uses as scratch.
  std::vector<std::string> scratch;
  bool prints_while_running = false;  // it prints an aggregation outside BEGIN and END
  std::optional<End> end;
};

}  // namespace fifomux::run
