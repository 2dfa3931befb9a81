#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "pipeline/pipeline.hpp"

// What the marks among a Pipeline's bytes do.

namespace fifomux {
namespace {

using Printer = mark::Aggregation::Printer;
using Use = Declarations::Use;

/// Whether the first mark in `bytes` is one that only comes amid declared aggregations.
bool begins_inside_tick(std::string_view bytes) {
  const std::size_t start = bytes.find(mark::kOpening);
  if (start == kNowhere) return false;
  bytes.remove_prefix(start);
  const auto first = mark::read(take_until(bytes, '\n'));
  return first &&
         (std::holds_alternative<mark::Aggregation>(*first) ||
          std::holds_alternative<mark::Text>(*first) ||
          std::holds_alternative<mark::Data>(*first) || std::holds_alternative<mark::Tick>(*first));
}

}  // namespace

std::size_t Pipeline::read_marked(std::string_view bytes) {
  if (std::exchange(may_be_in_tick_, false) && begins_inside_tick(bytes)) {
    declared_.set_use(Use::kNothing);
  }
  std::string buffer;
  while (const auto cut = mark_cutter_.next(bytes, buffer)) {
    std::size_t left = 0;
    if (cut->is_mark) {
      read_mark(cut->text);
    } else if (declared_.is_passing_over()) {
      pass_over_text(cut->text);
    } else if (!is_in_baseline()) {
      left = read_text(cut->text);
    } else if (needs_header_ || declared_.is_in_aggregation()) {
      // A baseline is old text, so it moves no clock. Totals in it are always parsed. A tracer's
      // first lines are parsed only if we have read no rows of it yet, or they might replace a
      // later header.
      left = feed_parser(cut->text);
    }
    if (left > 0 || turn_is_over()) return left + bytes.size();
  }
  return 0;
}

void Pipeline::pass_over_text(std::string_view lines) {
  while (explaining() && !lines.empty()) {
    explain({take_until(lines, '\n'), 0}, "no data, by its mark");
  }
}

void Pipeline::read_mark(std::string_view line) {
  auto mark = mark::read(line);
  const Line shown{line.substr(1), 0};
  if (!mark) {
    skipped(shown, Skip::kBadMark);
    end_declared_block();
    // It may have been the one that says what follows.
    return declared_.set_use(Use::kNothing);
  }
  // Marks stand between lines, so if a line is unfinished here, its writer was killed.
  const std::string_view torn = parser_->unfinished_line();
  if (!torn.empty()) skipped({torn, 0}, Skip::kUnfinished);
  if (!torn.empty() || parser_->is_passing_over_line()) parser_->lose_bytes(false);
  std::visit([this](auto& each) { this->obey(each); }, *mark);
  explain(shown, "mark");
}

/// Ticks can vanish after fifomux-run has written them, as with a file that is rotated away.
void Pipeline::check_for_gap(std::int64_t tick) {
  const std::int64_t missing = tick - std::exchange(last_tick_, tick).value_or(tick) - 1;
  if (missing <= 0) return;
  warn(Warning::kMissingTicks, static_cast<std::uint64_t>(missing));
  parser_->lose_bytes(false);
  declared_.forget_totals(false);
  clock_.miss_ticks();
}

void Pipeline::obey(const mark::Time& time) {
  if (run_ != time.run) {
    if (time.run < run_) warn(Warning::kTwoWriters, 1);
    if (run_) end_tracer();
    declared_.forget_totals(false);
    run_ = time.run;
    needs_header_ = true;
  }
  liveness_.tracer_seen();
  if (is_in_baseline()) return;
  check_for_gap(time.tick);
  // No buffer keeps anything this long, and no receiver would take it.
  constexpr std::chrono::days kOldest{7};
  const bool is_credible = now_.wall - time.at < kOldest;
  if (!is_credible) {
    health_.advise(Advice::kWrongClock,
                   "its marks are more than a week old, so its points get the time of their "
                   "arrival; set the clock where its fifomux-run is");
  }
  // The mark that ended some text may have been lost.
  if (!declared_.is_in_aggregation()) end_printing();
  if (declared_.use() == Use::kNothing) {
    parser_->end_block();
    declared_.set_use(Use::kPoints);
  }
  clock_.mark(is_credible ? time.at : now_.wall);
  // Nothing was printed between the last mark and this one.
  end_silent_blocks();
  clock_.publish();
}

/// Call it after a silence, which rules out a backlog.
void Pipeline::check_runners_clock() {
  if (clock_.offset() < std::chrono::seconds(90)) return;
  health_.advise(
      Advice::kWrongClock,
      fmt::format("its marks are always {} old, and so are the times of its points; set the clock "
                  "where its fifomux-run is",
                  duration_text(std::chrono::round<std::chrono::seconds>(clock_.offset()))));
}

void Pipeline::obey(const mark::Start& start) {
  if (!is_in_baseline()) {
    end_of_text();
    liveness_.tracer_started(start, now_.steady);
  }
  parser_->expect_no_first_report(start.without_first_report);
  declared_.forget_totals(true);
  declared_.set_use(Use::kPoints);
}

void Pipeline::end_aggregation() {
  const bool was_declared = declared_.is_in_aggregation();
  declared_.end_aggregation();
  if (was_declared) main_->set_unit({});
}

void Pipeline::end_declared_block() {
  parser_->end_block();
  end_aggregation();
}

/// Text that is read by the user's rules must be framed as if there were no marks in it.
void Pipeline::end_printing() {
  if (declared_.is_in_aggregation()) parser_->end_block();
  if (declared_.is_in_own_form()) parser_->end_printing();
  end_aggregation();
}

void Pipeline::end_tracer() {
  end_of_text();
  declared_.end_aggregation();
  main_->set_unit({});
}

void Pipeline::obey(const mark::End& end) {
  if (end.is_torn) skipped({"(the tracer's last line)", 0}, Skip::kUnfinished);
  // What it has printed of a histogram may not be all of it.
  if (end.is_torn || end.signal != 0) parser_->abandon_entries();
  end_tracer();
  clock_.unmark();
  liveness_.tracer_ended(end, now_.steady);
}

void Pipeline::obey(const mark::Lost& lost) {
  parser_->lose_bytes(false);
  declared_.lose_place();
  last_tick_.reset();
  clock_.miss_ticks();
  health_.ticks_lost(lost, now_.steady);
}

void Pipeline::obey(const mark::Aggregation& aggregation) {
  const bool is_described = !aggregation.names_itself && settings_.parse.describes_text();
  if (aggregation.printer == Printer::kScript && is_described) {
    return obey(mark::Text{{aggregation.meaning}});
  }
  if (aggregation.printer == Printer::kCopy && (is_described || declared_.is_in_own_form())) {
    parser_->end_printing();
    return declared_.pass_over();
  }
  parser_->end_block();
  const bool has_two = aggregation.form == mark::Aggregation::Form::kCountAndTotal;
  parser_->expect_values(aggregation.names_itself ? 0 : has_two ? 2 : 1);
  declared_.begin_aggregation(aggregation, settings_.parse.has_column(Column::Role::kLevel));
  main_->set_unit(aggregation.unit);
}

void Pipeline::obey(const mark::Text& text) {
  end_printing();
  const ParseSettings& parse = settings_.parse;
  // Columns that are not those of the keys can only be those of the script's format.
  const bool has_its_columns = !text.values.empty() && !parse.columns.empty() &&
                               std::cmp_not_equal(parse.columns_before_value(), text.keys);
  parse.describes_text() || has_its_columns ? declared_.begin_own_form(text.values)
                                            : declared_.pass_over();
}

void Pipeline::obey(const mark::Tick& /*tick*/) {
  if (declared_.is_in_own_form() && !is_in_baseline()) {
    end_printing();
  } else {
    // A baseline with a tracer's first lines may end in the middle of an entry.
    if (!declared_.is_in_aggregation()) parser_->abandon_entries();
    end_declared_block();
    declared_.part_blocks();
  }
  declared_.set_use(Use::kPoints);
}

void Pipeline::obey(const mark::Baseline& /*baseline*/) {
  end_declared_block();
  declared_.set_use(Use::kBaseline);
  needs_header_ = !parser_->has_entries();
}

void Pipeline::obey(const mark::Message& message) {
  // A compiler quotes the script under each of its warnings.
  if (contains(message.text, ": WARNING: ")) unknown_messages_ = 0;
  if (const auto diagnostic = read_message(message.text)) {
    return tracer_said({message.text, 0}, *diagnostic);
  }
  constexpr unsigned kMoreThanBanner = 10;
  if (parser_->rows() == 0 && liveness_.complaint().empty() &&
      ++unknown_messages_ == kMoreThanBanner) {
    health_.advise(Advice::kOnlyMessages,
                   "its tracer writes to standard error, and has given no row; if its data "
                   "is there, give fifomux-run --stderr merge");
  }
}

void Pipeline::recall(std::string_view earlier, Moment now) {
  const std::size_t start = earlier.rfind(mark::kOpening);
  if (start == kNowhere || liveness_.writer() != Liveness::Writer::kUnknown) return;
  earlier.remove_prefix(start);
  const auto last = mark::read(take_until(earlier, '\n'));
  const auto* end = last && earlier.empty() ? std::get_if<mark::End>(&*last) : nullptr;
  if (end != nullptr) liveness_.tracer_ended(*end, now.steady);
}

void Pipeline::joined_midway() {
  main_->joined_midway();
  // The first bytes may be the rest of a tick whose marks we have missed.
  may_be_in_tick_ = !run_;
  if (!run_) last_tick_.reset();
}

void Pipeline::end_of_writer(Moment now) {
  guarded([&] {
    ending_ = Ending::kWriterLeft;
    if (const std::string text = mark_cutter_.take_unfinished(); !text.empty()) read_text(text);
    end_tracer();
    declared_.forget_totals(false);
    declared_.set_use(Use::kPoints);
    clock_.unmark();
    run_.reset();
    last_tick_.reset();
  });
  if (identity_.kind == InputKind::kFifo) liveness_.writer_left(now.steady);
}

}  // namespace fifomux
