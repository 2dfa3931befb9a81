#include "pipeline/intake.hpp"

#include <algorithm>
#include <utility>

#include "pipeline/backlog.hpp"
#include "pipeline/buffering_hint.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// The blocks of one tick begin within this time.
constexpr auto kLongestTick = 250ms;
// The wall clock can be stepped, so a far deadline is looked at again on the way.
constexpr Duration kLongestWait = 10s;

/// How late an input's bytes can come when nothing is wrong.
Duration usual_delay(InputKind kind) {
  if (kind == InputKind::kFile) return Duration::max();
  // NFS may show a file's old size for this long.
  return kind == InputKind::kFollowed ? 1min : 0min;
}

}  // namespace

Intake::Intake(Parts parts, Moment now)
    : parts_(parts),
      declared_(parts.settings.window, parts.aggregators.blocks(), parts.warnings),
      clock_(usual_delay(parts.kind)),
      marks_({*this, *this, clock_, declared_, parts.liveness, parts.health},
             parts.kind == InputKind::kFollowed),
      now_(now),
      flow_(now.steady) {}

void Intake::start_parser() {
  if (parser_) rows_of_earlier_parsers_ = rows();
  parser_ = std::make_unique<Parser>(parts_.settings.parse, parts_.scratch,
                                     static_cast<ParseReport&>(*this), declared_);
}

void Intake::start_afresh() {
  const std::string header = parser_->header_bookmark();
  declared_.forget_totals(false);
  marks_.lose_bytes();
  start_parser();
  parser_->go_on_from(header);
  if (ending_ != Ending::kWriterLeft) parser_->lose_bytes(ending_ == Ending::kInsideLine);
}

std::size_t Intake::read(std::string_view bytes, Moment now, std::function<bool()> turn_is_over) {
  const auto note_ending = [&] {
    ending_ = bytes.ends_with('\n') ? Ending::kAtLineEnd : Ending::kInsideLine;
  };
  now_ = now;
  turn_is_over_ = std::move(turn_is_over);
  note_ending();  // for a reset, which loses all of them
  const std::size_t left = marks_.read(bytes, now);
  bytes.remove_suffix(left);
  note_ending();
  note_new_blocks();
  return left;
}

