#include "pipeline/pipeline.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "pipeline/backlog.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr Archive::Format kStateFormat{"fifomux-state", 1};

// Tracers tick about once a second or more slowly, and seldom stall this long within a tick.
constexpr auto kLongSilence = 700ms;
// DTrace has been seen to stop in mid-line for a fifth of a second.
constexpr Duration kLongestStall = 2s;
constexpr Duration kLongestBuffering = 10min;
// The blocks of one tick begin within this time.
constexpr auto kLongestTick = 250ms;
// Events and skipped lines that never let up are dealt with this often.
constexpr auto kLongestBurst = 1s;
// The wall clock can be stepped, so a far deadline is looked at again on the way.
constexpr Duration kLongestWait = 10s;

PipelineSettings for_kind(PipelineSettings settings, InputKind kind) {
  settings.window.live = kind != InputKind::kFile;
  // Of a live input, all sinks get the same windows.
  settings.has_local_sink &= !settings.window.live;
  return settings;
}

}  // namespace

Pipeline::Pipeline(Identity identity, PipelineSettings settings, ParseScratch& scratch,
                   PipelineOutput& output, Moment now)
    : identity_(std::move(identity)),
      settings_(for_kind(std::move(settings), identity_.kind)),
      scratch_(scratch),
      output_(output),
      health_(identity_.path, output),
      now_(now),
      last_bytes_(now.steady),
      last_tick_(now.steady),
      last_block_(now.steady),
      rate_(now.steady) {
  start_aggregator();
  start_parser();
}

template <typename Call>
void Pipeline::each_aggregator(Call call) {
  call(*aggregator_);
  if (printout_) call(printout_->aggregator());
  if (preview_) call(preview_->aggregator());
}

void Pipeline::connect_aggregators() {
  tee_.receivers.clear();
  each_aggregator([&](Aggregator& each) { tee_.receivers.push_back(&each); });
}

/// `series` is what the last one saved after its windows were cut, if this one can go on with that.
void Pipeline::start_aggregator(Archive* series) {
  const std::unique_ptr<Aggregator> earlier = std::exchange(
      aggregator_, std::make_unique<Aggregator>(
                       settings_.window, settings_.origin, static_cast<WindowReceiver&>(*this),
                       identity_.zone ? identity_.zone->quota() : nullptr));
  series != nullptr ? aggregator_->persist(*series) : aggregator_->advance(now_);
  if (earlier) aggregator_->follow(*earlier);
  printout_.reset();
  if (settings_.has_local_sink && settings_.window.same_second != SameSecond::kShare) {
    WindowSettings window = settings_.window;
    window.same_second = SameSecond::kShare;
    printout_ = std::make_unique<SideAggregator>(
        std::move(window), settings_.origin,
        [this](auto closed) { output_.send(std::move(closed), Audience::kLocalSinks); });
    printout_->aggregator().advance(now_);
  }
  preview_.reset();
  set_watching(watching_);
  const bool has_begun = bytes_ > 0 || aggregator_->block_count() > 0;
  if (has_begun && series == nullptr) joined_midway();
  if (has_begun && printout_) printout_->aggregator().joined_midway();
}

void Pipeline::start_parser() {
  if (parser_) rows_of_earlier_parsers_ = rows();
  parser_ =
      std::make_unique<Parser>(settings_.parse, scratch_, static_cast<ParseReport&>(*this), tee_);
}

