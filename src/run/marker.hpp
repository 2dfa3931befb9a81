#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "run/cues.hpp"
#include "run/tick_buffer.hpp"

namespace fifomux::run {

/// Makes whole lines and ticks of a tracer's bytes, and puts the marks among them. No I/O, and time
/// is passed in.
class Marker {
 public:
  /// `buffer_size` is that of `out`.
  Marker(Cues cues, Bytes buffer_size, TickBuffer& out);

  void start(std::int64_t pid, Moment now);
  void feed(std::string_view bytes, Moment now);
  /// A line that is no data.
  void message(std::string_view line, Moment now);
  void end(mark::End end, Moment now);

  [[nodiscard]] bool has_cue(std::string_view line) const {
    return line.find(cues_.token) != std::string_view::npos;
  }

  /// Call it at deadline().
  void release_lines();
  [[nodiscard]] std::optional<Instant> deadline() const;

  /// The name of an aggregation whose running totals are about to outgrow the tracer, or us.
  [[nodiscard]] const std::optional<std::string>& nearly_full() const { return nearly_full_; }

 private:
  /// The declared aggregations of one tick, as far as they have come.
  struct Totals {
    Moment printed;
    std::string text;
    std::size_t lines = 0;
    std::size_t aggregation = 0;  // the index of the last
    std::size_t keys = 0;         // of that
  };

  void read_line(std::string_view line, Moment printed);
  void read_cue(std::string_view word, Moment printed);
  void add_to_totals(std::string_view line);
  void end_totals();
  void pass_lines(std::string_view lines, Moment printed);
  bool begins_tick(std::string_view lines, Moment printed);
  void begin_tick(TickBuffer::Kind kind, Moment printed);
  void mark_time(Moment printed);

  Cues cues_;
  Bytes longest_tick_;  // where nothing shows that it ends
  Bytes most_held_;     // of one line, or of one tick's totals
  TickBuffer& out_;

  std::int64_t run_ = 0;
  std::int64_t tick_ = -1;
  std::string held_;            // until it ends with a newline
  std::size_t whole_size_ = 0;  // of its lines
  Moment held_since_;
  bool is_skipping_line_ = false;

  std::string before_cue_;  // the start of a line that a cue has interrupted
  std::optional<Totals> totals_;
  bool is_exiting_ = false;
  std::optional<std::string> nearly_full_;

  std::optional<Instant> last_lines_;  // if the last tick can go on
  Instant::duration usual_gap_{};
  Instant last_time_mark_;
};

}  // namespace fifomux::run
