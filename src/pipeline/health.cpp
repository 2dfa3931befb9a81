#include "pipeline/health.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "parse/text.hpp"

namespace fifomux {
namespace {

struct WarningText {
  std::string_view name;
  std::string_view text;         // {} is the count so far
  std::string_view text_of_one;  // for a count of 1, if that reads differently
  std::string_view remedy;
  bool once = false;
};

// In the order of Warning.
constexpr std::array<WarningText, kWarningKinds> kWarningTexts{{
    {.name = "max_series",
     .text = "{} rows so far went to _other, for want of room",
     .text_of_one = "1 row so far went to _other, for want of room",
     .remedy = "raise --max-series, or use --top"},
    {.name = "keys",
     .text = "{} running totals so far were dropped, for want of room for their keys",
     .text_of_one = "1 running total so far was dropped, for want of room for its key",
     .remedy = "raise limits.keys"},
    {.name = "zone_series",
     .text = "{} rows so far were discarded, as its zone has too many series",
     .text_of_one = "1 row so far was discarded, as its zone has too many series",
     .remedy = "raise limits.zone_series"},
    {.name = "memory",
     .text = "{} rows so far went to _other or were discarded, for want of memory",
     .text_of_one = "1 row so far went to _other or was discarded, for want of memory",
     .remedy = "raise limits.memory"},
    {.name = "zone_memory",
     .text = "{} rows so far went to _other or were discarded, as its zone is short of memory",
     .text_of_one = "1 row so far went to _other or was discarded, as its zone is short of memory",
     .remedy = "raise limits.zone_memory"},
    {.name = "aggregations",
     .text = "{} rows so far were discarded, as it has too many aggregations",
     .text_of_one = "1 row so far was discarded, as it has too many aggregations",
     .remedy = "raise limits.aggregations"},
    {.name = "buckets",
     .text = "{} histograms so far were discarded, as they have too many buckets",
     .text_of_one = "1 histogram so far was discarded, as it has too many buckets",
     .remedy = "raise limits.buckets"},
    {.name = "reset",
     .text = "it ran out of memory and was reset, which loses its open windows and its baselines "
             "({} so far)",
     .remedy = "raise limits.memory or limits.zone_memory, or shorten its windows"},
    {.name = "released",
     .text = "it was idle while its zone was short of memory, and gave up its baselines and any "
             "half-read entry ({} so far)",
     .remedy = "raise limits.zone_memory"},
    {.name = "fall",
     .text = "{} running totals so far fell, and gave no point",
     .text_of_one = "1 running total so far fell, and gave no point",
     .remedy = "that is normal when the tracer restarts, but if the script clears its "
               "aggregation, remove --cumulative"},
    {.name = "negative_counts",
     .text = "{} histograms so far had a negative count, and gave no percentile or distribution",
     .text_of_one = "1 histogram so far had a negative count, and gave no percentile or "
                    "distribution",
     .remedy = "use --stat count,buckets"},
    {.name = "same_second",
     .text = "its times run ahead, since a receiver keeps one point a second and its windows have "
             "come faster",
     .remedy = "raise --chunks, since points overwrite each other once they are 5 minutes ahead",
     .once = true},
    {.name = "undeclared",
     .text = "{} rows so far were discarded, as they were cut off from the mark that tells what "
             "they are",
     .text_of_one = "1 row so far was discarded, as it was cut off from the mark that tells what "
                    "it is",
     .remedy = "look for other losses of this input, and check whether a key has a newline"},
    {.name = "truncated",
     .text = "it was truncated or replaced, and no copy was found ({} so far), so its last rows "
             "may be lost",
     .remedy = "rotate it by renaming, and compress only older ones"},
    {.name = "missing_ticks",
     .text = "{} ticks so far were written by its fifomux-run, and never read",
     .text_of_one = "1 tick so far was written by its fifomux-run, and never read",
     .remedy = "if it is a file, raise --rotate or --keep there"},
    {.name = "two_writers",
     .text = "the ticks of two fifomux-runs are mixed in it ({} times so far), so its numbers are "
             "wrong or missing",
     .text_of_one = "the ticks of two fifomux-runs are mixed in it (1 time so far), so its numbers "
                    "are wrong or missing",
     .remedy = "stop one of them"},
    {.name = "looks_cumulative",
     .text = "its values only ever grow, so they look like running totals, and their sums mean "
             "nothing",
     .remedy = "use --cumulative, or clear the aggregation in the script",
     .once = true},
    {.name = "looks_like_events",
     .text = "rows of one block that have one name are added up before their maximum or a "
             "percentile is taken",
     .remedy = "if each is one event, give --columns the role sample, as in sample:lat for "
               "value:lat",
     .once = true},
}};

std::size_t likeness_to_row(std::string_view line) {
  const bool has_number = any_word(line, [](std::string_view word) { return is_digit(word[0]); });
  return has_number ? (contains(trim(line), "  ") ? 2 : 1) : 0;
}

template <typename Tallies, typename Name>
std::vector<Health::Count> nonzero_counts(const Tallies& tallies, Name name) {
  std::vector<Health::Count> counts;
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    if (tallies[index].total() > 0) counts.push_back({name(index), tallies[index].total()});
  }
  return counts;
}

}  // namespace

