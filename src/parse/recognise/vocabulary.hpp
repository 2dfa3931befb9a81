#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "parse/cells/cell.hpp"
#include "parse/tools/column.hpp"

// What the words over a column say of it. Identifiers are nearly a closed set and measures an open
// one, so a numeric column whose heading is not known here is taken for a measure.

namespace fifomux::table {

/// Code compares ranges of these, so their order matters.
enum class Sense : std::uint8_t {
  kUnknown,
  kProse,  // belongs in a sentence, and seldom in a header
  kTime,
  // These tell rows apart, but have too many values to name a series.
  kProcessId,
  kPort,
  kEndpoint,  // an address with its port
  kShortLivedId,
  kAddress,
  kUser,
  kFreeText,
  // These name a series.
  kSmallId,
  kLabel,
  // The measures.
  kCount,     // of what the row sums up
  kAmount,    // of other things
  kSize,      // of one event, or of many
  kDuration,  // the same
  kLatency,   // of one event, or the mean of many
  kLevel,
  kAverage,
  kMinimum,
  kMaximum,
};

constexpr bool is_measure(Sense sense) { return sense >= Sense::kCount; }

/// What the vocabulary knows of one heading.
struct Term {
  Sense sense = Sense::kUnknown;
  Unit unit;
  /// The heading is as often an abbreviation for some measure, as `id` is for idle.
  bool is_doubtful = false;
  /// It is so seldom a key that it shows its line to be a header, even with no row under it.
  bool suggests_header = false;
  /// Among measures, or as the only number, it is one too: ERR is a code or a count.
  bool may_be_measure = false;
  /// Nothing but a last s says that it is an amount.
  bool is_only_plural = false;
  /// It is a size of something, as MEMORY(bytes) is.
  bool has_unknown_subject = false;
};

Term look_up(std::string_view heading);
/// Whether a word in lower case is, by itself, one that tools put over a column.
bool is_known_word(std::string_view word);
/// See Term::suggests_header.
bool suggests_header(std::string_view word);
/// Whether a number after it is an identifier, such as a PID or a port, and not an amount.
bool names_identifier(std::string_view word);

}  // namespace fifomux::table
