#include <algorithm>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "pipeline/pipeline.hpp"

// How a Pipeline goes on under new settings, and in a successor.

namespace fifomux {
namespace {

constexpr Archive::Format kStateFormat{"fifomux-state", 2};

}  // namespace

void Pipeline::configure(PipelineSettings settings, Moment now) {
  settings.suit(identity_.kind);
  // These need no new window.
  guard_.account().set_limit(settings_.memory = settings.memory);
  liveness_.set_stale_after(settings_.stale_after = settings.stale_after);
  settings_.matched_name = settings.matched_name;
  settings_.explain = settings.explain;
  settings_.receivers = settings.receivers;
  if (settings.window.live) settings_.window.same_second = settings.window.same_second;
  set_explaining(settings_.explain || wants_explanations_);
  next_settings_.reset();
  if (settings == settings_) return;

  set_now(now);
  guarded([&] {
    parser_->end_gathering();
    clock_.publish();
    // The open window need not last out an interval that is no longer wanted.
    if (put_off() && settings.window.has_intervals() &&
        settings.window.interval < settings_.window.interval) {
      settings_.window.interval = settings.window.interval;
      main_->keep_clear_of(TakenSeconds(main_->stamps().taken()));
    }
    const auto wait = put_off();
    if (!wait) return apply(std::move(settings));
    next_settings_ = std::make_unique<NextSettings>(
        NextSettings{std::move(settings), now.steady + wait->until_end});
    input_log().info(
        "its last window was cut short, so the new settings apply in {}, after the next",
        duration_text(std::chrono::ceil<std::chrono::seconds>(wait->until_end)));
  });
}

std::optional<Stamps::PutOff> Pipeline::put_off() const {
  return has_unsent() ? main_->stamps().put_off(now_.wall) : std::nullopt;
}

void Pipeline::apply_next_settings() {
  if (!next_settings_) return;
  const MemoryScope scope = charged();
  clock_.publish();
  if (has_unsent() && (now_.steady < next_settings_->due || put_off())) return;
  apply(std::move(std::exchange(next_settings_, nullptr)->settings));
}

void Pipeline::apply(PipelineSettings settings) {
  const bool keeps_parser = settings.parse == settings_.parse;
  // To carry the series over takes as much memory again.
  const bool has_room = guard_.account().pressure() == Pressure::kNone;
  if (keeps_parser && has_room && !local_ && settings.window.has_same_series_as(settings_.window)) {
    // This keeps the baselines, and a block that is half read.
    main_->cut_windows();
    Archive saving(kStateFormat);
    saving(*main_);
    release_series();
    settings_ = std::move(settings);
    const std::string saved = saving.take();
    Archive series(kStateFormat, saved);
    return start_aggregators(&series);
  }

  const auto place = bookmark();
  if (!keeps_parser) leave_at_bookmark();
  for_each_aggregator(&Aggregator::flush);
  release_series();
  if (settings.window.clock != settings_.window.clock) clock_.forget_printed_time();
  settings_ = std::move(settings);
  start_aggregators();
  if (keeps_parser) return;
  start_parser();
  go_on_from(place);
}

bool Pipeline::keeps_clear_of_predecessor() const {
  const WindowSettings& window = settings_.window;
  // Reading a capture again by its own times should give the same points again.
  if (window.clock == Clock::kInput && identity_.kind == InputKind::kFile) return false;
  // Even with no network sink, a daemon's standard output may be piped to such a receiver.
  const bool is_periodic =
      (identity_.kind == InputKind::kFifo || identity_.kind == InputKind::kFollowed) &&
      window.has_intervals();
  return window.same_second != SameSecond::kShare || is_periodic;
}

std::optional<TakenSeconds> Pipeline::taken_seconds() const {
  return keeps_clear_of_predecessor() ? std::optional(main_->stamps().taken()) : std::nullopt;
}

void Pipeline::keep_clear_of(const TakenSeconds& taken) {
  if (keeps_clear_of_predecessor()) main_->keep_clear_of(taken);
}

/// If the wall clock has since been set back, no time has passed.
Moment Pipeline::as_of(WallTime earlier) const {
  return {earlier, now_.steady - std::max(now_.wall - earlier, Duration::zero())};
}

void Pipeline::follow_without_state(WallTime stopped, bool has_backlog, bool may_have_cut) {
  stopped = std::min(stopped, now_.wall);
  keep_clear_of(main_->stamps().taken_if_stopped(stopped, may_have_cut));
  if (has_backlog) clock_.expect_backlog(as_of(stopped), false);
}

void Pipeline::persist(Archive& archive) {
  archive(*parser_);
  if (archive.is_of_release_2()) return Release2::load(archive, *this);
  archive(clock_, declared_, *main_, burst_, mark_cutter_, run_, last_tick_, may_be_in_tick_,
          needs_header_);
  liveness_.persist(archive, now_.steady);
}

std::string Pipeline::save(Moment now) {
  set_now(now);
  Archive archive(kStateFormat);
  archive(identity_.path, settings_.receivers, now.wall, settings_.origin, settings_.parse,
          settings_.window);
  persist(archive);
  return archive.take();
}

Pipeline::Label Pipeline::label_of(std::string_view saved) {
  Label label;
  Archive(kStateFormat, saved)(label.path, label.receivers);
  return label;
}

Moment Pipeline::load(std::string_view saved) {
  const MemoryScope scope = charged();
  Archive archive(kStateFormat, saved);
  std::string path;
  archive(path, settings_.receivers);
  const Moment stopped = as_of(archive.pass(WallTime()));
  set_now(stopped);
  if (archive.is_of_release_2()) Release2::load(archive, clock_);
  archive(settings_.origin, settings_.parse, settings_.window);
  main_.reset();
  start_aggregators();
  start_parser();
  persist(archive);
  archive.finish();
  inherited_blocks_ = clock_.blocks();
  take_ending_from_parser();
  return stopped;
}

void Pipeline::leave_to_successor() {
  closed_ = true;
  health_.report_totals(rows() > 0);
}

bool Pipeline::take_over(std::string_view saved, bool has_backlog) {
  const PipelineSettings wanted = settings_;
  const TakenSeconds taken = main_->stamps().taken();
  const Moment now = now_;
  Moment stopped;
  try {
    stopped = load(saved);
  } catch (const std::exception& error) {
    const bool is_too_large = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    input_log().warning("its saved state {}, and is dropped with its open window; it starts afresh",
                        is_too_large ? "is too large for the memory" : error.what());
    main_.reset();
    settings_ = wanted;
    declared_.forget_totals(false);
    clock_ = InputClock(settings_.window, usual_delay(identity_.kind), now_ = now);
    start_aggregators();
    start_parser();
    keep_clear_of(taken);
    return false;
  }
  settings_.window.same_second = wanted.window.same_second;
  if (settings_.origin != wanted.origin || settings_.parse != wanted.parse ||
      settings_.window != wanted.window) {
    input_log().warning(
        "its settings have changed since its state was saved; its open window is sent under the "
        "old ones, and what no longer applies is dropped");
  }
  configure(wanted, stopped);
  set_now(now);
  if (has_backlog) clock_.expect_backlog(stopped, true);
  return true;
}

std::optional<std::string> Pipeline::bookmark() const {
  return parser_->is_passing_over_line() ? std::nullopt : std::optional(parser_->bookmark());
}

void Pipeline::go_on_from(const std::optional<std::string>& bookmark) {
  const MemoryScope scope = charged();
  bookmark ? parser_->go_on_from(*bookmark) : parser_->lose_bytes(true);
  take_ending_from_parser();
}

void Pipeline::take_ending_from_parser() {
  const bool is_inside = parser_->is_inside_line() || parser_->is_passing_over_line();
  ending_ = is_inside ? Ending::kInsideLine : Ending::kAtLineEnd;
}

void Pipeline::count_line_lost_at_handover() {
  skipped({"(a line that the last daemon may have half read; it left no note)", 0},
          Skip::kUnfinished);
}

}  // namespace fifomux
