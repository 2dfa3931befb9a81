#include "pipeline/pipeline.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "pipeline/backlog.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr Archive::Format kStateFormat{"fifomux-state", 1};

// The blocks of one tick begin within this time.
constexpr auto kLongestTick = 250ms;
// The wall clock can be stepped, so a far deadline is looked at again on the way.
constexpr Duration kLongestWait = 10s;

PipelineSettings for_kind(PipelineSettings settings, InputKind kind) {
  settings.window.live = kind != InputKind::kFile;
  // Of a live input, all sinks get the same windows.
  settings.has_local_sink &= !settings.window.live;
  return settings;
}

/// How late an input's bytes can come with nothing amiss.
Duration usual_delay(InputKind kind) {
  if (kind == InputKind::kFile) return Duration::max();
  // NFS may show a file's old size for this long.
  return kind == InputKind::kFollowed ? 1min : 0min;
}

}  // namespace

Pipeline::Pipeline(Identity identity, PipelineSettings settings, ParseScratch& scratch,
                   PipelineOutput& output, Moment now)
    : identity_(std::move(identity)),
      settings_(for_kind(std::move(settings), identity_.kind)),
      scratch_(scratch),
      output_(output),
      guard_(identity_.zone ? &identity_.zone->memory() : nullptr, *this),
      health_(identity_.path, output),
      liveness_(
          identity_.path, output,
          identity_.kind == InputKind::kFifo ? Liveness::Writer::kNone : Liveness::Writer::kUnknown,
          now.steady),
      aggregators_(settings_, *this, output,
                   Quota(identity_.zone ? identity_.zone->quota() : nullptr, guard_.account())),
      declared_(settings_.window, aggregators_.blocks(), *this),
      clock_(usual_delay(identity_.kind)),
      marks_({*this, *this, clock_, declared_, liveness_, health_}),
      now_(now),
      flow_(now.steady),
      rate_(now.steady) {
  guard_.account().set_limit(settings_.memory);
  liveness_.set_stale_after(settings_.stale_after);
  set_explaining(settings_.explain);
  const MemoryScope scope = charged();
  start_aggregator();
  start_parser();
}

template <typename Work>
void Pipeline::guarded(MemoryScope::Limit limit, Work work) {
  try {
    const MemoryScope scope(guard_.account(), limit);
    work();
  } catch (const std::bad_alloc&) {
    reset(now_);
  }
  scratch_.trim();
}

/// Throws away all but the header, without a look at what may have been left half changed.
void Pipeline::start_afresh() {
  const MemoryScope scope = charged();
  const std::string header = parser_->header_bookmark();
  declared_.forget_totals(false);
  start_parser();
  release_series();
  start_aggregator();
  parser_->go_on_from(header);
  if (ending_ != Ending::kWriterLeft) parser_->lose_bytes(ending_ == Ending::kInsideLine);
}

void Pipeline::reset(Moment now) {
  now_ = now;
  start_afresh();
  warn(Warning::kReset, 1);
}

bool Pipeline::release_if_idle(Moment now) {
  const auto silence = clock_.time(now).steady - flow_.last_bytes();
  if (held_up_ || silence < (ending_ == Ending::kWriterLeft ? 5s : 60s)) return false;
  flush(now);
  start_afresh();
  warn(Warning::kReleased, 1);
  return true;
}

void Pipeline::start_parser() {
  if (parser_) rows_of_earlier_parsers_ = rows();
  parser_ = std::make_unique<Parser>(settings_.parse, scratch_, static_cast<ParseReport&>(*this),
                                     declared_);
}

void Pipeline::configure(PipelineSettings settings, Moment now) {
  settings = for_kind(std::move(settings), identity_.kind);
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
  set_time(now);
  // Each further cut would put the times another window into the future.
  if (is_put_off() && settings.origin == settings_.origin) {
    next_settings_ = std::make_unique<PipelineSettings>(std::move(settings));
    return health_.settings_wait();
  }
  guarded(MemoryScope::Limit::kLenient, [&] { apply(std::move(settings), now); });
}

