#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "parse/parser.hpp"
#include "pipeline/aggregators.hpp"
#include "pipeline/flow.hpp"
#include "pipeline/mark_reader.hpp"

namespace fifomux {

/// Takes one input's bytes to its aggregators. It owns the parser, tells the parser what a silence
/// means, and tells the aggregators when each block was printed.
class Intake final : private ParseReport, private MarkReader::Input {
 public:
  /// These belong to its pipeline, which must outlive it.
  struct Parts {
    InputKind kind;
    const PipelineSettings& settings;
    ParseScratch& scratch;
    Aggregators& aggregators;
    WindowReceiver& warnings;
    Health& health;
    Liveness& liveness;
    PipelineOutput& output;
  };

  Intake(Parts parts, Moment now);

  /// Makes a new parser, with the current settings.
  void start_parser();
  /// The same, keeping only the header: a failed allocation may have left the rest half changed.
  void start_afresh();
  /// Calls back whenever time moves on, before any rows are read at the new time.
  void on_time(std::function<void()> callback) { on_time_ = std::move(callback); }
  using ParseReport::set_explaining;

  /// See Pipeline::receive().
  std::size_t read(std::string_view bytes, Moment now, std::function<bool()> turn_is_over);
  /// If they ended `inside_line`, the rest of that is passed over.
  void lose_bytes(bool inside_line);
  void count_torn_line(std::string_view text) { skipped({text, 0}, Skip::kUnfinished); }
  void end_of_writer();
  /// The input has ended.
  void finish();

  void advance(Moment now);
  [[nodiscard]] Instant deadline(Moment now) const;
  void set_held_up(bool held_up, Moment now);
  /// Gives the aggregators the time, without ending any block for silence.
  void set_time(Moment now);
  /// When what is being read was printed.
  [[nodiscard]] Moment time(Moment now) const { return clock_.time(now); }
  [[nodiscard]] bool is_idle(Moment now) const;

  void persist(Archive& archive);
  /// Undoes a load that has failed.
  void forget_marks();
  void joined_midway() { marks_.joined_midway(); }
  /// Nobody has read since then, and bytes are waiting.
  void expect_backlog(Instant since, Instant now);
  /// The same, when the last reader left no saved state.
  void expect_backlog_without_state(Moment since);
  /// See Pipeline.
  void go_on_from(const std::optional<std::string>& bookmark);

  [[nodiscard]] Parser& parser() const override { return *parser_; }
  [[nodiscard]] bool has_runner() const { return marks_.has_runner(); }
  [[nodiscard]] std::uint64_t rows() const { return rows_of_earlier_parsers_ + parser_->rows(); }
  [[nodiscard]] std::uint64_t blocks() const {
    return aggregator().block_count() - inherited_blocks_;
  }

 private:
  void skipped(const Line& line, Skip why) override;
  void tracer_said(const Line& line, const Diagnostic& diagnostic) override;
  void time_printed(const TimeLine& line) override;
  void advise(Advice advice, std::string_view text) override;
  void explained(const Line& line, std::string_view meaning) override;

  std::size_t read_text(std::string_view bytes) override;
  std::size_t feed_parser(std::string_view bytes) override;
  [[nodiscard]] bool turn_is_over() const override { return turn_is_over_ && turn_is_over_(); }
  void pass_printed_silence() override;
  void end_of_text() override;
  void miss_ticks() override { parts_.aggregators.miss_ticks(); }
  [[nodiscard]] WallTime earliest_time() const override { return aggregator().earliest_time(); }

  [[nodiscard]] Aggregator& aggregator() const { return parts_.aggregators.main(); }
  [[nodiscard]] bool silence_counts() const { return parts_.kind != InputKind::kFile && !held_up_; }
  /// The lines after a baseline mark were sent or counted before, and must not be reported again.
  [[nodiscard]] bool is_in_baseline() const {
    return declared_.use() == DeclaredBlocks::Use::kBaseline;
  }
  std::size_t feed_backlog(std::string_view bytes);
  void end_silent_blocks();
  void fall_silent();
  void settle();
  void end_burst();
  void note_new_blocks();
  void take_ending_from_parser();

  Parts parts_;
  std::function<void()> on_time_;
  std::function<bool()> turn_is_over_;  // of the last read, if that was in turns
  DeclaredBlocks declared_;
  std::unique_ptr<Parser> parser_;
  PrintedClock clock_;
  MarkReader marks_;

  Moment now_;
  std::optional<Timestamp> last_printed_;
  Flow flow_;
  /// Where the bytes so far have ended.
  enum class Ending : std::uint8_t { kWriterLeft, kAtLineEnd, kInsideLine };
  Ending ending_ = Ending::kWriterLeft;
  /// What has come since the last silence. Only kRoutine shows that the tracer is tracing, and so
  /// that a burst with no rows was an empty tick.
  enum class Burst : std::uint8_t {
    kNewWriter,  // nothing yet from this writer
    kNone,
    kRoutine,
    kMessages,  // a skipped line, a message of the tracer's, or a new writer's first text
    kMaxValue = kMessages,
  };
  Burst burst_ = Burst::kNewWriter;
  bool held_up_ = false;

  std::uint64_t rows_of_earlier_parsers_ = 0;
  std::uint64_t inherited_blocks_ = 0;
  std::uint64_t blocks_noted_ = 0;
};

}  // namespace fifomux
