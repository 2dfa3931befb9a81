#include "pipeline/pipeline.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// Tracers tick about once a second or more slowly, and seldom stall this long within a tick.
constexpr auto kLongSilence = 700ms;
// Events and skipped lines that never let up are dealt with this often.
constexpr auto kLongestBurst = 1s;
// The wall clock can be stepped, so a far deadline is looked at again on the way.
constexpr Duration kLongestWait = 10s;

PipelineSettings for_kind(PipelineSettings settings, InputKind kind) {
  settings.window.live = kind != InputKind::kFile;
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
      last_block_(now.steady),
      rate_(now.steady) {
  start_aggregator();
  start_parser();
}

void Pipeline::start_aggregator() {
  const std::unique_ptr<Aggregator> earlier = std::exchange(
      aggregator_, std::make_unique<Aggregator>(
                       settings_.window, settings_.origin, static_cast<WindowReceiver&>(*this),
                       identity_.zone ? identity_.zone->quota() : nullptr));
  if (earlier) aggregator_->follow(*earlier);
  if (bytes_ > 0) aggregator_->joined_midway();
  preview_.reset();
  set_watching(watching_);
  set_time(now_);
}

void Pipeline::start_parser() {
  if (parser_) rows_of_earlier_parsers_ = rows();
  parser_ =
      std::make_unique<Parser>(settings_.parse, scratch_, static_cast<ParseReport&>(*this), tee_);
}

void Pipeline::configure(PipelineSettings settings, Moment now) {
  settings = for_kind(std::move(settings), identity_.kind);
  // These two change no point.
  settings_.explain = settings.explain;
  settings_.points_overwrite = settings.points_overwrite;
  set_watching(watching_);
  if (settings == settings_) return;

  const bool keeps_parser = settings.parse == settings_.parse;
  const auto unfinished = keeps_parser ? std::nullopt : take_unfinished_line();
  set_time(now);
  aggregator_->flush();
  aggregator_->release_series();
  settings_ = std::move(settings);
  start_aggregator();
  if (keeps_parser) return;
  start_parser();
  resume(unfinished);
}

void Pipeline::refuse(std::string reason, Moment now) {
  if (refusal_.empty() && !reason.empty()) {
    parser_->lose_bytes(!parser_->unfinished_line().empty() || parser_->is_passing_over_line());
    set_time(now);
    aggregator_->flush();
  }
  refusal_ = std::move(reason);
}

void Pipeline::set_watching(Watching watching) {
  watching_ = watching;
  set_explaining(settings_.explain || watching.explanations);
  if (!watching.previews) {
    preview_.reset();
  } else if (!preview_) {
    preview_ = std::make_unique<Preview>(settings_.window, settings_.origin, output_);
    preview_->aggregator().advance(now_);
  }
  tee_.set(*aggregator_, preview_ ? &preview_->aggregator() : nullptr);
}

void Pipeline::set_time(Moment now) {
  now_ = now;
  aggregator_->advance(now);
  if (preview_) preview_->aggregator().advance(now);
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
  if (silence_counts() && !burst_began_ && now.steady - last_bytes_ >= kLongSilence) {
    parser_->long_silence();
  }
  last_bytes_ = now.steady;
  if (!burst_began_) burst_began_ = now.steady;
  set_time(now);

  Zone* zone = identity_.zone.get();
  const std::size_t allowed =
      zone != nullptr ? zone->allow(bytes.size(), now.steady) : bytes.size();
  parser_->feed(bytes.substr(0, allowed));
  if (allowed < bytes.size()) {
    discard(bytes.substr(allowed), "its zone writes too fast; raise limits.zone_rate");
  }
  if (now.steady - *burst_began_ >= kLongestBurst) {
    burst_began_ = now.steady;
    if (parser_->is_among_events() && identity_.kind != InputKind::kFile) parser_->pause();
    health_.report_skips(rows() > 0, {});
  }
  note_new_blocks();
}

void Pipeline::settle() {
  burst_began_.reset();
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
  burst_began_.reset();
  parser_->finish();
  health_.report_skips(rows() > 0, {});
  note_new_blocks();
}

void Pipeline::advance(Moment now) {
  prefetch();
  now_ = now;
  // Before the aggregator's clock moves on: a row that was held belongs to the time when it came.
  if (burst_began_ && silence_counts() && now.steady >= last_bytes_ + settings_.settle) settle();
  set_time(now);
  note_new_blocks();
}

void Pipeline::note_new_blocks() {
  if (std::exchange(blocks_noted_, blocks()) != blocks()) last_block_ = last_bytes_;
}

std::optional<Instant> Pipeline::next_deadline(Moment now) const {
  Instant next = burst_began_ && silence_counts() ? last_bytes_ + settings_.settle : Instant::max();
  if (const auto interval_end = aggregator_->deadline()) {
    next = std::min<Instant>(next, now.steady + std::min(*interval_end - now.wall, kLongestWait));
  }
  return closed_ || next == Instant::max() ? std::nullopt : std::optional(next);
}

void Pipeline::set_held_up(bool held_up, Moment now) {
  if (std::exchange(held_up_, held_up) && !held_up) last_bytes_ = now.steady;
}

void Pipeline::close(Moment now) {
  if (std::exchange(closed_, true)) return;
  parser_->finish();
  set_time(now);
  aggregator_->flush();
  note_new_blocks();
  health_.report_totals(rows() > 0);
}

std::optional<std::string> Pipeline::take_unfinished_line() {
  const bool is_known = !parser_->is_passing_over_line();
  const bool was_torn = parser_->is_inside_entry();
  std::string unfinished = parser_->save_header() + parser_->take_unfinished_line();
  was_torn ? parser_->lose_bytes(false) : parser_->finish();
  return is_known ? std::optional(std::move(unfinished)) : std::nullopt;
}

void Pipeline::resume(const std::optional<std::string>& unfinished_line) {
  if (!unfinished_line) return parser_->lose_bytes(true);
  const std::string_view text = *unfinished_line;
  const std::size_t start = text.rfind('\n') + 1;
  parser_->restore_header(text.substr(0, start));
  parser_->feed(text.substr(start));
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

void Pipeline::send(std::shared_ptr<const ClosedWindow> window) { output_.send(std::move(window)); }

void Pipeline::warn(Warning warning, std::uint64_t count) {
  if (warning != Warning::kSameSecond || settings_.points_overwrite) {
    health_.warn(warning, count, now_.steady);
  }
}

}  // namespace fifomux
