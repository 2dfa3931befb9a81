#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/units.hpp"

/// The lines that fifomux-run puts among a tracer's. fifomux-run(1) gives their form.
namespace fifomux::mark {

/// No key and no file name can hold a NUL, so none can forge this.
inline constexpr std::string_view kOpening{"\0fifomux/", 9};
inline constexpr std::size_t kLongest = 1024;

/// When the lines that follow were printed.
struct Time {
  WallTime at;
  std::int64_t run = 0;   // grows with each start of a tracer
  std::int64_t tick = 0;  // and this by one with each tick
};

struct Start {
  std::int64_t pid = 0;
};

struct End {
  enum class Cause : std::uint8_t { kItself, kStop, kRenewal, kMaxValue = kRenewal };

  [[nodiscard]] bool is_failure() const {
    return cause == Cause::kItself && (status != 0 || signal != 0);
  }
  /// Such as "exited with status 3".
  [[nodiscard]] std::string text() const;
  void persist(auto& archive) { archive(status, signal, cause); }

  std::int64_t status = 0;
  std::int64_t signal = 0;  // that killed it, or 0
  Cause cause = Cause::kItself;
  bool is_torn = false;  // its last line had no newline, and is left out
};

/// Whole ticks are missing here.
struct Lost {
  std::int64_t ticks = 0;
  std::int64_t lines = 0;
};

/// Declares what is printed from here to the next Aggregation or Tick.
struct Aggregation {
  enum class Kind : std::uint8_t { kSum, kMean, kMin, kMax, kLevel, kMaxValue = kLevel };

  void persist(auto& archive) { archive(name, kind, is_running, names_itself); }

  std::string name;
  Kind kind = Kind::kSum;
  bool is_running = false;    // its values are totals since the Start
  bool names_itself = false;  // in each entry, as a bpftrace map does
};

/// Ends the aggregations of one tick.
struct Tick {};

/// The Start or the tick that follows has been sent before, or was lost. It only tells from where
/// the running totals go on, or under which header the rows stand.
struct Baseline {};

/// A line of the tracer that is no data, whatever it looks like.
struct Message {
  std::string text;
};

/// A type of mark from a later release, which is safe to pass over.
struct Unknown {};

using Mark = std::variant<Time, Start, End, Lost, Aggregation, Tick, Baseline, Message, Unknown>;

/// With its newline.
std::string line_of(const Mark& mark);
/// `line` begins with kOpening, and has no newline. Nothing if it is damaged, or of another
/// version.
std::optional<Mark> read(std::string_view line);

}  // namespace fifomux::mark