void Pipeline::apply_next_settings() {
  const MemoryScope scope = charged();
  set_time(now_);
  if (!is_put_off()) apply(*std::exchange(next_settings_, nullptr), now_);
}

void Pipeline::apply(PipelineSettings settings, Moment now) {
  const bool keeps_parser = settings.parse == settings_.parse;
  // To carry the series over takes as much memory again.
  const bool has_room = guard_.account().pressure() == Pressure::kNone;
  if (keeps_parser && has_room && !aggregators_.has_printout() &&
      settings.window.has_same_series_as(settings_.window)) {
    return change_windows(std::move(settings), now);
  }
  const auto place = bookmark();
  if (!keeps_parser) leave_at_bookmark();
  flush(now);
  release_series();
  settings_ = std::move(settings);
  start_aggregator();
  if (keeps_parser) return;
  start_parser();
  go_on_from(place);
}

/// Keeps the baselines, and a block that is half read.
void Pipeline::change_windows(PipelineSettings settings, Moment now) {
  set_time(now);
  aggregator().cut_windows();
  Archive saving(kStateFormat);
  aggregator().persist(saving);
  release_series();
  settings_ = std::move(settings);
  const std::string saved = saving.take();
  Archive series(kStateFormat, saved);
  start_aggregator(&series);
}

void Pipeline::refuse(std::string reason, Moment now) {
  if (refusal_.empty() && !reason.empty()) {
    parser_->lose_bytes(!parser_->unfinished_line().empty() || parser_->is_passing_over_line());
    marks_.lose_bytes();
    flush(now);
  }
  refusal_ = std::move(reason);
}

void Pipeline::set_watching(Watching watching) {
  const MemoryScope scope = charged();
  wants_explanations_ = watching.explanations;
  set_explaining(settings_.explain || wants_explanations_);
  aggregators_.set_previewing(watching.previews, time());
}

void Pipeline::flush(Moment now) {
  guarded(MemoryScope::Limit::kLenient, [&] {
    set_time(now);
    aggregators_.flush();
  });
}

void Pipeline::discard(std::string_view bytes, std::string_view why) {
  health_.discarded(bytes.size(), why, now_.steady);
  guarded(MemoryScope::Limit::kLenient, [&] {
    parser_->lose_bytes(!bytes.ends_with('\n'));
    marks_.lose_bytes();
  });
}

void Pipeline::lose_bytes(bool inside_line) {
  guarded(MemoryScope::Limit::kLenient, [&] {
    const std::string_view torn = parser_->unfinished_line();
    if (!torn.empty()) skipped({torn, 0}, Skip::kUnfinished);
    parser_->lose_bytes(inside_line);
    marks_.lose_bytes();
  });
}

void Pipeline::set_time(Moment now) {
  now_ = now;
  aggregator().set_lag(clock_.lag());
  aggregators_.advance(time());
}

void Pipeline::prefetch() const {
  prefetch_whole(*parser_);
  prefetch_whole(*this);
  aggregator().prefetch();
}

void Pipeline::receive(std::string_view bytes, Moment now) {
  prefetch();
  now_ = now;
  bytes_ += bytes.size();
  liveness_.writer_seen();
  const bool has_room = !refusal_.empty() || guard_.has_room(now);
  ending_ = bytes.ends_with('\n') ? Ending::kAtLineEnd : Ending::kInsideLine;
  if (!refusal_.empty()) return discard(bytes, refusal_);
  if (!has_room) {
    return discard(bytes, guard_.account().zone_is_tighter()
                              ? "its zone's memory is full; raise limits.zone_memory"
                              : "its memory is full; raise limits.memory");
  }
  guarded(MemoryScope::Limit::kEnforced, [&] { parse(bytes); });
}

