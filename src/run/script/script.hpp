#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/script/code.hpp"
#include "run/script/constants.hpp"

namespace fifomux::run {

enum class Language : std::uint8_t { kD, kBpftrace };

/// When a clause runs. With several probes, it counts as the last of these that it has.
enum class When : std::uint8_t { kBegin, kEnd, kEvent, kTimer };

struct Clause {
  struct Probe {
    Extent extent;
    When when;
    std::string name;  // spelt alike wherever it stands
  };

  [[nodiscard]] bool has_end() const {
    return std::ranges::count(probes, When::kEnd, &Probe::when) > 0;
  }

  std::vector<Probe> probes;
  Extent predicate;
  Extent body;
  When when = When::kBegin;
};

/// A statement, or a branch of one such as `verbose ? printa(@) : 1`.
struct Statement {
  Extent extent;
  std::string condition;      // of that branch
  bool needs_braces = false;  // before another can stand beside it
};

/// One call or assignment, with where it stands.
struct Action {
  [[nodiscard]] bool is_running() const { return clause->when > When::kEnd; }
  /// Whether this happens whenever `other` does, as far as the text shows.
  [[nodiscard]] bool goes_with(const Action& other) const;

  const Clause* clause = nullptr;
  std::vector<std::string> conditions;  // all that it stands under
  Statement statement;
  std::optional<Statement> macro_call;  // the outermost, if it is in a macro
  Extent function;                      // its name
  std::vector<Extent> arguments;
  Extent call;
  std::optional<std::size_t> loop;  // where the outermost that it is in begins
  bool is_dead = false;             // a constant switches it off
};

/// What one action does with one aggregation or map.
struct Use : Action {
  enum class Kind : std::uint8_t {
    kAggregate,
    kAdd,
    kSubtract,
    kAssign,
    kAssignZero,  // to a map with no key
    kRead,
    kPrint,
    kClear,
    kTrim,  // to its greatest values
    kDelete,
    kNormalize,
  };

  Kind kind = Kind::kRead;
  Extent name;                    // with the @
  Extent subscript;               // with its brackets
  std::vector<std::string> keys;  // as they are once macros are expanded
  std::string map;                // the same, and without the @
  bool is_by_value = false;       // a printing of its values, as with printf()
};

/// What can be told of a D or a bpftrace script without fully parsing it.
struct Script {
  Script(std::string text, Language of);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  [[nodiscard]] std::string_view function_of(const Action& action) const {
    return code.bare(action.function);
  }

  Language language;
  Code code;
  Constants constants;
  std::deque<Clause> clauses;
  std::vector<Extent> declarations;  // all that is no clause and no macro
  std::vector<Use> uses;             // in the order of the text
  std::vector<Action> outputs;       // the calls that print anything but a whole map
  std::vector<Action> exits;
};

}  // namespace fifomux::run
