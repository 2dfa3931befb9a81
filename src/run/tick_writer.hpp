#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.hpp"
#include "metric/mark.hpp"
#include "run/tick_buffer.hpp"

namespace fifomux::run {

/// Whole lines, between the marks that say that they are a script's own text.
std::string as_text(std::string_view lines);

/// Writes ticks into a buffer, each with a mark of its time and its number.
class TickWriter {
 public:
  /// Output that never pauses is cut into ticks of `longest_tick` to twice that.
  TickWriter(Bytes longest_tick, TickBuffer& out) : longest_tick_(longest_tick), out_(out) {}

  void start(mark::Start tracer, Moment now);
  /// The same process has started another tracer.
  void start_again(Moment now) { start(start_, now); }
  void end(const mark::End& end, Moment now);
  void message(std::string_view line, Moment now);
  /// Whole lines. Their timing decides whether they begin a tick.
  void add_lines(std::string_view lines, bool is_text, Moment printed);
  /// One whole tick of the aggregations with these `names`. `lines` of the text are the tracer's.
  void add_totals(std::string names, const std::string& text, std::size_t lines, Moment printed);
  /// Leaves a mark for a tick that was too large, or unfinished.
  void lose_tick(std::size_t lines);

 private:
  bool begins_tick(std::string_view lines, Moment printed);
  void begin_tick(TickBuffer::Kind kind, Moment printed, std::string names = {});
  void mark_time(Moment printed);

  Bytes longest_tick_;
  TickBuffer& out_;
  mark::Start start_;
  std::int64_t run_ = 0;
  std::int64_t tick_ = -1;
  std::optional<Instant> last_lines_;  // when lines last came, if more may join their tick
  Instant::duration usual_gap_{};      // between ticks
  Instant last_time_mark_;
};

}  // namespace fifomux::run
