#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "pipeline/aggregators.hpp"
#include "pipeline/health.hpp"
#include "pipeline/intake.hpp"
#include "pipeline/memory_guard.hpp"
#include "pipeline/output.hpp"
#include "pipeline/rate_meter.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/zone.hpp"

namespace fifomux {

/// One input's whole way from bytes to closed windows. Its Intake and its Aggregators do the work;
/// this keeps them within their memory, and carries them over reloads and restarts. It does no I/O
/// and has no clock. The daemon, the unit tests and the fuzzer all run this class.
class Pipeline final : private WindowReceiver, private MemoryGuard::Input {
 public:
  /// What an input keeps for life.
  struct Identity {
    InputKind kind = InputKind::kFifo;
    std::string path;            // as the log speaks of it
    std::shared_ptr<Zone> zone;  // none on the host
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
  void set_held_up(bool held_up, Moment now) { intake_.set_held_up(held_up, now); }
  /// Sends everything, for good.
  void close(Moment now);
  /// Tells the output that no series of this input will come again.
  void release_series() { aggregators_.release_series(); }

  /// Sends the open windows now.
  void flush(Moment now);
  /// See Aggregator. Cutting them too would put their times further into the future.
  [[nodiscard]] bool is_put_off() const { return aggregator().is_put_off(); }

  /// The whole state, from which a successor goes on as if nothing had happened.
  std::string save(Moment now);
  /// Closes without sending what was saved.
  void leave_to_successor();
  [[nodiscard]] bool has_unsent() const {
    return aggregator().has_open_window() || parser().is_holding() || parser().is_inside_entry();
  }
  /// Before any bytes. Returns false, with a warning, if the state cannot be used. Under changed
  /// settings it is as if a reload had followed.
  bool take_over(std::string_view saved, bool has_backlog);
  /// What a saved state belongs to: the path of its input, and the sinks that it was for.
  struct Label {
    std::string path;
    std::vector<std::string> receivers;
  };
  // These two throw std::runtime_error.
  static Label label_of(std::string_view saved);
  /// Becomes the pipeline that was saved, settings and all. Returns the time of the saving.
  Moment load(std::string_view saved);

  /// Bytes were waiting when the input was opened, so the first block may lack its start.
  void joined_midway();
  /// The last reader `stopped` then, and has left no state. Call it before any bytes.
  void follow_without_state(Moment stopped, bool has_backlog);
  /// See Parser. There is none amid a line that is being passed over.
  [[nodiscard]] std::optional<std::string> bookmark() const;
  void leave_at_bookmark() { parser().leave_at_bookmark(); }
  /// With none, it goes on from the next newline.
  void go_on_from(const std::optional<std::string>& bookmark);
  void count_line_lost_in_crash();
  /// Takes the bytes before those that will be read, which show if the tracer has ended.
  void recall(std::string_view earlier, Moment now);

  /// The timestamps that a successor must avoid. Nothing if no sink would overwrite a point.
  [[nodiscard]] std::optional<TakenSeconds> taken_seconds() const;
  void keep_clear_of(const TakenSeconds& taken);

  /// What `fifomuxctl tap` and `top` want of PipelineOutput.
  struct Watching {
    bool explanations = false;
    bool previews = false;
  };
  void set_watching(Watching watching);

  [[nodiscard]] const std::string& path() const { return identity_.path; }
  [[nodiscard]] Zone* zone() const { return identity_.zone.get(); }
  [[nodiscard]] const PipelineSettings& settings() const { return settings_; }
  [[nodiscard]] const Origin& origin() const { return settings_.origin; }
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  [[nodiscard]] const Health& health() const { return health_; }
  [[nodiscard]] const Liveness& liveness() const { return liveness_; }
  /// Its writer is a fifomux-run, which outlives the daemon.
  [[nodiscard]] bool has_runner() const { return intake_.has_runner(); }
  /// Its fifomux-run is in the same shell pipeline as we are. A Ctrl-C has then reached that too,
  /// and the tracer may still print its last totals.
  [[nodiscard]] bool may_print_at_exit() const {
    return has_runner() && identity_.kind == InputKind::kPipe;
  }
  [[nodiscard]] bool has_name(const std::string& glob) const { return aggregator().has_name(glob); }
  [[nodiscard]] bool is_inside_entry() const { return parser().is_inside_entry(); }
  [[nodiscard]] Format format() const { return parser().format(); }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t rows() const { return intake_.rows(); }
  [[nodiscard]] std::uint64_t blocks() const { return intake_.blocks(); }
  [[nodiscard]] std::size_t series() const { return aggregator().series_count(); }
  [[nodiscard]] Bytes memory() const { return guard_.account().used(); }
  [[nodiscard]] double rows_per_second(Instant now) const { return rate_.per_second(rows(), now); }

 private:
  void send(std::shared_ptr<const ClosedWindow> window) override;
  void warn(Warning warning, std::uint64_t count) override {
    health_.warn(warning, count, now_.steady);
  }
  void table_named(std::string_view name) override { health_.table_named(name); }

  [[nodiscard]] Aggregator& aggregator() const { return aggregators_.main(); }
  [[nodiscard]] Parser& parser() const { return intake_.parser(); }

  [[nodiscard]] MemoryScope charged() const {
    return {guard_.account(), MemoryScope::Limit::kLenient};
  }
  template <typename Work>
  void guarded(MemoryScope::Limit limit, Work work);
  void reset(Moment now) override;
  bool release_if_idle(Moment now) override;
  void start_afresh();
  std::size_t parse(std::string_view bytes, std::function<bool()> turn_is_over);

  void start_aggregator(Archive* saved = nullptr) {
    aggregators_.start(intake_.time(now_), bytes_ > 0, saved);
    has_checked_rules_ = false;
  }
  void check_rules();
  void apply(PipelineSettings settings, Moment now);
  void apply_next_settings();
  void change_windows(PipelineSettings settings, Moment now);
  void set_time(Moment now) { intake_.set_time(now_ = now); }
  void prefetch() const;
  [[nodiscard]] bool keeps_clear_of_predecessor() const;
  void discard(std::string_view bytes, std::string_view why);

  Identity identity_;
  PipelineSettings settings_;
  std::unique_ptr<PipelineSettings> next_settings_;  // which wait for the end of a window
  ParseScratch& scratch_;
  PipelineOutput& output_;
  MemoryGuard guard_;
  Health health_;
  Liveness liveness_;
  std::string refusal_;
  bool wants_explanations_ = false;
  bool has_checked_rules_ = false;

  Aggregators aggregators_;
  Intake intake_;

  Moment now_;
  bool closed_ = false;
  std::uint64_t bytes_ = 0;
  RateMeter rate_;
};

}  // namespace fifomux
