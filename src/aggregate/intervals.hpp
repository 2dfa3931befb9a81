#pragma once

#include <optional>

#include "aggregate/context.hpp"

namespace fifomux {

/// Says when the windows of an input end under `--interval`. An interval begins with its first
/// block, so a silent input has none.
class Intervals {
 public:
  /// Whether the context's time is from our own clock, or from the tracer's time lines.
  enum class Time : bool { kOwn, kPrinted };

  explicit Intervals(const AggregateContext& context) : context_(context) {}

  /// Does nothing if one is open, or windows go by chunks.
  void open(Time time);
  /// The end of the open interval.
  [[nodiscard]] std::optional<WallTime> end() const { return end_; }
  [[nodiscard]] std::optional<WallTime> last_end() const { return last_end_; }
  /// A block that straddles the end is waited for, so that one tick is not split between windows.
  [[nodiscard]] std::optional<WallTime> deadline(bool is_in_block) const;
  /// Ends the open one if it is due, and returns the time of its windows.
  std::optional<Timestamp> close_if_due(Time time, bool is_in_block);
  void cut() { end_.reset(); }

  void persist(auto& archive) { archive(end_, last_end_); }

 private:
  [[nodiscard]] bool is_taken(WallTime end, Time time) const;

  const AggregateContext& context_;
  std::optional<WallTime> end_;
  std::optional<WallTime> last_end_;
};

}  // namespace fifomux
