#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "metric/mark.hpp"
#include "run/script/script.hpp"

namespace fifomux::run {

/// What a script's uses of one aggregation or map say of its numbers.
struct Aggregation {
  /// What happens to it between two of the script's printings.
  enum class Between : std::uint8_t { kKept, kCleared, kTrimmed, kInDoubt };

  /// In the order of their first use.
  static std::vector<Aggregation> all_of(const Script& script);

  [[nodiscard]] std::vector<const Use*> uses_of(Use::Kind wanted) const;
  [[nodiscard]] bool has(Use::Kind wanted) const { return !uses_of(wanted).empty(); }
  /// Whether it has such a use outside BEGIN and END.
  [[nodiscard]] bool has_running(Use::Kind wanted) const;
  [[nodiscard]] bool is_histogram() const {
    return function.ends_with("quantize") || function.ends_with("hist");
  }
  [[nodiscard]] bool is_cleared_at_end() const;
  /// Whether this printing shows again what one just before it has.
  [[nodiscard]] bool is_repeat(const Use& print) const;

  std::string name;  // without the @
  std::vector<const Use*> uses;
  std::string_view function;      // that aggregates it, if any
  std::vector<std::string> keys;  // their names, or ""
  mark::Meaning::Kind kind = mark::Meaning::Kind::kSum;
  Between between = Between::kKept;
  bool counts = false;       // it is aggregated, incremented or decremented, and so is no plain map
  bool is_reset = false;     // in any way, while the script runs
  bool has_symbols = false;  // of a process in its keys, which print differently once that is gone
};

/// What normalize(), or the third argument of print(), divides by.
Extent divisor_of(const Script& script, const Use& use);

}  // namespace fifomux::run