void Pipeline::parse(std::string_view bytes) {
  rate_.observe(rows(), now_.steady);
  Zone* zone = identity_.zone.get();
  const std::size_t allowed =
      zone != nullptr ? zone->allow(bytes.size(), now_.steady) : bytes.size();
  marks_.read(bytes.substr(0, allowed), now_);
  if (allowed < bytes.size()) {
    discard(bytes.substr(allowed), "its zone writes too fast; raise limits.zone_rate");
  }
  note_new_blocks();
}

void Pipeline::read_text(std::string_view bytes) {
  const Instant printed = time().steady;
  const bool is_timed = clock_.is_marked() || silence_counts();
  if (flow_.begin_read(bytes.size(), printed) && is_timed) parser_->long_silence();
  if (!clock_.is_marked() && flow_.may_have_waited(printed) && silence_counts() &&
      settings_.window.clock == Clock::kNow) {
    feed_backlog(bytes);
  } else {
    flow_.end_read(printed, aggregator().block_count());
    if (next_settings_) apply_next_settings();
    set_time(now_);
    parser_->feed(bytes);
  }
  // Events and skipped lines may never let up.
  if (flow_.take_long_burst(printed)) {
    if (parser_->is_among_events() && identity_.kind != InputKind::kFile) parser_->pause();
    health_.report_skips(rows() > 0, {});
  }
}

void Pipeline::pass_printed_silence() {
  flow_.forget_unread();
  end_silent_blocks();
  set_time(now_);
}

/// Gives each tick the time at which it was most likely printed.
void Pipeline::feed_backlog(std::string_view bytes) {
  Backlog backlog(aggregator(), flow_.last_tick() - kLongestTick);
  aggregators_.divert(backlog);
  parser_->feed(bytes);
  // Unless the pipe or a buffer was full, a silence has followed these lines already.
  const bool is_whole = bytes.ends_with('\n') && !BufferingHint::is_full_buffer(bytes.size());
  if (is_whole && (flow_.unread_since() || backlog.ticks() > 1)) {
    parser_->pass_over_burst();
    parser_->pause();
  }
  aggregators_.connect();

  const auto times = flow_.end_backlog({backlog.ticks(), backlog.blocks()}, now_.steady,
                                       aggregator().block_count());
  if (!times) set_time(now_);
  backlog.replay(aggregators_.blocks(), [&](std::size_t tick) {
    if (!times) return;
    const Instant printed = std::max(times->of(tick), aggregator().time().steady);
    aggregators_.advance({now_.wall - std::chrono::ceil<Duration>(now_.steady - printed), printed},
                         times->doubt);
  });
  set_time(now_);
}

void Pipeline::fall_silent() {
  flow_.stall(parser_->is_inside_line(), aggregator().block_count());
  if (flow_.is_buffered()) {
    advise(Advice::kBuffering,
           "its tool buffers what it prints, so points come late and their times are estimates; "
           "run it under stdbuf -oL, or if it is Python, with PYTHONUNBUFFERED=1");
  }
  if (flow_.may_join_ticks()) parser_->pass_over_burst();
  // Events make no block that could be split.
  if (!parser_->is_inside_line() || parser_->is_among_events()) return settle();
  health_.report_skips(rows() > 0, {});
}

void Pipeline::settle() {
  flow_.settle();
  parser_->pause();
  const bool is_stuck = now_.steady - liveness_.last_block() >= 1s;
  health_.report_skips(rows() > 0, is_stuck && refusal_.empty() ? parser_->unfinished_line() : "");
}

void Pipeline::end_silent_blocks() {
  while (time().steady >= flow_.end_of_state(settings_.window.settle)) {
    flow_.state() == Flow::State::kArriving ? fall_silent() : settle();
  }
}

