#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/aggregator.hpp"
#include "parse/parser.hpp"
#include "pipeline/declarations.hpp"
#include "pipeline/health.hpp"
#include "pipeline/liveness.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/zone.hpp"
#include "timing/clock.hpp"

namespace fifomux {

/// One input's whole way from bytes to closed windows:
///
///     marks -> Parser -> Declarations -> InputClock -> each Aggregator
///
/// It does no I/O and reads no clock. The daemon, the unit tests and the fuzzer all run this class.
/// pipeline.cpp takes the bytes and the silences, marks.cpp does what the marks say, and
/// handover.cpp carries it over reloads and restarts.
class Pipeline final : private WindowReceiver, private ParseReport, private MemoryGuard::Input {
 public:
  /// What an input keeps for life.
  struct Identity {
    InputKind kind = InputKind::kFifo;
    std::string path;                  // as the log speaks of it
    std::shared_ptr<Zone> zone;        // none on the host
    HistoryBudget* history = nullptr;  // which must outlive it
  };

  Pipeline(Identity identity, PipelineSettings settings, ParseScratch& scratch,
           PipelineOutput& output, Moment now);

  /// If the settings would change any point, the open windows are sent first. But if an earlier cut
  /// has already put those off, the new settings wait until they end.
  void configure(PipelineSettings settings, Moment now);
  /// With a reason, bytes are discarded and counted from now on. An empty one undoes that.
  void refuse(std::string reason, Moment now);

  /// Now and then it asks `turn_is_over`, if there is one, and may then stop. Returns how many of
  /// the bytes it has left, which are to be given to it again.
  std::size_t receive(std::string_view bytes, Moment now, std::function<bool()> turn_is_over = {});
  /// A writer has the FIFO open, though it may not have written.
  void writer_seen(Moment now) { liveness_.writer_seen(now.steady); }
  void end_of_writer(Moment now);
  /// Some bytes will never come. If they ended `inside_line`, the rest of that is passed over.
  void lose_bytes(bool inside_line);
  void count_truncation() { warn(Warning::kTruncated, 1); }
  /// Does what time calls for. Call it at next_deadline(), and now and then besides, so that an
  /// input that has fallen silent lets go of its series.
  void advance(Moment now);
  [[nodiscard]] std::optional<Instant> next_deadline(Moment now) const;
  /// While the reading is held up, silence means nothing.
  void set_held_up(bool held_up, Moment now);
  /// Sends everything, for good.
  void close(Moment now);
  /// Tells the output that no series of this input will come again.
  void release_series();

  /// Sends the open windows now, unless they are put off.
  void flush(Moment now);
  /// See Stamps. Nothing if no window is open.
  [[nodiscard]] std::optional<Stamps::PutOff> put_off() const;

  /// The whole state, from which a successor goes on as if nothing had happened.
  std::string save(Moment now);
  /// Closes without sending what was saved.
  void leave_to_successor();
  [[nodiscard]] bool has_unsent() const {
    return main_->has_open_window() || parser_->is_holding() || parser_->is_inside_entry();
  }
  /// Before any bytes. Returns false, with a warning, if the state cannot be used. Under changed
  /// settings it is as if a reload had followed.
  bool take_over(std::string_view saved, bool has_backlog);
  /// What a saved state belongs to: the path of its input, and the sinks that it was for.
  struct Label {
    [[nodiscard]] bool is_for_any(const std::vector<std::string>& of) const {
      return std::ranges::find_first_of(receivers, of) != receivers.end();
    }

    std::string path;
    std::vector<std::string> receivers;
  };
  // These two throw std::runtime_error.
  static Label label_of(std::string_view saved);
  /// Becomes the pipeline that was saved, settings and all. Returns the time of the saving.
  Moment load(std::string_view saved);

  /// Bytes were waiting when the input was opened, so the first block may lack its start.
  void joined_midway();
  /// The last reader `stopped` then, and has left no state. If it `may_have_cut` a window, nor
  /// could it say which times it took. Call it before any bytes.
  void follow_without_state(WallTime stopped, bool has_backlog, bool may_have_cut);
  /// See Parser. There is none amid a line that is being passed over.
  [[nodiscard]] std::optional<std::string> bookmark() const;
  void leave_at_bookmark() { parser_->leave_at_bookmark(); }
  /// With none, it goes on from the next newline.
  void go_on_from(const std::optional<std::string>& bookmark);
  void count_line_lost_at_handover();
  /// Takes the bytes before those that will be read, which show if the tracer has ended.
  void recall(std::string_view earlier, Moment now);

