#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "metric/mark.hpp"
#include "base/units.hpp"
#include "parse/mark_cutter.hpp"
#include "parse/parser.hpp"
#include "pipeline/declared_blocks.hpp"
#include "pipeline/health.hpp"
#include "pipeline/liveness.hpp"
#include "pipeline/printed_clock.hpp"

namespace fifomux {

/// Does what the marks among one input's bytes say, and passes on the rest.
class MarkReader {
 public:
  class Input {
   public:
    virtual ~Input() = default;

    // These two return how many of the bytes they have left, because the input's turn is over.
    virtual std::size_t read_text(std::string_view bytes) = 0;
    virtual std::size_t feed_parser(std::string_view bytes) = 0;
    [[nodiscard]] virtual bool turn_is_over() const = 0;
    /// The clock has moved on, and nothing was printed meanwhile.
    virtual void pass_printed_silence() = 0;
    virtual void end_of_text() = 0;
    // See Aggregator for these two.
    virtual void miss_ticks() = 0;
    [[nodiscard]] virtual WallTime earliest_time() const = 0;
    [[nodiscard]] virtual Parser& parser() const = 0;
  };
  /// All must outlive it.
  struct Parts {
    Input& input;
    ParseReport& report;
    PrintedClock& clock;
    DeclaredBlocks& declared;
    Liveness& liveness;
    Health& health;
  };

  /// With `expects_every_tick`, as for a followed file, any ticks before the first that it gets
  /// count as missing.
  MarkReader(Parts parts, bool expects_every_tick)
      : parts_(parts), last_tick_(expects_every_tick ? std::optional(-1) : std::nullopt) {}

  /// Returns how many of the bytes are left for another turn.
  std::size_t read(std::string_view bytes, Moment now);
  /// The first bytes may be the rest of a tick whose marks we have missed.
  void joined_midway();
  /// Warns if the marks are always old. Call it after a silence, which rules out a backlog.
  void check_clock();
  void lose_bytes();
  void end_of_writer();

  /// Whether fifomux-run is at the other end.
  [[nodiscard]] bool has_runner() const { return run_.has_value(); }
  void persist(auto& archive) {
    archive(cutter_, run_, last_tick_, may_be_in_tick_, needs_header_);
  }

 private:
  [[nodiscard]] std::size_t read_baseline(std::string_view text) const;
  void change_run(std::int64_t run);
  void check_for_gap(std::int64_t tick);
  void read_mark(std::string_view line);
  void apply(const mark::Time& time);
  void apply(const mark::Start& start);
  void apply(const mark::End& end);
  void apply(const mark::Lost& lost);
  void apply(mark::Aggregation& aggregation);
  void apply(const mark::Tick& tick);
  void apply(const mark::Baseline& baseline);
  void apply(const mark::Message& message);
  void apply(const mark::Unknown& /*unknown*/) {}
  void end_block() const;
  void end_tracer();

  Parts parts_;
  MarkCutter cutter_;
  Moment now_;
  std::optional<std::int64_t> run_;
  std::optional<std::int64_t> last_tick_;
  unsigned unknown_messages_ = 0;  // before any row
  bool may_be_in_tick_ = false;
  bool needs_header_ = false;  // so the lines of a baseline are to be parsed
};

}  // namespace fifomux
