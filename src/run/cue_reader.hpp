#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/units.hpp"
#include "run/cues.hpp"
#include "run/tick_writer.hpp"

namespace fifomux::run {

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

}  // namespace fifomux::run
