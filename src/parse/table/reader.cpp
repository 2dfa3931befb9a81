#include "parse/table/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "parse/recognise/header_evidence.hpp"
#include "parse/table/probe_events.hpp"
#include "parse/table/stray_lines.hpp"

namespace fifomux::table {
namespace {

constexpr std::size_t kMostPlans = 16;
constexpr std::size_t kLongestHeader = 4096;
// Under what is surely a header, a first row that is bad must not cost the others.
constexpr unsigned kRowsToTry = 8;
// Of a new table, about so many bytes of rows show what its columns are.
constexpr std::size_t kMostGathered = 32 * kKiB;
// The first line of what bookmark() gives. An upgrade reads that of the version before.
constexpr std::string_view kBookmarkVersion = "header 1 ";

bool has_cell(const Plan& plan, TableCells::Kind kind) {
  const TableCells* cells = plan.cells();
  return cells != nullptr && std::ranges::count(cells->cells, kind, &TableCells::Cell::kind) > 0;
}

/// Whether a line such as "Moyenne: all 2,00", which has a word in place of the time, might fit.
bool summary_might_fit(const Plan& plan) {
  const TableCells* cells = plan.cells();
  return begin_with_clock(plan.headings) && cells != nullptr &&
         cells->cells.front().kind != TableCells::Kind::kClock;
}

bool has_total_label(Key key) {
  bool has_one = false;
  for (const std::string_view part : key.parts()) has_one |= is_total_label(part);
  return has_one;
}

}  // namespace

bool Reader::rows_differ_from_headers() const {
  using Kind = TableCells::Kind;
  const auto begins_with_clock = [](const auto& plan) { return begin_with_clock(plan->headings); };
  return has_cell(*open_, Kind::kNumber) || has_cell(*open_, Kind::kDigits) ||
         (has_cell(*open_, Kind::kClock) && std::ranges::none_of(plans_, begins_with_clock));
}

bool Reader::needs_next_line() const {
  if (candidate_ || is_gathering() || timed_.is_waiting()) return true;
  if (open_ == nullptr || place_ == Place::kAmongOtherRows) return false;
  return place_ != Place::kUnderRow || !rows_differ_from_headers() || summary_might_fit(*open_);
}

ScannedRows Reader::scan(std::string_view lines, std::uint64_t first_line) {
  const Layout& layout = *open_->layout;  // NOLINT(bugprone-unchecked-optional-access)
  const ScannedRows scanned = context_.scanner.scan(lines, layout, RowScanner::kMostRows);
  if (scanned.size() > 0) write(scanned, {scanned.lines(0, scanned.size()), first_line});
  return scanned;
}

void Reader::write(const ScannedRows& scanned, Line lines) {
  const bool of_events = open_->is_of_events();
  const bool splits_by_time =
      !scanned.times.empty() && (!of_events || context_.settings.reports_row_times);
  const auto are_alike = [&](std::size_t a, std::size_t b) {
    return scanned.name(a) == scanned.name(b) &&
           (!splits_by_time || scanned.times[a] == scanned.times[b]);
  };
  const ValueNames& values = open_->header.description.values;
  const bool may_differ = splits_by_time || !scanned.names.empty();
  for (std::size_t first = 0, end = 0; first < scanned.size(); first = end) {
    end = may_differ ? first + 1 : scanned.size();
    while (end < scanned.size() && are_alike(first, end)) ++end;
    if (splits_by_time && scanned.times[first] != last_time_) {
      last_time_ = scanned.times[first];
      if (!of_events) context_.out.tick_line();
      const auto time =
          context_.settings.reports_row_times ? read_time_cell(last_time_) : std::nullopt;
      if (time) context_.report.time_printed(*time);
    }
    context_.out.add_rows({.shape = of_events ? Shape::kEvent : Shape::kRow,
                           .aggregation = scanned.name(first),
                           .header = &open_->header,
                           .values = {values.data(), values.size()},
                           .delimits_ticks = open_->source.header.is_timestamped || splits_by_time},
                          scanned.rows.slice(first, end - first),
                          {scanned.size() == 1 ? lines.text : scanned.lines(first, end - first),
                           lines.number + first});
  }
  place_ = Place::kUnderRow;
  is_under_time_ = false;
}

bool Reader::fits(std::string_view row) const {
  return open_ != nullptr && open_->layout &&
         context_.scanner.scan_line(row, *open_->layout).size() == 1;
}

void Reader::open(const Plan& plan) {
  if (!plan.layout) context_.out.under_header(plan.header);
  open_ = plan.layout ? &plan : nullptr;
  place_ = Place::kUnderHeader;
  candidate_.reset();
}

/// Returns whether the line has proved it, and is now the first of the rows that are gathered.
bool Reader::try_candidate(const Line& line, std::string_view row) {
  if (!candidate_) return false;
  const Candidate candidate = *candidate_;
  if (--candidate_->rows_to_try == 0) candidate_.reset();
  // A stray line amid the rows is no new header, though the next row may seem to fit it.
  const std::string& text = candidate.lines.line;
  const bool is_plausible =
      candidate.is_likely() ||
      (has_column_gaps(text) && (!candidate.is_amid_rows || HeaderEvidence(text).is_possible()));
  auto plan = is_plausible || !fits(row)
                  ? plan_under({candidate.lines, std::string(row)}, context_.settings)
                  : nullptr;
  if (!plan) return false;
  assembler_.finish();
  context_.out.confirm_header(candidate.number);
  if (plans_.size() == kMostPlans) plans_.erase(plans_.begin());
  open(*plans_.emplace_back(std::move(plan)));
  first_rows_ = {{std::string(line.text), line.number}};
  first_rows_size_ = line.text.size();
  return true;
}

bool Reader::gather(const Line& line) {
  const std::string_view text = dtrace::after_probe_name(line.text).value_or(line.text);
  const Plan& plan = *plans_.back();
  const bool is_header =
      may_be_header(text) && !is_bad_row(text, plan.headings) &&
      (open_ == nullptr || rows_differ_from_headers() || HeaderEvidence(text).is_likely());
  const auto time = read_time_line(text);
  if (trim(text).empty() || is_header || (time && time->rest.size() <= 1) ||
      (first_rows_size_ += line.text.size()) > kMostGathered) {
    return false;
  }
  first_rows_.push_back({std::string(line.text), line.number});
  return true;
}

std::vector<KeptLine> Reader::end_gathering() {
  std::vector<std::string_view> rows;
  for (const KeptLine& line : first_rows_) {
    if (!is_footer(line.text)) {
      rows.push_back(dtrace::after_probe_name(line.text).value_or(line.text));
    }
  }
  std::unique_ptr<Plan>& plan = plans_.back();
  auto settled =
      rows.size() > 1 ? plan_for_all(plan->source.header, rows, context_.settings) : nullptr;
  if (settled) {
    context_.out.forget_header();
    plan = std::move(settled);
    open(*plan);
  }
  if (context_.report.explaining()) context_.report.explain({}, plan->describe());
  if (plan->advice) context_.report.advise(plan->advice->first, plan->advice->second);
  return std::exchange(first_rows_, {});
}

bool Reader::is_row(std::string_view line) const {
  const std::string_view text = dtrace::after_probe_name(line).value_or(line);
  if (fits(text)) return true;
  const ParseSettings& settings = context_.settings;
  const auto plan = candidate_ ? plan_under({candidate_->lines, std::string(text)}, settings)
                    : open_ == nullptr && settings.has_column(Column::Role::kTime)
                        ? plan_by_columns(text, settings)
                        : nullptr;
  return plan && plan->layout;
}

/// Returns whether it took the line, which is then no candidate.
bool Reader::note_candidate(const Line& line, std::string_view text, bool is_amid_rows) {
  const bool is_next = candidate_ && candidate_->number + 1 >= line.number;
  if (is_next && candidate_->is_likely() && is_bad_first_row(text, candidate_->lines.line)) {
    assembler_.finish();
    context_.out.confirm_header(candidate_->number);
    context_.out.skip(line, Skip::kHeader);
    return true;
  }
  // A header that begins with a time is printed at each tick, as is one under a time.
  const bool is_timestamped = is_under_time_ || without_leading_time(text).size() < text.size();
  candidate_ = {
      {is_next ? std::move(candidate_->lines.line) : "", std::string(text), is_timestamped},
      line.number,
      HeaderEvidence(text).is_likely() ? kRowsToTry : 1,
      is_amid_rows};
  return false;
}

bool Reader::pass_over_total(const Line& line) {
  assembler_.finish();
  context_.report.explain(line, "total of the rows above");
  return true;
}

/// A header that has a plan already needs no row to prove it.
bool Reader::read_known_header(const Line& line, std::string_view text) {
  if (plans_.empty() || !context_.settings.columns.empty()) return false;
  const auto known = std::ranges::find(plans_, without_leading_time(text), [](const auto& plan) {
    return without_leading_time(plan->source.header.line);
  });
  if (known == plans_.end()) return false;
  assembler_.finish();
  // Events have no ticks. Their header is repeated only for people, and ends no block.
  if (known->get() == open_ && open_->is_of_events() && place_ == Place::kUnderRow) {
    context_.report.explain(line, "header");
    return true;
  }
  context_.out.header_line(line);
  open(**known);
  return true;
}

bool Reader::read_row(const Line& line, std::string_view text) {
  if (place_ != Place::kUnderRow) {
    // DTrace's dump at exit may happen to fit.
    const bool is_dump =
        !open_->in_default_widths && context_.out.above().blanks > 0 && dtrace::split_row(text);
    if (is_dump || !fits(text)) return false;
    assembler_.finish();
  }
  if (!rows_differ_from_headers() && HeaderEvidence(text).is_likely() &&
      std::ranges::none_of(text, is_lower)) {
    return false;
  }
  const Layout& layout = *open_->layout;  // NOLINT(bugprone-unchecked-optional-access)
  const ScannedRows scanned = context_.scanner.scan_line(text, layout);
  if (scanned.size() == 0) return false;
  if (!open_->is_of_events() && has_total_label(scanned.rows.keys[0].key)) {
    return pass_over_total(line);
  }
  // Each tick of a script that is not quiet begins with a probe line.
  if (text.size() < line.text.size() && !open_->is_of_events()) context_.out.tick_line();
  write(scanned, line);
  candidate_.reset();
  return true;
}

/// A line that does not fit the open table. If it stands where a row would, it is skipped here, so
/// that the assembler does not guess at its columns. Returns whether it took the line.
bool Reader::read_unfitting_line(const Line& line, std::string_view text) {
  if (place_ == Place::kUnderHeader && is_rule(text)) return false;
  const Place place = std::exchange(place_, Place::kAfterGap);
  const bool is_under_row = place == Place::kUnderRow;
  const auto time = read_time_line(text);
  const bool has_time_column = open_->layout && open_->layout->has(Layout::Role::kTime);
  const bool is_in_table = is_under_row || place == Place::kUnderHeader;
  // As when a newline or a tracer's message has broken a row. It must not pass for a title.
  const bool is_fragment = is_under_row && open_->is_of_events() && count_words(text) == 1 &&
                           !HeaderEvidence(text).is_possible();
  if (is_under_row && open_->is_of_events() && is_frame_of_event(text)) {
    context_.report.explain(line, "frame of the event above");
  } else if ((may_be_header(text) && !is_fragment &&
              !(is_in_table && is_bad_row(text, open_->headings))) ||
             is_rule(text) || ends_like_title(text) ||
             (time && (!has_time_column || time->rest.empty()))) {
    return false;
  } else if (is_in_table || time) {
    assembler_.finish();
    context_.out.skip(line, context_.settings.columns.empty() ? Skip::kHeader : Skip::kColumns);
    if (is_fragment) return true;  // and another kind of row may follow
  } else {
    if (is_row_by_itself(text, context_.settings)) place_ = Place::kAmongOtherRows;
    return false;
  }
  place_ = Place::kUnderRow;
  return true;
}

bool Reader::read_timed(const Line& line, const TimeLine& time) {
  is_under_time_ = true;
  if (!context_.settings.columns.empty() || !timed_.takes(time)) return false;
  assembler_.finish();
  timed_.read(line, time);
  return true;
}

/// `text` is the line, or what the script printed of it.
bool Reader::read_text(const Line& line, std::string_view text) {
  const ParseSettings& settings = context_.settings;
  const auto time = read_time_line(text);
  if (open_ != nullptr && place_ == Place::kAmongOtherRows && !candidate_ && !time &&
      is_row_by_itself(text, settings)) {
    return false;
  }
  if (read_known_header(line, text)) return true;
  if (open_ != nullptr && is_summary(text, open_->headings)) return pass_over_total(line);
  // Whatever its rows are, they are not those of the last header.
  if (open_ != nullptr && place_ == Place::kAfterGap &&
      is_unreadable_header(text, open_->headings)) {
    open_ = nullptr;
  }
  const bool is_amid_rows =
      open_ != nullptr && place_ == Place::kUnderRow && !begin_with_clock(open_->headings);
  const bool is_only_time = time && (time->rest.size() <= 1 || is_load_line(time->rest));
  const bool is_header_like =
      settings.columns.empty() && text.size() <= kLongestHeader && may_be_header(text);
  if (!is_only_time && !is_rule(text)) {
    const bool may_be_row = !is_header_like || (candidate_ && candidate_->is_likely() &&
                                                !HeaderEvidence(text).is_likely());
    if (candidate_ && !is_amid_rows && is_row_of_placeholders(text) && !is_row(text) &&
        (has_column_gaps(candidate_->lines.line) || candidate_->is_likely())) {
      // It has nothing to send, and shows nothing of the columns, so a later row is to show them.
      context_.report.explain(line, "row with no values");
      return true;
    }
    if (may_be_row && try_candidate(line, text)) return true;
    if (open_ == nullptr && !settings.columns.empty()) {
      if (auto plan = plan_by_columns(text, settings)) open(*plans_.emplace_back(std::move(plan)));
    }
  }
  if (open_ != nullptr) {
    if (is_footer(text) && !(open_->is_of_events() && fits(text))) return pass_over_total(line);
    if (read_row(line, text) || read_unfitting_line(line, text)) return true;
  }
  if (is_header_like) return note_candidate(line, text, is_amid_rows);
  return time && read_timed(line, *time);
}

bool Reader::is_only_banner(std::string_view text) const {
  return is_banner(text) && !(banner_may_be_row(text) && is_row(text));
}

bool Reader::is_row_like_header_of_bars(std::string_view line) const {
  const std::string_view text = dtrace::after_probe_name(line).value_or(line);
  return contains(text, "istribution") && any_word(without_leading_time(text), is_number) &&
         is_row(line);
}

/// `rest` is what the script printed after the name of the probe.
bool Reader::read_after_probe_name(const Line& line, std::string_view rest) {
  if (!trim(rest).empty() && !is_only_banner(rest) && read_text(line, rest)) return true;
  place_ = Place::kAfterGap;
  if (!is_probe_event(line.text, rest, context_.settings)) return false;
  assembler_.finish();
  candidate_.reset();
  write_probe_event(line, context_.out);
  return true;
}

bool Reader::read(const Line& line) {
  const ParseSettings& settings = context_.settings;
  if (!settings.columns.empty() && !settings.has_column(Column::Role::kTime)) return false;
  const std::string_view text = line.text;
  const bool is_empty = trim(text).empty();
  if (timed_.is_waiting() && !is_empty) {
    const auto time = read_time_line(text);
    if (!time || !timed_.takes(*time)) timed_.take_for_summary();
  }
  const bool is_in_entry =
      context_.entry && (context_.entry->claim() != OpenEntry::Claim::kUnlessRows || !fits(text));
  const bool is_not_of_table = is_in_entry ||
                               (dtrace::read_header(text) && !is_row_like_header_of_bars(text)) ||
                               dtrace::is_probe_header(text);
  if (is_not_of_table) candidate_.reset();
  if (is_not_of_table || is_empty || is_only_banner(text) ||
      find_section(text, settings) != nullptr) {
    place_ = Place::kAfterGap;
    return false;
  }
  const auto rest = dtrace::after_probe_name(text);
  return rest ? read_after_probe_name(line, *rest) : read_text(line, text);
}

void Reader::interrupt() {
  timed_.take_for_summary();
  place_ = Place::kAfterGap;
  if (candidate_ && (open_ != nullptr || --candidate_->rows_to_try == 0)) candidate_.reset();
}

void Reader::restart() {
  timed_.take_for_values();
  timed_.restart();
  plans_.clear();
  open_ = nullptr;
  candidate_.reset();
  is_under_time_ = false;
  last_time_.clear();
}

/// Saves the evidence of each plan and makes it again from that, so that Plan can change freely.
void Reader::persist(Archive& archive) {
  std::vector<Evidence> sources;
  std::size_t open = kMostPlans;
  for (const auto& plan : plans_) {
    if (plan.get() == open_) open = sources.size();
    sources.push_back(plan->source);
  }
  archive(sources, open, timed_, place_, candidate_, is_under_time_, last_time_, first_rows_,
          first_rows_size_);
  if (archive.is_loading()) restore(sources, open);
}

void Reader::restore(const std::vector<Evidence>& sources, std::size_t open) {
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Evidence& source = sources[index];
    auto plan = source.header.line.empty() ? plan_by_columns(source.row, context_.settings)
                                           : plan_under(source, context_.settings);
    if (!plan) continue;
    if (index == open && plan->layout) open_ = plan.get();
    plans_.push_back(std::move(plan));
  }
  Archive::require(!plans_.empty() || !is_gathering());
}

std::string Reader::bookmark() const {
  const HeaderLines* lines = candidate_ && candidate_->is_likely() ? &candidate_->lines
                             : open_ != nullptr                    ? &open_->source.header
                             : candidate_                          ? &candidate_->lines
                                                                   : nullptr;
  if (lines == nullptr || lines->line.empty()) return {};
  return fmt::format("{}{:d}\n{}\n{}\n", kBookmarkVersion, lines->is_timestamped, lines->above,
                     lines->line);
}

void Reader::go_on_from(std::string_view saved) {
  if (!take(saved, kBookmarkVersion) || !context_.settings.columns.empty()) return;
  const bool is_timestamped = take_until(saved, '\n') == "1";
  const std::string above(take_until(saved, '\n'));
  candidate_ = {{above, std::string(take_until(saved, '\n')), is_timestamped}, 0, kRowsToTry};
}

}  // namespace fifomux::table
