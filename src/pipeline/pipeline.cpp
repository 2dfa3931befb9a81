#include "pipeline/pipeline.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "aggregate/unsuited.hpp"

namespace fifomux {
using namespace std::chrono_literals;

Pipeline::Pipeline(Identity identity, PipelineSettings settings, ParseScratch& scratch,
                   PipelineOutput& output, Moment now)
    : identity_(std::move(identity)),
      settings_(std::move(settings.suit(identity_.kind))),
      scratch_(scratch),
      output_(output),
      guard_(identity_.zone ? &identity_.zone->memory() : nullptr, *this),
      health_(input_log()),
      liveness_(
          input_log(),
          identity_.kind == InputKind::kFifo ? Liveness::Writer::kNone : Liveness::Writer::kUnknown,
          now.steady),
      now_(now),
      clock_(settings_.window, usual_delay(identity_.kind), now),
      declared_(settings_.window, clock_, *this),
      // Of a followed file, any ticks before the first that we get count as missing.
      last_tick_(identity_.kind == InputKind::kFollowed ? std::optional(-1) : std::nullopt),
      rate_(now.steady) {
  guard_.account().set_limit(settings_.memory);
  liveness_.set_stale_after(settings_.stale_after);
  set_explaining(settings_.explain);
  if (identity_.history != nullptr) {
    history_ = std::make_unique<History>(
        *identity_.history, identity_.zone ? identity_.zone->quota()->owner() : Owner::kHost,
        now.wall);
  }
  const MemoryScope scope = charged();
  start_aggregators();
  start_parser();
}

Pipeline::Local::Local(WindowSettings own, Pipeline& of)
    : settings(std::move(own)),
      aggregator(settings, of.origin(), of.clock_.tick(), of, Audience::kLocalSinks,
                 Quota({}, of.guard_.account())) {}

void Pipeline::start_parser() {
  if (parser_) rows_of_earlier_parsers_ = rows();
  parser_ = std::make_unique<Parser>(settings_.parse, scratch_, static_cast<ParseReport&>(*this),
                                     declared_);
}

/// By the settings as they are now. With `saved`, the main one goes on with the series and the
/// baselines of the one before.
void Pipeline::start_aggregators(Archive* saved) {
  const bool has_local =
      settings_.has_local_sink && settings_.window.same_second != SameSecond::kShare;
  const std::unique_ptr<Aggregator> earlier = std::exchange(
      main_,
      std::make_unique<Aggregator>(
          settings_.window, settings_.origin, clock_.tick(), static_cast<WindowReceiver&>(*this),
          has_local ? Audience::kNetworkSinks : Audience::kAllSinks,
          Quota(identity_.zone ? identity_.zone->quota() : nullptr, guard_.account()),
          history_.get()));
  if (saved != nullptr) main_->persist(*saved);
  if (earlier) main_->follow(*earlier);
  local_.reset();
  if (has_local) {
    WindowSettings window = settings_.window;
    window.same_second = SameSecond::kShare;
    local_ = std::make_unique<Local>(std::move(window), *this);
  }
  InputClock::Receivers all;
  for_each_aggregator([&](Aggregator& each) { all.push_back(&each); });
  clock_.connect(all);
  if (bytes_ > 0 || clock_.blocks() > 0) {
    if (saved == nullptr) main_->joined_midway();
    if (local_) local_->aggregator.joined_midway();
  }
  has_checked_rules_ = false;
}

void Pipeline::set_tapped(bool is_tapped) {
  wants_explanations_ = is_tapped;
  set_explaining(settings_.explain || wants_explanations_);
}

std::optional<HistoryPiece> Pipeline::read_history(HistoryCursor from, Moment now) {
  if (!history_ || identity_.history->length() == Duration::zero()) return std::nullopt;
  guarded([&] { main_->update_history(); });
  return history_->read(from, now);
}

void Pipeline::release_series() {
  main_->release_series();
  if (local_) local_->aggregator.release_series();
}

/// Keeps only the header: a failed allocation may have left the rest half changed.
void Pipeline::start_afresh() {
  const MemoryScope scope = charged();
  release_series();
  start_aggregators();
  const std::string header = parser_->header_bookmark();
  declared_.forget_totals(false);
  mark_cutter_.take_unfinished();
  if (run_) declared_.set_use(Declarations::Use::kNothing);
  clock_.end_blocks();
  start_parser();
  parser_->go_on_from(header);
  if (ending_ != Ending::kWriterLeft) parser_->lose_bytes(ending_ == Ending::kInsideLine);
}

void Pipeline::reset(Moment now) {
  set_now(now);
  start_afresh();
  warn(Warning::kReset, 1);
}

bool Pipeline::release_if_idle(Moment now) {
  const Duration enough = ending_ == Ending::kWriterLeft ? 5s : 60s;
  if (held_up_ || clock_.silence(now) < enough) return false;
  flush(now);
  if (main_->has_open_window()) return false;
  start_afresh();
  warn(Warning::kReleased, 1);
  return true;
}

void Pipeline::refuse(std::string reason, Moment now) {
  if (refusal_.empty() && !reason.empty()) {
    pass_over(!parser_->unfinished_line().empty() || parser_->is_passing_over_line());
    flush(now);
  }
  refusal_ = std::move(reason);
}

void Pipeline::flush(Moment now) {
  set_now(now);
  guarded([&] {
    parser_->end_gathering();
    clock_.publish();
    if (closed_ || !put_off()) for_each_aggregator(&Aggregator::flush);
  });
}

void Pipeline::close(Moment now) {
  if (std::exchange(closed_, true)) return;
  parser_->finish();
  declared_.end_aggregation();
  guarded([&] { check_rules(); });
  flush(now);
  health_.report_totals(rows() > 0);
  if (settings_.explain) output_.described(parser_->descriptions());
}

std::string Pipeline::described_by() const {
  if (rows() == 0) return {};
  const auto& rules = settings_.window.rules;
  if (!settings_.parse.columns.empty() || settings_.parse.headings ||
      settings_.parse.format == Format::kDtrace2wf ||
      std::ranges::any_of(rules,
                          [](const AggregationRule& rule) { return rule.columns.has_value(); })) {
    return "rules";
  }
  if (declared_.has_any()) return "script";
  return health_.tool().empty() ? "guess" : fmt::format("tool {}", health_.tool());
}

void Pipeline::prefetch() const {
  prefetch_whole(*parser_);
  prefetch_whole(*this);
  main_->prefetch();
}

std::size_t Pipeline::receive(std::string_view bytes, Moment now,
                              std::function<bool()> turn_is_over) {
  prefetch();
  set_now(now);
  turn_is_over_ = std::move(turn_is_over);
  liveness_.writer_seen(now.steady);
  std::size_t left = 0;
  if (!refusal_.empty()) {
    discard(bytes, refusal_);
  } else if (!guard_.has_room(now)) {
    discard(bytes, guard_.account().zone_is_tighter()
                       ? "its zone's memory is full; raise limits.zone_memory"
                       : "its memory is full; raise limits.memory");
  } else {
    guarded([&] { left = parse(bytes); }, MemoryScope::Limit::kEnforced);
  }
  bytes_ += bytes.size() - left;
  return left;
}

std::size_t Pipeline::parse(std::string_view bytes) {
  rate_.observe(rows(), now_.steady);
  Zone* zone = identity_.zone.get();
  std::string_view allowed =
      bytes.substr(0, zone != nullptr ? zone->allow(bytes.size(), now_.steady) : bytes.size());
  const auto note_ending = [&] {
    ending_ = allowed.ends_with('\n') ? Ending::kAtLineEnd : Ending::kInsideLine;
  };
  note_ending();  // for a reset, which loses all of them
  const std::size_t left = read_marked(allowed);
  allowed.remove_suffix(left);
  note_ending();
  note_new_blocks();
  if (left > 0) {
    if (zone != nullptr) zone->give_back(left);
    return bytes.size() - allowed.size();
  }
  if (allowed.size() < bytes.size()) {
    discard(bytes.substr(allowed.size()), "its zone writes too fast; raise limits.zone_rate");
  }
  return 0;
}

std::size_t Pipeline::read_text(std::string_view bytes) {
  if (burst_ == Burst::kNewWriter && bytes.find_first_not_of(" \r\n") != kNowhere) {
    burst_ = Burst::kMessages;
  }
  if (burst_ <= Burst::kNone) burst_ = Burst::kRoutine;
  if (clock_.note_text(bytes.size(), silence_counts())) parser_->long_silence();
  apply_next_settings();
  clock_.begin_text(silence_counts());
  const std::size_t left = feed_parser(bytes);
  // The tracer fell silent after a backlog, unless it was a full pipe or buffer that ended it.
  if (clock_.holds_backlog() && left == 0 && bytes.ends_with('\n') &&
      !BufferingHint::is_full_buffer(bytes.size())) {
    parser_->ignore_burst();
    parser_->pause();
  }
  clock_.end_text();
  // Rows and skipped lines may come without any silence, so deal with them once a second.
  if (clock_.take_long_burst()) {
    if (identity_.kind != InputKind::kFile) {
      parser_->end_gathering();
      if (parser_->is_among_events()) parser_->pause();
    }
    health_.report_skips(rows() > 0, {});
  }
  return left;
}

std::size_t Pipeline::feed_parser(std::string_view bytes) {
  // A byte can take a thousand times as long as usual, and the first piece then some milliseconds.
  // Each next is twice as large, since rows are read faster in large batches.
  std::size_t size = kKiB;
  do {
    const std::size_t end = turn_is_over_ ? bytes.find('\n', size *= 2) : kNowhere;
    const std::string_view piece = bytes.substr(0, end != kNowhere ? end + 1 : end);
    parser_->feed(piece);
    bytes.remove_prefix(piece.size());
  } while (!bytes.empty() && !turn_is_over());
  return bytes.size();
}

void Pipeline::discard(std::string_view bytes, std::string_view why) {
  health_.discarded(bytes.size(), why, now_.steady);
  guarded([&] { pass_over(!bytes.ends_with('\n')); });
}

void Pipeline::lose_bytes(bool inside_line) {
  guarded([&] {
    const std::string_view torn = parser_->unfinished_line();
    if (!torn.empty()) skipped({torn, 0}, Skip::kUnfinished);
    pass_over(inside_line);
  });
}

void Pipeline::pass_over(bool inside_line) {
  ending_ = inside_line ? Ending::kInsideLine : Ending::kAtLineEnd;
  parser_->lose_bytes(inside_line);
  mark_cutter_.take_unfinished();
  declared_.lose_place();
  // The lost bytes may have held any mark.
  if (run_) declared_.set_use(Declarations::Use::kNothing);
}

void Pipeline::advance(Moment now) {
  prefetch();
  set_now(now);
  guarded([&] {
    if (!held_up_ && clock_.pass_silence()) check_runners_clock();
    // Before the time moves on: a row that was held belongs to the time when it came.
    if (silence_counts()) end_silent_blocks();
    clock_.publish();
    apply_next_settings();
    note_new_blocks();
  });
  liveness_.advance(now.steady);
}

std::optional<Instant> Pipeline::next_deadline(Moment now) const {
  const Instant next =
      std::min({liveness_.deadline(), held_up_ ? Instant::max() : clock_.deadline(silence_counts()),
                main_->deadline({clock_.wall(now), now.steady})});
  return closed_ || next == Instant::max() ? std::nullopt : std::optional(next);
}

void Pipeline::set_held_up(bool held_up, Moment now) {
  if (!std::exchange(held_up_, held_up) || held_up) return;
  set_now(now);
  clock_.ignore_silence();
}

void Pipeline::end_silent_blocks() {
  Flow& flow = clock_.flow();
  while (clock_.has_fallen_silent()) {
    if (flow.state() == Flow::State::kArriving) {
      flow.stall(parser_->is_inside_line(), clock_.blocks());
      if (flow.is_buffered()) {
        advise(
            Advice::kBuffering,
            "its tool buffers what it prints, so points come late and their times are estimates; "
            "run it under stdbuf -oL, or if it is Python, with PYTHONUNBUFFERED=1");
      }
      if (flow.may_join_ticks()) parser_->ignore_burst();
      // In mid-line, wait longer so as not to split the block. Events have no block to split.
      if (parser_->is_inside_line() && !parser_->is_among_events()) {
        health_.report_skips(rows() > 0, {});
        continue;
      }
    }
    flow.settle();
    parser_->pause();
    end_burst();
    const bool is_stuck = now_.steady - liveness_.last_block() >= 1s;
    health_.report_skips(rows() > 0, is_stuck ? parser_->unfinished_line() : "");
  }
}

void Pipeline::end_burst() {
  clock_.end_burst(std::exchange(burst_, Burst::kNone) == Burst::kRoutine);
}

void Pipeline::end_of_text() {
  // A pipe's writer may have been killed in mid-line, but files are often saved with no last
  // newline.
  if (identity_.kind == InputKind::kFile && !parser_->unfinished_line().empty()) {
    parser_->feed("\n");
  }
  clock_.flow().end_of_writer(clock_.blocks());
  parser_->finish();
  end_burst();
  burst_ = Burst::kNewWriter;
  health_.report_skips(rows() > 0, {});
  note_new_blocks();
}

void Pipeline::note_new_blocks() {
  if (declared_.take_sign_of_events()) liveness_.note_row();
  if (std::exchange(blocks_noted_, blocks()) == blocks()) return;
  liveness_.note_block(clock_.last_bytes());
  if (history_ && history_->is_cut_short()) {
    advise(
        Advice::kShortHistory,
        "its history is cut short for want of memory, which costs no metric; raise limits.history");
  }
}

void Pipeline::skipped(const Line& line, Skip why) {
  burst_ = Burst::kMessages;
  if (is_in_baseline() && why != Skip::kBadMark) return declared_.miss_rows();
  const auto reason = [&] {
    const std::string remedy = parser_->remedy(line.text, why);
    return remedy.empty() ? std::string(reason_for(why).why) : remedy;
  };
  if (health_.skipped(line, why, now_.steady)) health_.set_example(line, why, reason());
  if (explaining()) explain(line, "skipped: " + reason());
}

void Pipeline::tracer_said(const Line& line, const Diagnostic& diagnostic) {
  burst_ = Burst::kMessages;
  if (is_in_baseline()) return;
  health_.tracer_said(line, diagnostic, now_.steady);
  switch (diagnostic.kind) {
    case Diagnostic::Kind::kNotice: return explain(line, "the tracer's own message");
    case Diagnostic::Kind::kError:
      return explain(line, "the tracer's error: the numbers may be low");
    case Diagnostic::Kind::kCannotTrace:
      liveness_.tracer_complained(line.text);
      return explain(line, "the tracer cannot attach a probe, or load its program");
    case Diagnostic::Kind::kDrops:
      declared_.miss_rows();
      return explain(line, "the tracer dropped records: the numbers are low");
  }
}

void Pipeline::advise(Advice advice, std::string_view text) {
  if (advice == Advice::kSummedLevel && !settings_.window.sums_ticks_by_default()) return;
  health_.advise(advice, text);
}

void Pipeline::explained(const Line& line, std::string_view meaning) {
  if (line.number != 0 || meaning != "blank") output_.explained(line, meaning);
}

void Pipeline::time_printed(const TimeLine& line) {
  if (settings_.window.clock != Clock::kInput || is_in_baseline()) return;
  const Timestamp now = std::chrono::floor<std::chrono::seconds>(clock_.wall(now_));
  clock_.time_printed(line.resolve(now, clock_.last_printed()), !line.utc_offset);
}

/// A count can have as many digits as a time, so only one that fits the clock is taken for a time.
bool Pipeline::may_be_time(Timestamp time) const {
  constexpr std::chrono::days kNear{1};
  const WallTime now = clock_.wall(now_);
  const WallTime earliest = settings_.window.clock == Clock::kInput
                                ? WallTime(clock_.last_printed().value_or(time))
                                : now;
  return time > earliest - kNear && time < now + kNear;
}

void Pipeline::table_named(std::string_view name) {
  input_log().info(
      "two of its tables have the same series, so one is now called \"{}\"; "
      "--sections auto names them all from the start",
      name);
}

void Pipeline::check_rules() {
  if (std::exchange(has_checked_rules_, true)) return;
  for (const std::string& text : find_unsuited(settings_.window, main_->aggregations())) {
    input_log().warning("{}", text);
  }
}

void Pipeline::send(std::shared_ptr<const ClosedWindow> window, Audience audience) {
  // By an aggregation's second window, the script has most likely printed all its aggregations.
  if (!has_checked_rules_ && main_->is_past_first_window(*window)) check_rules();
  output_.send(std::move(window), audience);
}

}  // namespace fifomux
