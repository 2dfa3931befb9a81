#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "run/tick_writer.hpp"

namespace fifomux::run {

/// Turns the cues among a tracer's lines into marks, and gathers the aggregations that they
/// announce into whole ticks. Other lines pass through.
class CueReader {
 public:
  /// What the cues have told of this run of the command.
  struct Progress {
    bool is_read = false;      // a wrapper has started a tracer, and its script has been read
    bool is_added_to = false;  // and will print cues
    bool has_begun = false;    // it has printed one, so it has compiled
    bool is_exiting = false;
    /// The name of an aggregation whose running totals are about to pass bpftrace's limit, or ours.
    std::optional<std::string> nearly_full;
  };

  /// A tick of `most_held` bytes or more is lost.
  CueReader(Bytes most_held, TickWriter& out) : most_held_(most_held), out_(out) {}

  /// The command has started. The token is empty if it prints no cues.
  void start(std::string token);
  /// `lines` are whole.
  void read(std::string_view lines, Moment printed);
  /// The tracer has ended, so an unfinished tick is lost.
  void end();

  [[nodiscard]] bool has_cue(std::string_view line) const {
    return !token_.empty() && line.find(token_) != std::string_view::npos;
  }
  [[nodiscard]] bool has_unfinished_line() const {
    return !unfinished_.empty() && !is_unfinished_text_;
  }
  [[nodiscard]] const Progress& progress() const { return progress_; }
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

 private:
  /// What the last cue has announced.
  enum class Region : std::uint8_t { kNone, kText, kOwnForm, kAggregation };

  /// The printings of one tick, as far as they have come.
  struct Totals {
    Moment printed;
    std::string text;
    std::size_t lines = 0;
    std::vector<mark::Aggregation> declared;
    std::int64_t keys = 0;  // in the last of those so far
  };

  void read_line_with_token(std::string_view line, Moment printed);
  void read_cue(std::string_view words, std::string_view before, Moment printed);
  void begin_aggregation(const mark::Aggregation& aggregation, Moment printed);
  void take_lines(std::string_view lines, Moment printed);
  void pass_on(std::string_view lines, bool is_text, Moment printed);
  Totals& totals(Moment printed) { return totals_ ? *totals_ : totals_.emplace(Totals{printed}); }
  void count_keys(Totals& totals, std::string_view lines);
  void end_totals();
  [[nodiscard]] std::string cleaned(std::string_view text) const;

  Bytes most_held_;
  TickWriter& out_;
  std::string token_;
  Progress progress_;
  std::vector<std::string> notes_;
  Region region_ = Region::kNone;
  std::string unfinished_;  // the start of a line that a cue has interrupted
  bool is_unfinished_text_ = false;
  bool has_ended_line_ = false;  // that the newline of a printa() would have ended
  std::optional<Totals> totals_;
};

}  // namespace fifomux::run