void Pipeline::end_of_text() {
  // A pipe's writer may have been killed in mid-line, but many a file is saved with no last
  // newline.
  if (identity_.kind == InputKind::kFile && !parser_->unfinished_line().empty()) {
    parser_->feed("\n");
  }
  flow_.end_of_writer(aggregator().block_count());
  parser_->finish();
  health_.report_skips(rows() > 0, {});
  note_new_blocks();
}

void Pipeline::end_of_writer(Moment now) {
  ending_ = Ending::kWriterLeft;
  guarded(MemoryScope::Limit::kLenient, [&] { marks_.end_of_writer(); });
  if (identity_.kind == InputKind::kFifo) liveness_.writer_left(now.steady);
}

void Pipeline::advance(Moment now) {
  prefetch();
  now_ = now;
  guarded(MemoryScope::Limit::kLenient, [&] {
    if (!held_up_) clock_.pass_silence(now.steady);
    // Before the aggregator's clock moves on: a row that was held belongs to the time when it came.
    if (silence_counts()) end_silent_blocks();
    set_time(now);
    if (next_settings_) apply_next_settings();
  });
  note_new_blocks();
  liveness_.advance(now.steady);
}

void Pipeline::note_new_blocks() {
  if (std::exchange(blocks_noted_, blocks()) == blocks()) return;
  liveness_.block_came(clock_.last_bytes());
}

std::optional<Instant> Pipeline::next_deadline(Moment now) const {
  Instant next = std::min(liveness_.deadline(), held_up_ ? Instant::max() : clock_.deadline());
  if (const Instant end = flow_.end_of_state(settings_.window.settle);
      silence_counts() && end != Instant::max()) {
    next = std::min(next, end + clock_.lag());
  }
  if (const auto due = aggregator().deadline()) {
    const Duration wait = std::min(*due - clock_.time(now).wall, kLongestWait);
    next = std::min<Instant>(next, now.steady + wait);
  }
  return closed_ || next == Instant::max() ? std::nullopt : std::optional(next);
}

void Pipeline::set_held_up(bool held_up, Moment now) {
  if (!std::exchange(held_up_, held_up) || held_up) return;
  clock_.excuse_silence(now.steady);
  if (!clock_.is_marked()) flow_.excuse_silence(now.steady);
}

void Pipeline::close(Moment now) {
  if (std::exchange(closed_, true)) return;
  parser_->finish();
  declared_.end_aggregation();
  flush(now);
  note_new_blocks();
  health_.report_totals(rows() > 0);
}

void Pipeline::joined_midway() {
  aggregator().joined_midway();
  marks_.joined_midway();
}

void Pipeline::follow_stranger(Moment stopped, bool has_backlog) {
  const Timestamp second = std::chrono::floor<std::chrono::seconds>(stopped.wall);
  TakenSeconds taken = aggregator().taken();
  if (taken.last() < second) taken.take(second, second);
  keep_clear_of(taken);
  if (!has_backlog) return;
  aggregators_.advance(stopped);
  flow_.excuse_silence(stopped.steady);
  flow_.set_unread_since(stopped.steady);
}

bool Pipeline::keeps_clear_of_predecessor() const {
  const WindowSettings& window = settings_.window;
  // Reading a capture again by its own times should give the same points again.
  if (window.clock == Clock::kInput && identity_.kind == InputKind::kFile) return false;
  // What a daemon prints at intervals may be piped to a receiver.
  const bool is_periodic = identity_.kind == InputKind::kFifo && window.interval > Duration::zero();
  return window.same_second != SameSecond::kShare || is_periodic;
}

std::optional<TakenSeconds> Pipeline::taken_seconds() const {
  return keeps_clear_of_predecessor() ? std::optional(aggregator().taken()) : std::nullopt;
}

void Pipeline::keep_clear_of(const TakenSeconds& taken) {
  if (!keeps_clear_of_predecessor()) return;
  aggregator().keep_clear_of(taken);
  const auto length = aggregator().taken().window_length();
  const auto lead = std::chrono::floor<std::chrono::seconds>(taken.last() - now_.wall);
  if (length > 0s && lead > 2 * length) health_.times_used_up(lead);
}