  /// The timestamps that a successor must avoid. Nothing if no sink would overwrite a point.
  [[nodiscard]] std::optional<TakenSeconds> taken_seconds() const;
  void keep_clear_of(const TakenSeconds& taken);

  /// Whether `fifomuxctl tap` wants each line explained.
  void set_tapped(bool is_tapped);
  /// Nothing if it keeps none.
  std::optional<HistoryPiece> read_history(HistoryCursor from, Moment now);

  [[nodiscard]] const std::string& path() const { return identity_.path; }
  [[nodiscard]] InputKind kind() const { return identity_.kind; }
  [[nodiscard]] bool is_closed() const { return closed_; }
  [[nodiscard]] Zone* zone() const { return identity_.zone.get(); }
  [[nodiscard]] const PipelineSettings& settings() const { return settings_; }
  [[nodiscard]] const Origin& origin() const { return settings_.origin; }
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  [[nodiscard]] const Health& health() const { return health_; }
  [[nodiscard]] const Liveness& liveness() const { return liveness_; }
  /// Its writer is a fifomux-run, which outlives the daemon.
  [[nodiscard]] bool has_runner() const { return run_.has_value(); }
  /// Its fifomux-run is in the same shell pipeline as we are. A Ctrl-C has then reached that too,
  /// and the tracer may still print its last totals.
  [[nodiscard]] bool may_print_at_exit() const {
    return has_runner() && identity_.kind == InputKind::kPipe;
  }
  [[nodiscard]] bool has_name(const std::string& glob) const { return main_->has_name(glob); }
  [[nodiscard]] bool is_inside_entry() const { return parser_->is_inside_entry(); }
  [[nodiscard]] Format format() const { return parser_->format(); }
  /// Who says what its numbers mean: "rules", "script", "tool NAME" or "guess". Empty with no rows.
  [[nodiscard]] std::string described_by() const;
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t rows() const { return rows_of_earlier_parsers_ + parser_->rows(); }
  [[nodiscard]] std::uint64_t blocks() const { return clock_.blocks() - inherited_blocks_; }
  [[nodiscard]] std::size_t series() const { return main_->series_count(); }
  [[nodiscard]] Bytes memory() const { return guard_.account().used(); }
  [[nodiscard]] double rows_per_second(Instant now) const { return rate_.per_second(rows(), now); }

 private:
  friend Release2;

  /// A second aggregator of the same blocks, for the local sinks, when a file also goes to a
  /// network sink. The main one then merges the windows that share a second, and this one does not.
  struct Local {
    Local(WindowSettings own, Pipeline& of);

    WindowSettings settings;
    Aggregator aggregator;
  };

  /// Settings that wait for the end of a window.
  struct NextSettings {
    PipelineSettings settings;
    Instant due;
  };

  /// Where the bytes so far have ended.
  enum class Ending : std::uint8_t { kWriterLeft, kAtLineEnd, kInsideLine };

  /// What has come since the last silence. Only kRoutine shows that the tracer is tracing, and so
  /// that a burst with no rows was an empty tick.
  enum class Burst : std::uint8_t {
    kNewWriter,  // nothing yet from this writer
    kNone,
    kRoutine,
    kMessages,  // a skipped line, a message of the tracer's, or a new writer's first text
    kMaxValue = kMessages,
  };

  void send(std::shared_ptr<const ClosedWindow> window, Audience audience) override;
  void warn(Warning warning, std::uint64_t count) override {
    health_.warn(warning, count, now_.steady);
  }
  void table_named(std::string_view name) override;

  void skipped(const Line& line, Skip why) override;
  void tracer_said(const Line& line, const Diagnostic& diagnostic) override;
  void time_printed(const TimeLine& line) override;
  [[nodiscard]] bool may_be_time(Timestamp time) const override;
  void advise(Advice advice, std::string_view text) override;
  void table_read(std::string_view tool, std::string_view how) override {
    health_.table_read(tool, how);
  }
  void unit_printed(std::string_view unit) override { main_->set_unit(unit); }
  void left_out_since_boot(std::uint64_t values) override {
    if (!is_in_baseline()) health_.left_out_since_boot(values);
  }
  void explained(const Line& line, std::string_view meaning) override;

  void reset(Moment now) override;
  bool release_if_idle(Moment now) override;