void Pipeline::configure(PipelineSettings settings, Moment now) {
  settings = for_kind(std::move(settings), identity_.kind);
  // These need no new window.
  settings_.explain = settings.explain;
  settings_.receivers = settings.receivers;
  if (settings.window.live) settings_.window.same_second = settings.window.same_second;
  set_watching(watching_);
  if (settings == settings_) return;

  const bool keeps_parser = settings.parse == settings_.parse;
  if (keeps_parser && !printout_ && settings.window.has_same_series_as(settings_.window)) {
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
  set_time(now_ = now);
  aggregator_->cut_windows();
  Archive saving(kStateFormat);
  aggregator_->persist(saving);
  release_series();
  settings_ = std::move(settings);
  const std::string saved = saving.take();
  Archive series(kStateFormat, saved);
  start_aggregator(&series);
}

void Pipeline::refuse(std::string reason, Moment now) {
  if (refusal_.empty() && !reason.empty()) {
    parser_->lose_bytes(!parser_->unfinished_line().empty() || parser_->is_passing_over_line());
    flush(now);
  }
  refusal_ = std::move(reason);
}

void Pipeline::set_watching(Watching watching) {
  watching_ = watching;
  set_explaining(settings_.explain || watching.explanations);
  if (!watching.previews) {
    preview_.reset();
  } else if (!preview_) {
    preview_ =
        std::make_unique<SideAggregator>(preview_settings(settings_.window), settings_.origin,
                                         [this](const auto& block) { output_.previewed(*block); });
    preview_->aggregator().joined_midway();
    preview_->aggregator().advance(now_);
  }
  connect_aggregators();
}

void Pipeline::set_time(Moment time, Duration doubt) {
  each_aggregator([=](Aggregator& each) { each.advance(time, doubt); });
}

void Pipeline::flush(Moment now) {
  set_time(now_ = now);
  each_aggregator(std::mem_fn(&Aggregator::flush));
}

void Pipeline::release_series() {
  aggregator_->release_series();
  if (printout_) printout_->aggregator().release_series();
}

void Pipeline::discard(std::string_view bytes, std::string_view why) {
  health_.discarded(bytes.size(), why, now_.steady);
  parser_->lose_bytes(!bytes.ends_with('\n'));
}

void Pipeline::prefetch() const {
  prefetch_whole(*parser_);
  prefetch_whole(*this);
  aggregator_->prefetch();
}

void Pipeline::receive(std::string_view bytes, Moment now) {
  prefetch();
  now_ = now;
  bytes_ += bytes.size();
  if (!refusal_.empty()) return discard(bytes, refusal_);
  rate_.observe(rows(), now.steady);
  if (silence_counts() && flow_ == Flow::kSettled &&
      unread_since_.value_or(now.steady) - last_bytes_ >= kLongSilence) {
    parser_->long_silence();
  }
  if (std::exchange(flow_, Flow::kArriving) != Flow::kArriving) burst_began_ = now.steady;
  buffering_.note_bytes(bytes.size());

  Zone* zone = identity_.zone.get();
  const std::size_t allowed =
      zone != nullptr ? zone->allow(bytes.size(), now.steady) : bytes.size();
  feed(bytes.substr(0, allowed));
  if (allowed < bytes.size()) {
    discard(bytes.substr(allowed), "its zone writes too fast; raise limits.zone_rate");
  }
  if (now.steady - burst_began_ >= kLongestBurst) {
    burst_began_ = now.steady;
    if (parser_->is_among_events() && identity_.kind != InputKind::kFile) parser_->pause();
    health_.report_skips(rows() > 0, {});
  }
  note_new_blocks();
}

void Pipeline::feed(std::string_view bytes) {
  const Instant::duration gap = now_.steady - last_bytes_;
  const bool may_have_waited =
      unread_since_ || rhythm_.is_unusual(gap) || (buffering_.is_sure() && gap >= kLongestBurst);
  if (may_have_waited && silence_counts() && settings_.window.clock == Clock::kNow) {
    feed_backlog(bytes);
  } else {
    rhythm_.note_read(now_.steady, gap, aggregator_->block_count());
    last_tick_ = now_.steady;
    set_time(now_);
    parser_->feed(bytes);
  }
  last_bytes_ = now_.steady;
  unread_since_.reset();
}

/// Gives each tick the time at which it was most likely printed.
void Pipeline::feed_backlog(std::string_view bytes) {
  Backlog backlog(*aggregator_, last_tick_ - kLongestTick);
  tee_.receivers = {&backlog};
  parser_->feed(bytes);
  // Unless the pipe or a buffer was full, a silence has followed these lines already.
  const bool is_whole = bytes.ends_with('\n') && !BufferingHint::is_full_buffer(bytes.size());
  if (is_whole && (unread_since_ || backlog.ticks() > 1)) {
    parser_->pass_over_burst();
    parser_->pause();
  }
  connect_aggregators();

  const auto times = rhythm_.estimate({.ticks = backlog.ticks(),
                                       .blocks = backlog.blocks(),
                                       .last_tick = last_tick_,
                                       .unread_since = unread_since_,
                                       .is_buffered = buffering_.is_sure(),
                                       .now = now_.steady});
  if (times) {
    rhythm_.note_backlog();
  } else {
    rhythm_.note_read(now_.steady, now_.steady - last_bytes_, aggregator_->block_count());
    last_tick_ = now_.steady;
    set_time(now_);
  }
  backlog.replay(tee_, [&](std::size_t tick) {
    if (!times) return;
    last_tick_ = std::max(times->of(tick), aggregator_->time().steady);
    set_time({now_.wall - std::chrono::ceil<Duration>(now_.steady - last_tick_), last_tick_},
             times->doubt);
  });
  set_time(now_);
}

/// When the flow of bytes is taken to have changed, if no more come.
Instant Pipeline::end_of_flow() const {
  if (flow_ == Flow::kSettled || !silence_counts()) return Instant::max();
  if (flow_ == Flow::kArriving) return last_bytes_ + settings_.window.settle;
  return last_bytes_ + (buffering_.is_sure() ? kLongestBuffering : kLongestStall);
}

void Pipeline::fall_silent() {
  const std::string_view unfinished = parser_->unfinished_line();
  buffering_.end_burst(!unfinished.empty(), aggregator_->block_count());
  if (buffering_.is_sure()) {
    advise(Advice::kBuffering,
           "its tool buffers what it prints, so points come late and their times are estimates; "
           "run it under stdbuf -oL, or if it is Python, with PYTHONUNBUFFERED=1");
  }
  if (buffering_.is_sure() || rhythm_.is_fast()) parser_->pass_over_burst();
  // Events make no block that could be split.
  if (!parser_->is_inside_line() || parser_->is_among_events()) return settle();
  flow_ = Flow::kStalled;
  health_.report_skips(rows() > 0, {});
}

void Pipeline::settle() {
  flow_ = Flow::kSettled;
  parser_->pause();
  const bool is_stuck = now_.steady - last_block_ >= kLongestBurst;
  health_.report_skips(rows() > 0, is_stuck && refusal_.empty() ? parser_->unfinished_line() : "");
}

void Pipeline::end_of_writer() {
  // A pipe's writer may have been killed in mid-line, but many a file is saved with no last
  // newline.
  if (identity_.kind == InputKind::kFile && !parser_->unfinished_line().empty()) {
    parser_->feed("\n");
  }
  flow_ = Flow::kSettled;
  buffering_ = BufferingHint(aggregator_->block_count());
  parser_->finish();
  health_.report_skips(rows() > 0, {});
  note_new_blocks();
}

void Pipeline::advance(Moment now) {
  prefetch();
  now_ = now;
  // Before the aggregator's clock moves on: a row that was held belongs to the time when it came.
  while (now.steady >= end_of_flow()) flow_ == Flow::kArriving ? fall_silent() : settle();
  set_time(now);
  note_new_blocks();
}

void Pipeline::note_new_blocks() {
  if (std::exchange(blocks_noted_, blocks()) != blocks()) last_block_ = last_bytes_;
}

std::optional<Instant> Pipeline::next_deadline(Moment now) const {
  Instant next = end_of_flow();
  if (const auto due = aggregator_->deadline()) {
    next = std::min<Instant>(next, now.steady + std::min(*due - now.wall, kLongestWait));
  }
  return closed_ || next == Instant::max() ? std::nullopt : std::optional(next);
}

void Pipeline::set_held_up(bool held_up, Moment now) {
  if (std::exchange(held_up_, held_up) && !held_up) last_bytes_ = last_tick_ = now.steady;
}

void Pipeline::close(Moment now) {
  if (std::exchange(closed_, true)) return;
  parser_->finish();
  flush(now);
  note_new_blocks();
  health_.report_totals(rows() > 0);
}

void Pipeline::follow_stranger(Moment stopped, bool has_backlog) {
  const Timestamp second = std::chrono::floor<std::chrono::seconds>(stopped.wall);
  TakenSeconds taken = aggregator_->taken();
  if (taken.last() < second) taken.take(second, second);
  keep_clear_of(taken);
  if (!has_backlog) return;
  set_time(stopped);
  unread_since_ = last_bytes_ = last_tick_ = stopped.steady;
}

/// A replay by the printed times is meant to overwrite, and what is only printed overwrites nothing
/// unless it is passed on.
bool Pipeline::keeps_clear_of_predecessor() const {
  const WindowSettings& window = settings_.window;
  const bool is_periodic = identity_.kind == InputKind::kFifo && window.interval > Duration::zero();
  return window.clock == Clock::kNow && (window.same_second != SameSecond::kShare || is_periodic);
}

std::optional<TakenSeconds> Pipeline::taken_seconds() const {
  return keeps_clear_of_predecessor() ? std::optional(aggregator_->taken()) : std::nullopt;
}

void Pipeline::keep_clear_of(const TakenSeconds& taken) {
  if (keeps_clear_of_predecessor()) aggregator_->keep_clear_of(taken);
}

void Pipeline::persist(Archive& archive) {
  archive(*parser_, *aggregator_, last_printed_, flow_, last_bytes_, last_tick_, burst_began_,
          rhythm_, buffering_);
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

/// Takes on the settings that it was saved under too. Returns when that was.
Moment Pipeline::load(std::string_view saved) {
  Archive archive(kStateFormat, saved);
  std::string path;
  Moment time;
  archive(path, settings_.receivers, time, settings_.origin, settings_.parse, settings_.window);
  start_aggregator();
  start_parser();
  persist(archive);
  inherited_blocks_ = aggregator_->block_count();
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
  } catch (const std::runtime_error& error) {
    health_.state_dropped(error.what());
    const TakenSeconds taken = aggregator_->taken();
    aggregator_.reset();
    settings_ = wanted;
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
  if (has_backlog) unread_since_ = stopped.steady;
  return true;
}

void Pipeline::close_saved(std::string_view saved) { close(load(saved)); }

std::optional<std::string> Pipeline::bookmark() const {
  return parser_->is_passing_over_line() ? std::nullopt : std::optional(parser_->bookmark());
}

void Pipeline::go_on_from(const std::optional<std::string>& bookmark) {
  bookmark ? parser_->go_on_from(*bookmark) : parser_->lose_bytes(true);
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
      tee_.miss_rows();
      return explain(line, "the tracer dropped records: the numbers are low");
  }
}

void Pipeline::time_printed(const TimeLine& time) {
  if (settings_.window.clock != Clock::kInput) return;
  last_printed_ = time.resolve(std::chrono::floor<std::chrono::seconds>(now_.wall), last_printed_);
  aggregator_->time_printed(*last_printed_);
}

void Pipeline::explained(const Line& line, std::string_view meaning) {
  if (line.number != 0 || meaning != "blank") output_.explained(line, meaning);
}

void Pipeline::send(std::shared_ptr<const ClosedWindow> window) {
  output_.send(std::move(window), printout_ ? Audience::kNetworkSinks : Audience::kAllSinks);
}

}  // namespace fifomux
