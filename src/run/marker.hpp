#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/units.hpp"
#include "metric/mark.hpp"
#include "run/cues.hpp"
#include "run/tick_buffer.hpp"

namespace fifomux::run {

/// Writes ticks into a buffer, each with a mark of its time and its number.
class TickWriter {
 public:
  /// Output that never pauses is cut into ticks of `longest_tick` to twice that.
  TickWriter(Bytes longest_tick, TickBuffer& out) : longest_tick_(longest_tick), out_(out) {}

  void start(std::int64_t pid, Moment now);
  void end(const mark::End& end, Moment now);
  void message(std::string_view line, Moment now);
  /// Whole lines. Their timing decides whether they begin a tick.
  void add_lines(std::string_view lines, Moment printed);
  /// One whole tick of declared aggregations. `lines` of the text are the tracer's.
  void add_totals(const std::string& text, std::size_t lines, Moment printed);
  /// Leaves a mark for a tick that was too large, or unfinished.
  void lose_tick(std::size_t lines);

 private:
  bool begins_tick(std::string_view lines, Moment printed);
  void begin_tick(TickBuffer::Kind kind, Moment printed);
  void mark_time(Moment printed);

  Bytes longest_tick_;
  TickBuffer& out_;
  std::int64_t run_ = 0;
  std::int64_t tick_ = -1;
  std::optional<Instant> last_lines_;  // when lines last came, if more may join their tick
  Instant::duration usual_gap_{};      // between ticks
  Instant last_time_mark_;
};

/// Turns the cues among a tracer's lines into marks, and gathers the aggregations that they
/// announce into whole ticks. Other lines pass through.
class CueReader {
 public:
  /// A tick of `most_held` bytes or more is lost.
  CueReader(Cues cues, Bytes most_held, TickWriter& out)
      : cues_(std::move(cues)), most_held_(most_held), out_(out) {}

  /// The tracer has started.
  void start();
  /// `lines` are whole.
  void read(std::string_view lines, Moment printed);
  /// The tracer has ended, so an unfinished tick is lost.
  void end();

  [[nodiscard]] bool has_cue(std::string_view line) const {
    return line.find(cues_.token) != std::string_view::npos;
  }
  [[nodiscard]] bool has_unfinished_line() const { return !before_cue_.empty(); }
  /// The name of an aggregation whose running totals are about to pass bpftrace's limit, or ours.
  [[nodiscard]] const std::optional<std::string>& nearly_full() const { return nearly_full_; }

 private:
  /// The declared aggregations of one tick, as far as they have come.
  struct Totals {
    Moment printed;
    std::string text;
    std::size_t lines = 0;
    std::size_t aggregation = 0;  // the index of the one that is being printed
    std::size_t keys = 0;         // in that one so far
  };

  void read_line(std::string_view line, Moment printed);
  void read_cue(std::string_view word, Moment printed);
  void add_to_totals(std::string_view line);
  void end_totals();

  Cues cues_;
  Bytes most_held_;
  TickWriter& out_;
  std::string before_cue_;  // the start of a line that a cue has interrupted
  std::optional<Totals> totals_;
  bool is_exiting_ = false;
  std::optional<std::string> nearly_full_;
};

/// Turns a tracer's bytes into ticks with marks. It gathers whole lines, and passes them through a
/// CueReader to a TickWriter. No I/O, and time is passed in.
class Marker {
 public:
  /// `buffer_size` is that of `out`.
  Marker(Cues cues, Bytes buffer_size, TickBuffer& out);

  void start(std::int64_t pid, Moment now);
  void feed(std::string_view bytes, Moment now);
  /// A line that is no data.
  void message(std::string_view line, Moment now) { ticks_.message(line, now); }
  void end(mark::End end, Moment now);

  /// Passes on the whole lines that wait for an unfinished one. Call it at deadline().
  void release_lines();
  [[nodiscard]] std::optional<Instant> deadline() const;

  [[nodiscard]] const CueReader& cues() const { return cues_; }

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