Health::Problems& Health::problems() {
  if (!problems_) problems_ = std::make_unique<Problems>();
  return *problems_;
}

bool Health::skipped(const Line& line, Skip why, Instant now) {
  constexpr std::size_t kKept = 200;
  Problems& own = problems();
  const auto index = static_cast<std::size_t>(why);
  if (!own.last_skip) own.last_skip.emplace();
  own.last_skip->line = line.text.substr(0, kKept);
  own.last_skip->why = why;
  const bool was_due = (own.skips_due >> index & 1) != 0;
  if (!own.skips[index].add(1, now) && !was_due) return false;
  own.skips_due |= 1U << index;
  // Quote the line that looks most like a row. The first to be skipped is often just a banner.
  const std::size_t likeness = likeness_to_row(own.last_skip->line);
  if (was_due && likeness <= own.likeness[index]) return false;
  own.likeness[index] = likeness;
  return true;
}

void Health::set_example(const Line& line, Skip why, std::string_view reason) {
  problems().examples[static_cast<std::size_t>(why)] =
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
  if (!has_skips_to_report()) return;
  const unsigned due = std::exchange(problems_->skips_due, 0);
  for (std::size_t index = 0; index < kSkipReasons; ++index) {
    if ((due >> index & 1) == 0) continue;
    const std::uint64_t total = problems_->skips[index].total();
    problems_->skips[index].mark_logged();
    if (!has_rows && !std::exchange(yields_no_rows_, true)) {
      log_.warning(
          "data arrives, but no row yet; --explain shows every line. Skipped {}, such as {}", total,
          problems_->examples[index]);
    } else {
      log_.warning("skipped {} so far, such as {}", count_text(total, "line"),
                   problems_->examples[index]);
    }
  }
}

void Health::tracer_said(const Line& line, const Diagnostic& diagnostic, Instant now) {
  if (diagnostic.kind == Diagnostic::Kind::kNotice) {
    return log_.write(log::Level::kDebug, "the tracer says {}", log::excerpt(line.text));
  }
  const bool is_drop = diagnostic.kind == Diagnostic::Kind::kDrops;
  log::Tally& tally = is_drop ? problems().drops : problems().errors;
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

void Health::log_warning(Warning warning) const {
  const auto index = static_cast<std::size_t>(warning);
  const WarningText& texts = kWarningTexts[index];
  const std::uint64_t count = problems_->warnings[index].total();
  const bool is_singular = count == 1 && !texts.text_of_one.empty();
  const std::string_view text = is_singular ? texts.text_of_one : texts.text;
  log_.warning("{}; {}", fmt::format(fmt::runtime(text), count), texts.remedy);
}

void Health::warn(Warning warning, std::uint64_t count, Instant now) {
  const auto index = static_cast<std::size_t>(warning);
  log::Tally& tally = problems().warnings[index];
  const bool is_first = tally.total() == 0;
  if (tally.add(count, now) && (is_first || !kWarningTexts[index].once)) log_warning(warning);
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

void Health::table_named(std::string_view name) {
  log_.info(
      "two of its tables have the same series, so one is now called \"{}\"; "
      "--sections auto names them all from the start",
      name);
}

void Health::settings_wait() {
  log_.info("the new settings apply when its open window ends, as the last was cut short");
}

void Health::times_used_up(Duration lead) {
  log_.warning(
      "earlier restarts have used its timestamps for the next {}, so its first window ends after "
      "that; with --hold, a restart uses none",
      duration_text(lead));
}

void Health::state_dropped(std::string_view fault) {
  log_.warning("its saved state {}, and is dropped with its open window; it starts afresh", fault);
}

void Health::settings_changed() {
  log_.warning(
      "its settings have changed since its state was saved; its open window is sent under the "
      "old ones, and what no longer applies is dropped");
}

void Health::report_totals(bool has_rows) {
  if (!problems_) return;
  for (std::size_t index = 0; index < kSkipReasons; ++index) {
    if (has_rows && problems_->skips[index].behind()) problems_->skips_due |= 1U << index;
  }
  report_skips(has_rows, {});
  for (std::size_t index = 0; index < kWarningKinds; ++index) {
    if (problems_->warnings[index].behind() && !kWarningTexts[index].once) {
      log_warning(static_cast<Warning>(index));
    }
  }
  if (problems_->drops.behind() || problems_->errors.behind()) {
    log_.warning("the tracer reported {} and {} in all", count_text(tracer_drops(), "drop"),
                 count_text(tracer_errors(), "error"));
  }
  if (problems_->lost_ticks.behind()) log_lost_ticks();
  if (problems_->discards.behind()) {
    log_.warning("{} discarded in all", count_text(discarded_bytes(), "byte"));
  }
}

std::vector<Health::Count> Health::skips() const {
  if (!problems_) return {};
  return nonzero_counts(problems_->skips, [](std::size_t index) {
    return reason_for(static_cast<Skip>(index)).name;
  });
}

std::vector<Health::Count> Health::warnings() const {
  if (!problems_) return {};
  return nonzero_counts(problems_->warnings,
                        [](std::size_t index) { return kWarningTexts[index].name; });
}

std::optional<Health::LastSkip> Health::last_skip() const {
  return problems_ ? problems_->last_skip : std::nullopt;
}

}  // namespace fifomux
