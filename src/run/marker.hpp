#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.hpp"
#include "metric/mark.hpp"
#include "run/cue_reader.hpp"
#include "run/tick_writer.hpp"

namespace fifomux::run {

/// Turns a tracer's bytes into ticks with marks. It gathers whole lines, and passes them through a
/// CueReader to a TickWriter. No I/O, and time is passed in.
class Marker {
 public:
  /// `buffer_size` is that of `out`.
  Marker(Bytes buffer_size, TickBuffer& out);

  /// `token` is that of its cues, if it prints any.
  void start(mark::Start tracer, std::string token, Moment now);
  void feed(std::string_view bytes, Moment now);
  /// A line that is no data.
  void message(std::string_view line, Moment now) { ticks_.message(line, now); }
  void end(mark::End end, Moment now);

  /// Passes on the whole lines that wait for an unfinished one. Call it at deadline().
  void release_lines();
  [[nodiscard]] std::optional<Instant> deadline() const;

  [[nodiscard]] CueReader& cues() { return cues_; }

 private:
  Bytes longest_tick_;
  Bytes most_held_;  // of one line, or of one tick's aggregations
  TickWriter ticks_;
  CueReader cues_;

  std::string held_;            // waits until it ends with a newline
  std::size_t whole_size_ = 0;  // of the whole lines in it
  Moment held_since_;
  bool is_skipping_line_ = false;  // one that is too long
};

}  // namespace fifomux::run
