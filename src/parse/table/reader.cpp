#include "parse/table/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "parse/recognise/header_evidence.hpp"
#include "parse/table/broken_rows.hpp"
#include "parse/table/first_rows.hpp"
#include "parse/table/probe_events.hpp"
#include "parse/table/stray_lines.hpp"
#include "parse/table/tool_lines.hpp"

namespace fifomux::table {
namespace {

constexpr std::size_t kMostPlans = 64;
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

/// A total has such a label, or a dash in place of every number that its parts have.
bool is_total(Key key, const Plan& plan) {
  bool has_label = false;
  bool is_dashes = plan.uses[0].role == Layout::Role::kKey &&
                   (plan.cells()->cells[0].kind == TableCells::Kind::kWord || key.part_count() > 1);
  for (const std::string_view part : key.parts()) {
    has_label |= is_total_label(part);
    is_dashes &= part == "-";
  }
  return has_label || is_dashes;
}

/// Its names come from the upper line too, so another one there makes it another header.
bool has_repeated_heading(const Plan& plan) {
  return std::ranges::any_of(plan.headings, [&](const Heading& each) {
    return !each.group.empty() && std::ranges::count(plan.headings, each.text, &Heading::text) > 1;
  });
}

}  // namespace

bool Reader::rows_differ_from_headers() const {
  using Kind = TableCells::Kind;
  const auto begins_with_clock = [](const auto& plan) { return begin_with_clock(plan->headings); };
  return has_cell(*open_, Kind::kNumber) || has_cell(*open_, Kind::kDigits) ||
         (has_cell(*open_, Kind::kClock) && std::ranges::none_of(plans_, begins_with_clock));
}

bool Reader::needs_next_line() const {
  if (candidate_ || is_gathering() || timed_.is_waiting() || long_name_ || is_refusing_) {
    return true;
  }
  if (open_ == nullptr || place_ == Place::kAmongOtherRows) return false;
  return place_ != Place::kUnderRow || !rows_differ_from_headers() || summary_might_fit(*open_) ||
         open_->source.is_over_histograms;
}

ScannedRows Reader::scan(std::string_view lines, std::uint64_t first_line) {
  const Layout& layout = *open_->layout;  // NOLINT(bugprone-unchecked-optional-access)
  ScannedRows scanned = context_.scanner.scan(lines, layout, RowScanner::kMostRows);
  for (std::size_t row = 0; tool_ != nullptr && !tool_->pass_over.empty() && row < scanned.size();
       ++row) {
    const std::string_view line = scanned.lines(row, 1);
    if (matches(tool_->pass_over, line.substr(0, line.size() - 1))) {
      scanned.rows = scanned.rows.slice(0, row);
    }
  }
  if (scanned.size() > 0) write(scanned, {scanned.lines(0, scanned.size()), first_line});
  return scanned;
}

void Reader::write(const ScannedRows& scanned, Line lines) {
  const std::string_view last = scanned.lines(scanned.size() - 1, 1);
  last_row_ = last.substr(0, last.size() - 1);
  writer_.write(*open_, scanned, lines);
  place_ = Place::kUnderRow;
  is_under_time_ = false;
}

bool Reader::fits(std::string_view row) const {
  return open_ != nullptr && open_->layout &&
         context_.scanner.scan_line(row, *open_->layout).size() == 1;
}

void Reader::open(const Plan& plan) {
  if (!plan.layout) context_.out.under_header(plan.header);
  if (open_ != &plan) last_row_.clear();
  open_ = plan.layout ? &plan : nullptr;
  if (plan.known.tool != nullptr) tool_ = plan.known.tool;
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
      (open_ != nullptr && open_->is_all_values() &&
       (has_column_gaps(text) || open_->known.tool != nullptr)) ||
      (has_column_gaps(text) && (!candidate.is_amid_rows || HeaderEvidence(text).is_possible()));
  auto plan = is_plausible || !fits(row)
                  ? plan_under({candidate.lines, std::string(row)}, context_.settings)
                  : nullptr;
  if (!plan) {
    advise_if_described(candidate.lines, line);
    return false;
  }
  assembler_.finish();
  context_.out.confirm_header(candidate.number);
  add_plan(std::move(plan));
  first_rows_ = {{std::string(line.text), line.number}};
  first_rows_size_ = line.text.size();
  return true;
}

bool Reader::gather(const Line& line) {
  const std::string_view text = dtrace::after_probe_name(line.text).value_or(line.text);
  Plan& plan = *plans_.back();
  // A row with nothing to add up may be the key of a histogram under it.
  const bool may_be_key =
      first_rows_.size() < 3 && plan.is_of_events() && plan.header.description.values.size() == 1 &&
      plan.layout->has(Layout::Role::kKey);  // NOLINT(bugprone-unchecked-optional-access)
  if (dtrace::read_header(text) && !is_row_like_header_of_bars(text)) {
    plan.source.is_over_histograms = plan.is_of_events() &&
                                     plan.header.description.values.size() == 1 &&
                                     (first_rows_.size() == 1 || trim(first_rows_[1].text).empty());
    return false;
  }
  const bool is_after_gap =
      trim(text).empty() ? !may_be_key : trim(first_rows_.back().text).empty();
  const bool is_header =
      may_be_header(text) && !may_be_wrapped(text, plan.source.header.line) &&
      !is_bad_row(text, plan) &&
      (open_ == nullptr || rows_differ_from_headers() || HeaderEvidence(text).is_likely());
  const auto time = read_time_line(text);
  const bool is_no_row =
      tool_ != nullptr && read_tool_line(text, *tool_).kind != ToolLine::Kind::kNone;
  is_report_whole_ = is_after_gap || is_header || is_no_row || (time && time->rest.size() <= 1);
  if (is_report_whole_ || (first_rows_size_ += line.text.size()) > kMostGathered) return false;
  first_rows_.push_back({std::string(line.text), line.number});
  return true;
}

std::vector<KeptLine> Reader::end_gathering() {
  std::vector<std::string_view> rows;
  for (const KeptLine& line : first_rows_) {
    if (!is_footer(line.text) && !trim(line.text).empty()) {
      rows.push_back(dtrace::after_probe_name(line.text).value_or(line.text));
    }
  }
  std::unique_ptr<Plan>& plan = plans_.back();
  if (auto settled = rows.size() > 1
                         ? plan_for_all(*plan, rows, is_report_whole_, context_.settings)
                         : nullptr) {
    context_.out.forget_header();
    settled->source.is_over_histograms = plan->source.is_over_histograms;
    plan = std::move(settled);
    open(*plan);
  }
  announce(*plan);
  is_report_whole_ = false;
  return std::exchange(first_rows_, {});
}

void Reader::add_plan(std::unique_ptr<Plan> plan) {
  if (plans_.size() == kMostPlans) plans_.erase(plans_.begin());
  open(*plans_.emplace_back(std::move(plan)));
}

/// The line that was held is no part of a row.
void Reader::release_long_name() {
  const auto name = std::exchange(long_name_, std::nullopt);
  if (name && !read_whole(name->line(), name->text)) assembler_.read(name->line());
}

bool Reader::may_begin_wrapped_row(const Line& line, std::string_view text) const {
  if (text.size() < line.text.size()) return false;
  if (open_ == nullptr || place_ > Place::kUnderRow) {
    return candidate_ && candidate_->number + 2 >= line.number &&
           may_be_wrapped(text, candidate_->lines.line);
  }
  return !open_->is_of_events() && open_->uses[0].role == Layout::Role::kKey &&
         may_be_wrapped(text, open_->source.header.line) && !fits(text);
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
  const ParseSettings& settings = context_.settings;
  const auto known = tables_under(without_leading_time(text),
                                  tool_named(writer_.titled_tool(), settings), settings);
  if (!known.empty() && !known[0].table->refusal.empty()) return refuse(line, known[0]);
  if (context_.report.explaining() && has_column_gaps(text)) used_.add_unproved(text);
  // A header that begins with a time is printed at each tick, as is one under a time.
  const bool is_timestamped = is_under_time_ || without_leading_time(text).size() < text.size();
  candidate_ = {
      {is_next ? std::move(candidate_->lines.line) : "", std::string(text), is_timestamped,
       writer_.titled_tool()},
      line.number,
      (!known.empty() && !known[0].table->header.names.empty()) || HeaderEvidence(text).is_likely()
          ? kRowsToTry
          : 1,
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
  const bool has_upper_line = candidate_ && candidate_->number + 1 == line.number;
  const auto known =
      std::ranges::find_if(plans_, [&, words = without_leading_time(text)](const auto& plan) {
        const HeaderLines& lines = plan->source.header;
        return words == without_leading_time(lines.line) &&
               (!has_upper_line || lines.above == candidate_->lines.line ||
                !has_repeated_heading(*plan));
      });
  if (known == plans_.end()) return false;
  writer_.first_report().header_repeats(
      **known, trim(text.substr(0, text.size() - without_leading_time(text).size())));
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
  if (!open_->is_of_events() && is_total(scanned.rows.keys[0].key, *open_)) {
    return pass_over_total(line);
  }
  if (open_->source.is_over_histograms) {
    std::string title;
    for (const std::string_view part : scanned.rows.keys[0].key.parts()) {
      title.append(part).append("  ");
    }
    assembler_.read({title, line.number});
    place_ = Place::kAfterGap;
    return true;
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
  // The parts of a tree or of a known tool's report belong together, whatever is drawn between.
  if (place_ == Place::kUnderRow && is_rule(text) &&
      (open_->known.tool != nullptr || !open_->tree.empty())) {
    context_.report.explain(line, "rule");
    return true;
  }
  if (place_ == Place::kUnderHeader && is_rule(text)) return false;
  const Place place = std::exchange(place_, Place::kAfterGap);
  const bool is_under_row = place == Place::kUnderRow;
  if (is_under_row && is_rule(text)) place_ = Place::kUnderRule;
  const auto time = read_time_line(text);
  const bool has_time_column = open_->layout && open_->layout->has(Layout::Role::kTime);
  const bool is_in_table = is_under_row || place == Place::kUnderHeader;
  // As when a newline or a tracer's message has broken a row. It must not pass for a title.
  const bool is_fragment = is_under_row && open_->is_of_events() && count_words(text) == 1 &&
                           !HeaderEvidence(text).is_possible();
  if (is_under_row && open_->is_of_events() && is_frame_of_event(text)) {
    context_.report.explain(line, "frame of the event above");
  } else if ((may_be_header(text) && !is_fragment && !(is_in_table && is_bad_row(text, *open_))) ||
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

/// The row of the open table that `text` stands for, if it is written in a shorter or a finer way.
std::optional<std::string> Reader::whole_row(std::string_view text) const {
  if (auto plain = open_->tree.empty() ? std::nullopt : with_branches_as_blanks(text)) return plain;
  if (place_ > Place::kUnderRow || last_row_.empty()) return std::nullopt;
  auto whole = with_carried_labels(text, last_row_, *open_);
  return whole && !fits(text) ? whole : std::nullopt;
}

/// `text` is the line, or what the script printed of it.
bool Reader::read_text(const Line& line, std::string_view text) {
  if (may_begin_wrapped_row(line, text)) {
    long_name_ = {std::string(text), line.number};
    return true;
  }
  if (place_ == Place::kUnderRule) {
    place_ = Place::kAfterGap;
    if (open_ != nullptr && is_total_under_rule(text, open_->headings)) {
      return pass_over_total(line);
    }
  }
  const auto whole = open_ == nullptr ? std::nullopt : whole_row(text);
  return whole && fits(*whole) ? read_whole({*whole, line.number}, *whole) : read_whole(line, text);
}

bool Reader::read_whole(const Line& line, std::string_view text) {
  const ParseSettings& settings = context_.settings;
  const auto time = read_time_line(text);
  if (const auto header = settings.columns.empty() ? before_trailing_time(text) : std::nullopt;
      header && !fits(text)) {
    is_under_time_ = true;
    text = *header;
  }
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
  const bool is_header_like = settings.columns.empty() && text.size() <= kLongestHeader &&
                              (may_be_header(text) || is_users_header(text, settings));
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
      if (auto plan = plan_by_columns(text, settings)) add_plan(std::move(plan));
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
  if (is_refusing_ && !is_empty) {
    assembler_.finish();
    context_.out.skip(line, Skip::kRefused);
    return true;
  }
  if (const auto whole = long_name_ ? unwrapped(long_name_->text, text) : std::nullopt;
      whole && is_row(*whole)) {
    context_.report.explain(long_name_->line(), "the first cell of the next row");
    long_name_.reset();
    return read_whole({*whole, line.number}, *whole);
  }
  release_long_name();
  if (!is_empty && settings.columns.empty() && !context_.entry && read_line_of_tool(line)) {
    return true;
  }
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
  release_long_name();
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
  writer_.restart();
  tool_ = nullptr;
  last_row_.clear();
  lines_tried_ = 0;
  is_refusing_ = false;
}

/// Saves the evidence of each plan and makes it again from that, so that Plan can change freely.
void Reader::persist(Archive& archive) {
  std::vector<Evidence> sources;
  std::size_t open = kMostPlans;
  for (const auto& plan : plans_) {
    if (plan.get() == open_) open = sources.size();
    sources.push_back(plan->source);
  }
  archive(sources, open, timed_, place_, candidate_, is_under_time_, writer_, first_rows_,
          first_rows_size_, last_row_, long_name_, lines_tried_, is_refusing_);
  tool_ = tool_named(archive.pass(tool_ != nullptr ? tool_->name : ""), context_.settings);
  if (archive.is_loading()) restore(sources, open);
}

void Reader::restore(const std::vector<Evidence>& sources, std::size_t open) {
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Evidence& source = sources[index];
    const Tool* tool = tool_named(source.header.titled_tool, context_.settings);
    const KnownTable known =
        tool != nullptr ? read_tool_line(source.row, *tool, true).of : KnownTable();
    auto plan = !source.header.line.empty() ? plan_under(source, context_.settings)
                : known.table != nullptr    ? plan_of_named_rows(source.row, known)
                                            : plan_by_columns(source.row, context_.settings);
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
  // A report since boot is printed at once, so it went with the header.
  writer_.first_report().assume_past();
}

}  // namespace fifomux::table