std::size_t Intake::feed_parser(std::string_view bytes) {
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

void Intake::lose_bytes(bool inside_line) {
  ending_ = inside_line ? Ending::kInsideLine : Ending::kAtLineEnd;
  parser_->lose_bytes(inside_line);
  marks_.lose_bytes();
}

void Intake::end_of_writer() {
  ending_ = Ending::kWriterLeft;
  marks_.end_of_writer();
}

void Intake::finish() {
  parser_->finish();
  declared_.end_aggregation();
}

void Intake::advance(Moment now) {
  now_ = now;
  if (!held_up_ && clock_.pass_silence(now.steady)) marks_.check_clock();
  // Before the aggregator's clock moves on: a row that was held belongs to the time when it came.
  if (silence_counts()) end_silent_blocks();
  set_time(now);
  if (on_time_) on_time_();
  note_new_blocks();
}

Instant Intake::deadline(Moment now) const {
  Instant next = held_up_ ? Instant::max() : clock_.deadline();
  if (const Instant end = flow_.end_of_state(parts_.settings.window.settle);
      silence_counts() && end != Instant::max()) {
    next = std::min(next, end + clock_.lag());
  }
  if (const auto due = aggregator().deadline()) {
    next = std::min<Instant>(next, now.steady + std::min(*due - time(now).wall, kLongestWait));
  }
  return next;
}

void Intake::set_time(Moment now) {
  now_ = now;
  aggregator().set_lag(clock_.lag());
  parts_.aggregators.advance(time(now));
}

bool Intake::is_idle(Moment now) const {
  const auto silence = time(now).steady - flow_.last_bytes();
  return !held_up_ && silence >= (ending_ == Ending::kWriterLeft ? 5s : 60s);
}

void Intake::persist(Archive& archive) {
  archive(*parser_, aggregator(), last_printed_, flow_, burst_, clock_, declared_, marks_);
  if (!archive.is_loading()) return;
  inherited_blocks_ = aggregator().block_count();
  take_ending_from_parser();
}

void Intake::forget_marks() {
  declared_.forget_totals(false);
  clock_ = PrintedClock(usual_delay(parts_.kind));
}

void Intake::expect_backlog(Instant since, Instant now) {
  flow_.set_unread_since(since);
  clock_.ignore_silence(now);
}

void Intake::expect_backlog_without_state(Moment since) {
  parts_.aggregators.advance(since);
  flow_.ignore_silence(since.steady);
  flow_.set_unread_since(since.steady);
}

void Intake::go_on_from(const std::optional<std::string>& bookmark) {
  bookmark ? parser_->go_on_from(*bookmark) : parser_->lose_bytes(true);
  take_ending_from_parser();
}

std::size_t Intake::read_text(std::string_view bytes) {
  if (burst_ == Burst::kNewWriter && bytes.find_first_not_of(" \r\n") != kNowhere) {
    burst_ = Burst::kMessages;
  }
  if (burst_ <= Burst::kNone) burst_ = Burst::kRoutine;
  const Instant printed = time(now_).steady;
  const bool is_timed = clock_.is_marked() || silence_counts();
  if (flow_.begin_read(bytes.size(), printed) && is_timed) parser_->long_silence();
  std::size_t left = 0;
  if (!clock_.is_marked() && flow_.may_have_waited(printed) && silence_counts() &&
      parts_.settings.window.clock == Clock::kNow) {
    left = feed_backlog(bytes);
  } else {
    flow_.end_read(printed, aggregator().block_count());
    if (on_time_) on_time_();
    set_time(now_);
    left = feed_parser(bytes);
  }
  // Events and skipped lines may come without any silence, so deal with them once a second.
  if (flow_.take_long_burst(printed)) {
    if (parser_->is_among_events() && parts_.kind != InputKind::kFile) parser_->pause();
    parts_.health.report_skips(rows() > 0, {});
  }
  return left;
}

void Intake::pass_printed_silence() {
  flow_.forget_unread();
  end_silent_blocks();
  set_time(now_);
}

/// Gives each tick the time at which it was most likely printed.
std::size_t Intake::feed_backlog(std::string_view bytes) {
  Backlog backlog(aggregator(), flow_.last_tick() - kLongestTick);
  parts_.aggregators.divert(backlog);
  const std::size_t left = feed_parser(bytes);
  // The tracer fell silent after these lines, unless it was a full pipe or buffer that ended them.
  const bool is_whole =
      left == 0 && bytes.ends_with('\n') && !BufferingHint::is_full_buffer(bytes.size());
  if (is_whole && (flow_.unread_since() || backlog.ticks() > 1)) {
    parser_->ignore_burst();
    parser_->pause();
  }
  parts_.aggregators.connect();

  const auto times = flow_.end_backlog({backlog.ticks(), backlog.blocks()}, now_.steady,
                                       aggregator().block_count());
  if (!times) set_time(now_);
  backlog.replay(parts_.aggregators.blocks(), [&](std::size_t tick) {
    if (!times) return;
    const Instant printed = std::max(times->of(tick), aggregator().time().steady);
    parts_.aggregators.advance(
        {now_.wall - std::chrono::ceil<Duration>(now_.steady - printed), printed},
        times->uncertainty);
  });
  set_time(now_);
  return left;
}

void Intake::fall_silent() {
  flow_.stall(parser_->is_inside_line(), aggregator().block_count());
  if (flow_.is_buffered()) {
    advise(Advice::kBuffering,
           "its tool buffers what it prints, so points come late and their times are estimates; "
           "run it under stdbuf -oL, or if it is Python, with PYTHONUNBUFFERED=1");
  }
  if (flow_.may_join_ticks()) parser_->ignore_burst();
  // In mid-line, wait longer so as not to split the block. Events have no block to split.
  if (!parser_->is_inside_line() || parser_->is_among_events()) return settle();
  parts_.health.report_skips(rows() > 0, {});
}

void Intake::settle() {
  flow_.settle();
  parser_->pause();
  end_burst();
  const bool is_stuck = now_.steady - parts_.liveness.last_block() >= 1s;
  parts_.health.report_skips(rows() > 0, is_stuck ? parser_->unfinished_line() : "");
}

void Intake::end_burst() {
  const bool was_tracing = std::exchange(burst_, Burst::kNone) == Burst::kRoutine;
  parts_.aggregators.fall_silent(was_tracing, flow_.last_bytes());
}

void Intake::end_silent_blocks() {
  while (time(now_).steady >= flow_.end_of_state(parts_.settings.window.settle)) {
    flow_.state() == Flow::State::kArriving ? fall_silent() : settle();
  }
}

void Intake::end_of_text() {
  // A pipe's writer may have been killed in mid-line, but files are often saved with no last
  // newline.
  if (parts_.kind == InputKind::kFile && !parser_->unfinished_line().empty()) {
    parser_->feed("\n");
  }
  flow_.end_of_writer(aggregator().block_count());
  parser_->finish();
  end_burst();
  burst_ = Burst::kNewWriter;
  parts_.health.report_skips(rows() > 0, {});
  note_new_blocks();
}

void Intake::note_new_blocks() {
  if (declared_.take_sign_of_events()) parts_.liveness.note_row();
  if (std::exchange(blocks_noted_, blocks()) == blocks()) return;
  parts_.liveness.note_block(clock_.last_bytes());
}

void Intake::set_held_up(bool held_up, Moment now) {
  if (!std::exchange(held_up_, held_up) || held_up) return;
  clock_.ignore_silence(now.steady);
  if (!clock_.is_marked()) flow_.ignore_silence(now.steady);
}

void Intake::take_ending_from_parser() {
  const bool is_inside = parser_->is_inside_line() || parser_->is_passing_over_line();
  ending_ = is_inside ? Ending::kInsideLine : Ending::kAtLineEnd;
}

void Intake::skipped(const Line& line, Skip why) {
  burst_ = Burst::kMessages;
  if (is_in_baseline() && why != Skip::kBadMark) return declared_.miss_rows();
  const auto reason = [&] {
    const std::string remedy = parser_->remedy(line.text, why);
    return remedy.empty() ? std::string(reason_for(why).why) : remedy;
  };
  if (parts_.health.skipped(line, why, now_.steady)) parts_.health.set_example(line, why, reason());
  if (explaining()) explain(line, "skipped: " + reason());
}

void Intake::tracer_said(const Line& line, const Diagnostic& diagnostic) {
  burst_ = Burst::kMessages;
  if (is_in_baseline()) return;
  parts_.health.tracer_said(line, diagnostic, now_.steady);
  switch (diagnostic.kind) {
    case Diagnostic::Kind::kNotice: return explain(line, "the tracer's own message");
    case Diagnostic::Kind::kError:
      return explain(line, "the tracer's error: the numbers may be low");
    case Diagnostic::Kind::kCannotTrace:
      parts_.liveness.tracer_complained(line.text);
      return explain(line, "the tracer cannot attach a probe, or load its program");
    case Diagnostic::Kind::kDrops:
      declared_.miss_rows();
      return explain(line, "the tracer dropped records: the numbers are low");
  }
}

void Intake::advise(Advice advice, std::string_view text) {
  if (advice == Advice::kSummedLevel && !parts_.settings.window.sums_ticks_by_default()) return;
  parts_.health.advise(advice, text);
}

void Intake::time_printed(const TimeLine& line) {
  if (parts_.settings.window.clock != Clock::kInput || is_in_baseline()) return;
  last_printed_ =
      line.resolve(std::chrono::floor<std::chrono::seconds>(time(now_).wall), last_printed_);
  parts_.aggregators.time_printed(*last_printed_);
}

void Intake::explained(const Line& line, std::string_view meaning) {
  if (line.number != 0 || meaning != "blank") parts_.output.explained(line, meaning);
}

}  // namespace fifomux
