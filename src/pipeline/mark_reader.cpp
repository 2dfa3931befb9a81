#include "pipeline/mark_reader.hpp"

#include <fmt/format.h>

#include <chrono>
#include <string>
#include <utility>
#include <variant>

namespace fifomux {
namespace {

using Use = DeclaredBlocks::Use;

/// Whether the first mark in `bytes` is one that only comes amid declared aggregations.
bool begins_inside_tick(std::string_view bytes) {
  const std::size_t start = bytes.find(mark::kOpening);
  if (start == kNowhere) return false;
  bytes.remove_prefix(start);
  const auto first = mark::read(take_until(bytes, '\n'));
  return first && (std::holds_alternative<mark::Aggregation>(*first) ||
                   std::holds_alternative<mark::Tick>(*first));
}

}  // namespace

std::size_t MarkReader::read(std::string_view bytes, Moment now) {
  now_ = now;
  if (std::exchange(may_be_in_tick_, false) && begins_inside_tick(bytes)) {
    parts_.declared.set_use(Use::kNothing);
  }
  std::string buffer;
  while (const auto cut = cutter_.next(bytes, buffer)) {
    std::size_t left = 0;
    if (cut->is_mark) {
      read_mark(cut->text);
    } else if (parts_.declared.use() == Use::kBaseline) {
      left = read_baseline(cut->text);
    } else {
      parts_.clock.note_bytes(now, parts_.input.earliest_time());
      left = parts_.input.read_text(cut->text);
    }
    if (left > 0 || parts_.input.turn_is_over()) return left + bytes.size();
  }
  return 0;
}

/// A baseline is old text, so it moves no clock. Totals in it are always parsed. A tracer's first
/// lines are parsed only if we have read no rows of it yet, or they might replace a later header.
std::size_t MarkReader::read_baseline(std::string_view text) const {
  return needs_header_ || parts_.declared.is_in_aggregation() ? parts_.input.feed_parser(text) : 0;
}

void MarkReader::read_mark(std::string_view line) {
  auto mark = mark::read(line);
  const Line shown{line.substr(1), 0};
  if (!mark) {
    parts_.report.skipped(shown, Skip::kBadMark);
    end_block();
    // It may have been the one that says what follows.
    return parts_.declared.set_use(Use::kNothing);
  }
  // Marks stand between lines, so if a line is unfinished here, its writer was killed.
  Parser& parser = parts_.input.parser();
  const std::string_view torn = parser.unfinished_line();
  if (!torn.empty()) parts_.report.skipped({torn, 0}, Skip::kUnfinished);
  if (!torn.empty() || parser.is_passing_over_line()) parser.lose_bytes(false);
  std::visit([this](auto& each) { this->apply(each); }, *mark);
  parts_.report.explain(shown, "mark");
}

void MarkReader::change_run(std::int64_t run) {
  if (run < run_) parts_.health.warn(Warning::kTwoWriters, 1, now_.steady);
  if (run_) end_tracer();
  parts_.declared.forget_totals(false);
  run_ = run;
  needs_header_ = true;
}

/// Ticks can vanish after fifomux-run has written them, as with a file that is rotated away.
void MarkReader::check_for_gap(std::int64_t tick) {
  const std::int64_t missing = tick - std::exchange(last_tick_, tick).value_or(tick) - 1;
  if (missing <= 0) return;
  parts_.health.warn(Warning::kMissingTicks, static_cast<std::uint64_t>(missing), now_.steady);
  parts_.input.parser().lose_bytes(false);
  parts_.declared.forget_totals(false);
  parts_.input.miss_ticks();
}

void MarkReader::apply(const mark::Time& time) {
  if (run_ != time.run) change_run(time.run);
  parts_.liveness.tracer_seen();
  if (parts_.declared.use() == Use::kBaseline) return;
  check_for_gap(time.tick);
  // No buffer keeps anything this long, and no receiver would take it.
  constexpr std::chrono::days kOldest{7};
  const bool is_credible = now_.wall - time.at < kOldest;
  if (!is_credible) {
    parts_.health.advise(Advice::kWrongClock,
                         "its marks are more than a week old, so its points get the time of their "
                         "arrival; set the clock where its fifomux-run is");
  }
  if (parts_.declared.use() == Use::kNothing) {
    parts_.input.parser().end_block();
    parts_.declared.set_use(Use::kPoints);
  }
  parts_.clock.set(is_credible ? time.at : now_.wall, now_, parts_.input.earliest_time());
  parts_.input.pass_printed_silence();
}

void MarkReader::check_clock() {
  if (parts_.clock.offset() < std::chrono::seconds(90)) return;
  parts_.health.advise(
      Advice::kWrongClock,
      fmt::format("its marks are always {} old, and so are the times of its points; set the clock "
                  "where its fifomux-run is",
                  duration_text(std::chrono::round<std::chrono::seconds>(parts_.clock.offset()))));
}

void MarkReader::apply(const mark::Start& start) {
  if (parts_.declared.use() != Use::kBaseline) {
    parts_.input.end_of_text();
    parts_.liveness.tracer_started(start, now_.steady);
  }
  parts_.declared.forget_totals(true);
  parts_.declared.set_use(Use::kPoints);
}

void MarkReader::end_block() const {
  parts_.input.parser().end_block();
  parts_.declared.end_aggregation();
}

void MarkReader::end_tracer() {
  parts_.input.end_of_text();
  parts_.declared.end_aggregation();
}

void MarkReader::apply(const mark::End& end) {
  if (end.is_torn) parts_.report.skipped({"(the tracer's last line)", 0}, Skip::kUnfinished);
  // What it has printed of a histogram may not be all of it.
  if (end.is_torn || end.signal != 0) parts_.input.parser().abandon_entries();
  end_tracer();
  parts_.clock.unmark();
  parts_.liveness.tracer_ended(end, now_.steady);
}

void MarkReader::apply(const mark::Lost& lost) {
  parts_.input.parser().lose_bytes(false);
  parts_.declared.lose_place();
  last_tick_.reset();
  parts_.input.miss_ticks();
  parts_.health.ticks_lost(lost, now_.steady);
}

void MarkReader::apply(mark::Aggregation& aggregation) {
  parts_.input.parser().end_block();
  parts_.input.parser().expect_one_value(!aggregation.names_itself);
  parts_.declared.begin_aggregation(std::move(aggregation));
}

void MarkReader::apply(const mark::Tick& /*tick*/) {
  // A baseline with a tracer's first lines may end in the middle of an entry.
  if (!parts_.declared.is_in_aggregation()) parts_.input.parser().abandon_entries();
  end_block();
  parts_.declared.end_tick();
  parts_.declared.set_use(Use::kPoints);
}

void MarkReader::apply(const mark::Baseline& /*baseline*/) {
  end_block();
  parts_.declared.set_use(Use::kBaseline);
  needs_header_ = !parts_.input.parser().has_entries();
}

void MarkReader::apply(const mark::Message& message) {
  if (const auto diagnostic = read_message(message.text)) {
    return parts_.report.tracer_said({message.text, 0}, *diagnostic);
  }
  constexpr unsigned kMoreThanBanner = 10;
  if (parts_.input.parser().rows() == 0 && parts_.liveness.complaint().empty() &&
      ++unknown_messages_ == kMoreThanBanner) {
    parts_.health.advise(Advice::kOnlyMessages,
                         "its tracer writes to standard error, and has given no row; if its data "
                         "is there, give fifomux-run --stderr merge");
  }
}

void MarkReader::joined_midway() {
  may_be_in_tick_ = !run_;
  if (!run_) last_tick_.reset();
}

void MarkReader::lose_bytes() {
  cutter_.take_unfinished();
  parts_.declared.lose_place();
  // The lost bytes may have held any mark.
  if (run_) parts_.declared.set_use(Use::kNothing);
}

void MarkReader::end_of_writer() {
  if (const std::string text = cutter_.take_unfinished(); !text.empty()) {
    parts_.input.read_text(text);
  }
  end_tracer();
  parts_.declared.forget_totals(false);
  parts_.declared.set_use(Use::kPoints);
  parts_.clock.unmark();
  run_.reset();
  last_tick_.reset();
}

}  // namespace fifomux