  [[nodiscard]] InputLog input_log() const { return {identity_.path, output_}; }
  [[nodiscard]] MemoryScope charged() const {
    return {guard_.account(), MemoryScope::Limit::kLenient};
  }
  /// Resets the input if `work` runs out of memory.
  template <typename Work>
  void guarded(Work work, MemoryScope::Limit limit = MemoryScope::Limit::kLenient) {
    try {
      const MemoryScope scope(guard_.account(), limit);
      work();
    } catch (const std::bad_alloc&) {
      reset(now_);
    }
    scratch_.trim();
  }
  template <typename Call>
  void for_each_aggregator(Call call) {
    std::invoke(call, *main_);
    if (local_) std::invoke(call, local_->aggregator);
  }

  void start_parser();
  void start_aggregators(Archive* saved = nullptr);
  void start_afresh();
  void check_rules();
  void prefetch() const;

  void set_now(Moment now) { clock_.set_now(now_ = now); }
  [[nodiscard]] bool silence_counts() const {
    return identity_.kind != InputKind::kFile && !held_up_;
  }
  [[nodiscard]] bool turn_is_over() const { return turn_is_over_ && turn_is_over_(); }
  // These return how many of the bytes they have left, because the turn is over.
  std::size_t parse(std::string_view bytes);
  std::size_t read_marked(std::string_view bytes);
  std::size_t read_text(std::string_view bytes);
  std::size_t feed_parser(std::string_view bytes);
  void discard(std::string_view bytes, std::string_view why);
  void pass_over(bool inside_line);
  void end_silent_blocks();
  void end_burst();
  void end_of_text();
  void note_new_blocks();
  void take_ending_from_parser();

  /// The lines after a baseline mark were sent or counted before, and must not be reported again.
  [[nodiscard]] bool is_in_baseline() const {
    return declared_.use() == Declarations::Use::kBaseline;
  }
  void read_mark(std::string_view line);
  void obey(const mark::Time& time);
  void obey(const mark::Start& start);
  void obey(const mark::End& end);
  void obey(const mark::Lost& lost);
  void obey(const mark::Aggregation& aggregation);
  void obey(const mark::Text& text);
  void obey(const mark::Data& /*data*/) { end_printing(); }
  void obey(const mark::Tick& tick);
  void obey(const mark::Baseline& baseline);
  void obey(const mark::Message& message);
  void obey(const mark::Unknown& /*unknown*/) {}
  void check_for_gap(std::int64_t tick);
  void check_runners_clock();
  void end_aggregation();
  void end_declared_block();
  void end_printing();
  void pass_over_text(std::string_view lines);
  void end_tracer();

  void apply(PipelineSettings settings);
  void apply_next_settings();
  [[nodiscard]] bool keeps_clear_of_predecessor() const;
  [[nodiscard]] Moment as_of(WallTime earlier) const;
  void persist(Archive& archive);

  Identity identity_;
  PipelineSettings settings_;
  std::unique_ptr<NextSettings> next_settings_;
  ParseScratch& scratch_;
  PipelineOutput& output_;
  MemoryGuard guard_;
  Health health_;
  Liveness liveness_;
  Moment now_;

  MarkCutter mark_cutter_;
  std::unique_ptr<Parser> parser_;
  InputClock clock_;
  Declarations declared_;
  std::unique_ptr<History> history_;
  std::unique_ptr<Aggregator> main_;
  std::unique_ptr<Local> local_;

  std::function<bool()> turn_is_over_;  // of the last read, if that was in turns
  Ending ending_ = Ending::kWriterLeft;
  Burst burst_ = Burst::kNewWriter;

  // Of the fifomux-run that writes it.
  std::optional<std::int64_t> run_;
  std::optional<std::int64_t> last_tick_;
  unsigned unknown_messages_ = 0;  // before any row
  bool may_be_in_tick_ = false;
  bool needs_header_ = false;  // so the lines of a baseline are to be parsed

  std::string refusal_;
  bool held_up_ = false;
  bool closed_ = false;
  bool wants_explanations_ = false;
  bool has_checked_rules_ = false;

  std::uint64_t bytes_ = 0;
  std::uint64_t rows_of_earlier_parsers_ = 0;
  std::uint64_t inherited_blocks_ = 0;
  std::uint64_t blocks_noted_ = 0;
  RateMeter rate_;
};

}  // namespace fifomux