void Pipeline::persist(Archive& archive) {
  archive(*parser_, aggregator(), last_printed_, flow_, clock_, declared_, marks_);
}

std::string Pipeline::save(Moment now) {
  Archive archive(kStateFormat);
  archive(identity_.path, settings_.receivers, now, settings_.origin, settings_.parse,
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
  Moment time;
  archive(path, settings_.receivers, time, settings_.origin, settings_.parse, settings_.window);
  start_aggregator();
  start_parser();
  persist(archive);
  inherited_blocks_ = aggregator().block_count();
  take_ending_from_parser();
  return time;
}

void Pipeline::leave_to_successor() {
  closed_ = true;
  health_.report_totals(rows() > 0);
}

bool Pipeline::take_over(std::string_view saved, bool has_backlog) {
  const PipelineSettings wanted = settings_;
  const Moment now = now_;
  Moment stopped;
  try {
    stopped = load(saved);
  } catch (const std::exception& error) {
    const bool is_too_large = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    health_.state_dropped(is_too_large ? "is too large for the memory" : error.what());
    const TakenSeconds taken = aggregator().taken();
    aggregators_.discard();
    settings_ = wanted;
    declared_.forget_totals(false);
    clock_ = PrintedClock(usual_delay(identity_.kind));
    start_aggregator();
    start_parser();
    keep_clear_of(taken);
    return false;
  }
  settings_.window.same_second = wanted.window.same_second;
  if (settings_.origin != wanted.origin || settings_.parse != wanted.parse ||
      settings_.window != wanted.window) {
    health_.settings_changed();
  }
  configure(wanted, stopped);
  now_ = now;
  if (!has_backlog) return true;
  flow_.set_unread_since(stopped.steady);
  clock_.excuse_silence(now.steady);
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

void Pipeline::count_line_lost_in_crash() {
  skipped({"(a line that was half read at a crash)", 1}, Skip::kUnfinished);
}

void Pipeline::skipped(const Line& line, Skip why) {
  const auto reason = [&] {
    const std::string remedy = parser_->remedy(line.text, why);
    return remedy.empty() ? std::string(reason_for(why).why) : remedy;
  };
  if (health_.skipped(line, why, now_.steady)) health_.set_example(line, why, reason());
  if (explaining()) explain(line, "skipped: " + reason());
}

void Pipeline::tracer_said(const Line& line, const Diagnostic& diagnostic) {
  health_.tracer_said(line, diagnostic, now_.steady);
  switch (diagnostic.kind) {
    case Diagnostic::Kind::kNotice: return explain(line, "the tracer's own message");
    case Diagnostic::Kind::kError:
      return explain(line, "the tracer's error: the numbers may be low");
    case Diagnostic::Kind::kDrops:
      aggregators_.blocks().miss_rows();
      return explain(line, "the tracer dropped records: the numbers are low");
  }
}

void Pipeline::advise(Advice advice, std::string_view text) {
  if (advice == Advice::kSummedLevel && !settings_.window.sums_ticks_by_default()) return;
  health_.advise(advice, text);
}

void Pipeline::time_printed(const TimeLine& line) {
  if (settings_.window.clock != Clock::kInput) return;
  last_printed_ =
      line.resolve(std::chrono::floor<std::chrono::seconds>(time().wall), last_printed_);
  aggregator().time_printed(*last_printed_);
}

void Pipeline::explained(const Line& line, std::string_view meaning) {
  if (line.number != 0 || meaning != "blank") output_.explained(line, meaning);
}

void Pipeline::send(std::shared_ptr<const ClosedWindow> window) {
  output_.send(std::move(window),
               aggregators_.has_printout() ? Audience::kNetworkSinks : Audience::kAllSinks);
}

}  // namespace fifomux
