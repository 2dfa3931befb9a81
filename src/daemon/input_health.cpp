#include "daemon/input_health.hpp"

#include <utility>

namespace fifomux {
namespace {

struct NoteText {
  std::string_view name;
  std::string_view message;  // with the count so far
  bool once;
};

// In the order of Note.
constexpr std::array<NoteText, kNotes> kNoteTexts{{
    {"max_series",
     "{} rows so far went to _other, for want of room; raise --max-series, or use --top", false},
    {"keys",
     "{} running totals so far were dropped, for want of room for their keys; raise limits.keys",
     false},
    {"zone_series",
     "{} rows so far were discarded, as its zone has too many series; raise limits.zone_series",
     false},
    {"aggregations",
     "{} rows so far were discarded, as it has too many aggregations; raise limits.aggregations",
     false},
    {"buckets",
     "{} histograms so far were discarded, as they have too many buckets; raise limits.buckets",
     false},
    {"fall",
     "{} running totals so far fell, and gave no point; that is normal when the tracer restarts, "
     "but if the script clears its aggregation, remove --cumulative",
     false},
    {"negative_counts",
     "{} histograms so far had a negative count, and gave no percentile or distribution; use "
     "--stat count,buckets",
     false},
    {"same_second",
     "{} points share a second with an earlier one of their series, and a receiver keeps only one "
     "of the two; use --interval, of 1s or more",
     true},
    {"looks_cumulative",
     "its values only ever grow, so they look like running totals, and their sums mean nothing; "
     "use --cumulative, or clear the aggregation in the script",
     true},
}};

template <typename Tallies, typename Name>
std::vector<InputHealth::Count> nonzero_counts(const Tallies& tallies, Name name) {
  std::vector<InputHealth::Count> counts;
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    if (tallies[index].total() > 0) counts.push_back({name(index), tallies[index].total()});
  }
  return counts;
}

}  // namespace

InputHealth::Troubles& InputHealth::troubles() {
  if (!troubles_) troubles_ = std::make_unique<Troubles>();
  return *troubles_;
}

void InputHealth::skipped(const Line& line, Skip why, Instant now) {
  constexpr std::size_t kKept = 200;
  Troubles& own = troubles();
  const auto index = static_cast<std::size_t>(why);
  if (!own.last_skip) own.last_skip.emplace();
  own.last_skip->line = line.text.substr(0, kKept);
  own.last_skip->why = why;
  if (!own.skips[index].add(1, now)) return;
  own.skips_due |= 1U << index;
  own.examples[index] = fmt::format("line {}, {}", line.number, log::excerpt(line.text));
}

void InputHealth::report_skips(bool has_rows, std::string_view unfinished_line) {
  if (has_rows) barren_ = false;
  if (!has_rows && !unfinished_line.empty() && !troubles_ && !std::exchange(barren_, true)) {
    log::warning(
        "{}: data arrives, but no row yet: {} has no newline; end every line with one, and "
        "see fifomux-formats(7) on buffering",
        path_, log::excerpt(unfinished_line));
  }
  if (!has_skips_to_report()) return;
  const unsigned due = std::exchange(troubles_->skips_due, 0);
  for (std::size_t index = 0; index < kSkipReasons; ++index) {
    if ((due >> index & 1) == 0) continue;
    const std::uint64_t total = troubles_->skips[index].total();
    const std::string_view why = reason_for(static_cast<Skip>(index)).why;
    troubles_->skips[index].mark_logged();
    if (!has_rows && !std::exchange(barren_, true)) {
      log::warning(
          "{}: data arrives, but no row yet; --explain shows every line. Skipped {}, first {}: {}",
          path_, total, troubles_->examples[index], why);
    } else {
      log::warning("{}: skipped {} {} so far, such as {}: {}", path_, total,
                   total == 1 ? "line" : "lines", troubles_->examples[index], why);
    }
  }
}

void InputHealth::tracer_said(const Line& line, const Diagnostic& diagnostic, Instant now) {
  if (diagnostic.kind == Diagnostic::Kind::kNotice) {
    return log::debug("{}: the tracer says {}", path_, log::excerpt(line.text));
  }
  const bool is_drop = diagnostic.kind == Diagnostic::Kind::kDrops;
  log::Tally& tally = is_drop ? troubles().drops : troubles().errors;
  if (!tally.add(diagnostic.count, now)) return;
  log::warning("{}: the tracer reports {} {} so far, so its numbers may be low: {}; {}", path_,
               tally.total(), is_drop ? "drops" : "errors", log::excerpt(line.text),
               is_drop ? "enlarge its buffers, or trace less" : "mend the script");
}

void InputHealth::log_note(Note note) const {
  const auto index = static_cast<std::size_t>(note);
  log::warning(
      "{}: {}", path_,
      fmt::format(fmt::runtime(kNoteTexts[index].message), troubles_->notes[index].total()));
}

void InputHealth::note(Note note, std::uint64_t count, Instant now) {
  const auto index = static_cast<std::size_t>(note);
  log::Tally& tally = troubles().notes[index];
  const bool is_first = tally.total() == 0;
  if (tally.add(count, now) && (is_first || !kNoteTexts[index].once)) log_note(note);
}

void InputHealth::discarded(std::uint64_t bytes, std::string_view why, Instant now) {
  if (troubles().discards.add(bytes, now)) {
    log::warning("{}: {} bytes discarded so far: {}", path_, troubles_->discards.total(), why);
  }
}

void InputHealth::blocks_need_names() {
  if (std::exchange(named_sections_, true)) return;
  log::warning(
      "{}: several unnamed blocks keep arriving together; if they are different aggregations, "
      "their series collide, so name them with \"sections\" in a rule",
      path_);
}

void InputHealth::report_totals(bool has_rows) {
  if (!troubles_) return;
  for (std::size_t index = 0; index < kSkipReasons; ++index) {
    if (has_rows && troubles_->skips[index].behind()) troubles_->skips_due |= 1U << index;
  }
  report_skips(has_rows, {});
  for (std::size_t index = 0; index < kNotes; ++index) {
    if (troubles_->notes[index].behind() && !kNoteTexts[index].once) {
      log_note(static_cast<Note>(index));
    }
  }
  if (troubles_->drops.behind() || troubles_->errors.behind()) {
    log::warning("{}: the tracer reported {} drops and {} errors in all", path_, tracer_drops(),
                 tracer_errors());
  }
  if (troubles_->discards.behind()) {
    log::warning("{}: {} bytes discarded in all", path_, discarded_bytes());
  }
}

std::vector<InputHealth::Count> InputHealth::skips() const {
  if (!troubles_) return {};
  return nonzero_counts(troubles_->skips, [](std::size_t index) {
    return reason_for(static_cast<Skip>(index)).name;
  });
}

std::vector<InputHealth::Count> InputHealth::notes() const {
  if (!troubles_) return {};
  return nonzero_counts(troubles_->notes, [](std::size_t index) { return kNoteTexts[index].name; });
}

std::optional<InputHealth::LastSkip> InputHealth::last_skip() const {
  return troubles_ ? troubles_->last_skip : std::nullopt;
}

}  // namespace fifomux
