#include "pipeline/health.hpp"

#include <fmt/format.h>

namespace fifomux {
namespace {

std::size_t likeness_to_row(std::string_view line) {
  const bool has_number = any_word(line, [](std::string_view word) { return is_digit(word[0]); });
  return has_number ? (contains(trim(line), "  ") ? 2 : 1) : 0;
}

}  // namespace

Health::Problems& Health::problems() {
  if (!problems_) problems_ = std::make_unique<Problems>();
  return *problems_;
}

const Health::Problems& Health::seen() const {
  static const Problems kNone{};
  return problems_ ? *problems_ : kNone;
}

bool Health::skipped(const Line& line, Skip why, Instant now) {
  constexpr std::size_t kKept = 200;
  Problems& own = problems();
  if (!own.last_skip) own.last_skip.emplace();
  own.last_skip->line = line.text.substr(0, kKept);
  own.last_skip->why = why;
  const bool was_due = own.skips_due.contains(why);
  if (!own.skips[why].add(1, now) && !was_due) return false;
  own.skips_due.insert(why);
  // Quote the line that looks most like a row. The first to be skipped is often just a banner.
  const std::size_t likeness = likeness_to_row(own.last_skip->line);
  if (was_due && likeness <= own.examples[why].likeness) return false;
  own.examples[why].likeness = likeness;
  return true;
}

void Health::set_example(const Line& line, Skip why, std::string_view reason) {
  problems().examples[why].text =
      fmt::format("{}{}: {}", line.number == 0 ? "" : fmt::format("line {}, ", line.number),
                  log::excerpt(line.text), reason);
}

void Health::report_skips(bool has_rows, std::string_view unfinished_line) {
  if (has_rows) yields_no_rows_ = false;
  if (!has_rows && !unfinished_line.empty() && !problems_ &&
      !std::exchange(yields_no_rows_, true)) {
    log_.warning(
        "data arrives, but no row yet: {} has no newline; end every line with one, and "
        "see fifomux-formats(7) on buffering",
        log::excerpt(unfinished_line));
  }
  if (!problems_) return;
  for (const Skip why : std::exchange(problems_->skips_due, {})) {
    const std::uint64_t total = problems_->skips[why].total();
    problems_->skips[why].mark_logged();
    if (!has_rows && !std::exchange(yields_no_rows_, true)) {
      log_.warning(
          "data arrives, but no row yet; --explain shows every line. Skipped {}, such as {}", total,
          problems_->examples[why].text);
    } else {
      log_.warning("skipped {} so far, such as {}", count_text(total, "line"),
                   problems_->examples[why].text);
    }
  }
}

void Health::tracer_said(const Line& line, const Diagnostic& diagnostic, Instant now) {
  if (diagnostic.kind == Diagnostic::Kind::kNotice) {
    return log_.write(log::Level::kDebug, "the tracer says {}", log::excerpt(line.text));
  }
  const bool is_drop = diagnostic.kind == Diagnostic::Kind::kDrops;
  Tally& tally = is_drop ? problems().drops : problems().errors;
  const bool is_due = tally.add(diagnostic.count, now);
  if (diagnostic.kind == Diagnostic::Kind::kCannotTrace) {
    if (!problems_->complaints.add(1, now)) return;
    return log_.warning(
        "the tracer says {}, so it may trace nothing; check that it suits this kernel, and runs as "
        "root",
        log::excerpt(line.text));
  }
  if (!is_due) return;
  log_.warning("the tracer reports {} so far, so its numbers may be low: {}; {}",
               count_text(tally.total(), is_drop ? "drop" : "error"), log::excerpt(line.text),
               is_drop ? "enlarge its buffers, or trace less" : "fix the script");
}

void Health::warn(Warning warning, std::uint64_t count, Instant now) {
  Tally& tally = problems().warnings[warning];
  const bool is_first = tally.total() == 0;
  if (tally.add(count, now) && (is_first || !is_said_once(warning))) {
    log_.warning("{}", warning_text(warning, tally.total()));
  }
}

void Health::discarded(std::uint64_t bytes, std::string_view why, Instant now) {
  if (problems().discards.add(bytes, now)) {
    log_.warning("{} discarded so far: {}", count_text(discarded_bytes(), "byte"), why);
  }
}

void Health::ticks_lost(const mark::Lost& lost, Instant now) {
  problems().lost_lines += static_cast<std::uint64_t>(lost.lines);
  if (problems_->lost_ticks.add(static_cast<std::uint64_t>(lost.ticks), now)) log_lost_ticks();
}

void Health::log_lost_ticks() const {
  log_.warning(
      "its fifomux-run has dropped {} so far, of {}, as nothing read them in time; raise "
      "its --buffer",
      count_text(lost_ticks(), "tick"), count_text(problems_->lost_lines, "line"));
}

void Health::advise(Advice advice, std::string_view text) {
  const unsigned bit = 1U << static_cast<unsigned>(advice);
  if ((std::exchange(advised_, advised_ | bit) & bit) == 0) log_.warning("{}", text);
}

void Health::table_read(std::string_view tool, std::string_view how) {
  constexpr std::size_t kMostSaid = 16;
  tool_ = tool;
  if (how.empty() || tables_said_.size() == kMostSaid ||
      std::ranges::count(tables_said_, hash(how)) > 0) {
    return;
  }
  tables_said_.push_back(hash(how));
  log_.info("{}", how);
}

void Health::report_totals(bool has_rows) {
  if (!problems_) return;
  problems_->skips.for_each([&](Skip why, const Tally& tally) {
    if (has_rows && tally.behind()) problems_->skips_due.insert(why);
  });
  report_skips(has_rows, {});
  problems_->warnings.for_each([this](Warning warning, const Tally& tally) {
    if (!tally.behind() || is_said_once(warning)) return;
    log_.warning("{}", warning_text(warning, tally.total()));
  });
  if (problems_->drops.behind() || problems_->errors.behind()) {
    log_.warning("the tracer reported {} and {} in all", count_text(tracer_drops(), "drop"),
                 count_text(tracer_errors(), "error"));
  }
  if (problems_->lost_ticks.behind()) log_lost_ticks();
  if (problems_->discards.behind()) {
    log_.warning("{} discarded in all", count_text(discarded_bytes(), "byte"));
  }
}

}  // namespace fifomux
