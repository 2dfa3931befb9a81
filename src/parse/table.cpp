#include "parse/table.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "parse/dtrace_layout.hpp"
#include "parse/heading.hpp"
#include "parse/row_run.hpp"

namespace fifomux {

TableReader::TableReader(const ParseSettings& settings, ParseReport& report, BlockFramer& framer)
    : settings_(settings), report_(report), framer_(framer), splitter_(settings) {}

void TableReader::read(const Line& line) {
  if (mode_ == Mode::kBuckets && read_bucket(line)) return;
  if (mode_ == Mode::kKey && read_key_line(line)) return;
  if (trim_right(line.text).empty()) return read_blank(line);

  if (const auto header = read_dtrace_header(line.text)) {
    if (header == DtraceHeader::kHistogram) return begin_histogram(line);
    release();
    framer_.other_line();
    mode_ = header == DtraceHeader::kAgghist ? Mode::kAgghist : Mode::kPacked;
    return report_.explain(line, "header");
  }
  if (mode_ != Mode::kRows && contains(line.text, "|")) return read_under_header(line);
  mode_ = Mode::kRows;
  const bool under_histogram = std::exchange(after_histogram_, false) && !histogram_key_.empty();

  const bool has_stacks = !splitter_.counts_lines() && !settings_.separator;
  if (has_stacks && (is_dtrace_frame(line.text) || is_dump_heading(line.text))) {
    return begin_key(line);
  }
  if (read_empty_stack(line)) return;
  if (line.text.starts_with("    [CPU ") && is_digit(line.text.back())) {
    release();
    return report_.explain(line, "one CPU's part of the row above, under aggpercpu");
  }
  read_row(line);
  if (held_) held_->under_histogram = under_histogram;
}

void TableReader::read_blank(const Line& line) {
  // A format leaves its spaces on the line between two joined histograms.
  after_histogram_ = mode_ == Mode::kBadBuckets || (after_histogram_ && !line.text.empty());
  mode_ = Mode::kRows;
  if (after_histogram_) return report_.explain(line, "end of histogram");
  // A title stands at most two blank lines above its histogram: printa()'s, and the empty key's.
  constexpr std::size_t kMostBlanksAfterTitle = 3;
  if (held_ && held_->blanks < kMostBlanksAfterTitle && may_be_title(*held_)) {
    ++held_->blanks;
    return;
  }
  release();
  framer_.blank_line(line);
}

bool TableReader::may_be_title(const Held& held) const {
  if (held.skip) return held.skip == Skip::kNoValue || held.skip == Skip::kColumns;
  if (splitter_.counts_lines() || settings_.separator) return false;
  const Fields& row = splitter_.fields();
  // A lone value after two newlines may be an empty stack, if a stack follows it.
  if (row.plain) {
    return row.key.empty() && held.blanks == 0 &&
           framer_.blank_lines() > (framer_.in_stacks() ? 0 : 1);
  }
  if (titles_look_like_rows_) return true;
  // Such as " CPU 2". Holding it delays the end of a block, so a stream earns trust.
  return framer_.at_block_start() && (!proven_key_ || (row.tight && row.key != *proven_key_));
}

void TableReader::read_row(const Line& line) {
  // bcc prints an indented count under frames, and it must not pass for a keyless value.
  const bool under_unknown_text =
      held_ && held_->skip == Skip::kNoValue && held_->blanks == 0 && is_blank(held_->line.text[0]);
  release();
  std::optional<Skip> skip;
  if (has_titles_ && is_plain_string_key(line.text) && settings_.sections.empty() &&
      !splitter_.has_columns()) {
    skip = Skip::kNoValue;  // unless a histogram or a stack follows
  } else if (!splitter_.split_plain(line.text, skip)) {
    if (framer_.title_line(line) || read_tick_line(line)) return;
    // Among events, only capitals make a header: "file open" could be either.
    const bool may_be_header =
        !splitter_.counts_lines() || !framer_.has_entries() ||
        std::ranges::none_of(line.text.substr(0, line.text.find('(')), is_lower);
    if (is_banner(line.text) || (may_be_header && is_column_header(line.text, settings_.columns))) {
      framer_.other_line();
      return report_.explain(line, is_banner(line.text) ? "banner" : "header");
    }
    skip = splitter_.split(line.text);
  }
  if (!skip && under_unknown_text && splitter_.fields().key.empty()) skip = Skip::kStray;
  held_ = {line, skip};
}

/// Probe lines and times, which say that a tick begins.
bool TableReader::read_tick_line(const Line& line) {
  if (const auto rest = after_probe_name(line.text)) {
    read_after_probe(line, *rest);
    return true;
  }
  if (is_flow_line(line.text)) {
    framer_.tick_line();
    report_.explain(line, "probe line");
    return true;
  }
  const auto time = read_time_line(line.text);
  if (!time) return false;
  const bool is_summary = time->date && time->rest.starts_with(',') && !settings_.separator;
  const bool is_row = !time->rest.empty() && !is_summary && !splitter_.split(line.text);
  if (is_row && splitter_.has_columns()) {
    report_.time_printed(*time);
    return false;
  }
  framer_.tick_line();
  report_.time_printed(*time);
  if (is_row) {
    report_.skipped(line, Skip::kAmbiguous);
  } else {
    report_.explain(line, "time");
  }
  return true;
}

void TableReader::read_after_probe(const Line& line, std::string_view rest) {
  // Each event of a script that is not quiet has a probe line, and none of them is a tick.
  if (!splitter_.counts_lines()) framer_.tick_line();
  const auto time = read_time_line(rest);
  if (time) report_.time_printed(*time);
  if (trim(rest).empty() || (time && time->rest.empty())) {
    report_.explain(line, "probe line");
    // The newline that ended this line is the one with which printa() opens.
    if (!splitter_.counts_lines()) framer_.blank_line({});
    return;
  }
  const Line glued{rest, line.number};
  if (framer_.title_line(glued)) return;
  if (is_column_header(rest, settings_.columns) || is_banner(rest)) {
    return report_.explain(line, "probe line and header");
  }
  const std::optional<Skip> skip = splitter_.split(rest);
  const bool traced = time || is_traced_string(rest) || (!skip && splitter_.fields().key.empty());
  if (traced && !splitter_.has_columns()) return report_.skipped(line, Skip::kTraceData);
  held_ = {glued, skip};
}

void TableReader::read_under_header(const Line& line) {
  const auto row = mode_ == Mode::kAgghist ? read_bar_row(line.text) : std::nullopt;
  if (mode_ == Mode::kPacked) return framer_.skip(line, Skip::kAggpack);
  if (!row) return framer_.skip(line, Skip::kStray);
  if (!splitter_.split_keys(row->label)) return framer_.skip(line, Skip::kAmbiguous);
  const std::string_view key = splitter_.fields().key;
  framer_.add({.key = key}, Number(row->count));
  if (report_.explaining()) {
    report_.explain(line, fmt::format("row:{} value {}", describe_keys(key), row->count));
  }
}

void TableReader::send_values(const Entry& entry, const Line& line) {
  const std::vector<NamedValue>& values = splitter_.fields().values;
  if (values.size() == 1 && values[0].name.empty()) {
    framer_.add(entry, values[0].value);
  } else {
    framer_.admit(entry);
    for (const auto& [name, value] : values) framer_.receiver().add(entry.key, {name}, value);
  }
  if (!report_.explaining()) return;
  std::string meaning = entry.shape == Entry::Shape::kEvent ? "event:" : "row:";
  if (!entry.aggregation.empty()) meaning += fmt::format(" name \"{}\"", entry.aggregation);
  meaning += describe_keys(entry.key);
  for (const auto& [name, value] : values) {
    meaning += fmt::format(" {} {}", name.empty() ? "value" : name, value.text());
  }
  report_.explain(line, meaning);
}

/// A lone value is an empty stack's or a keyless aggregation's, and only its company tells which.
bool TableReader::is_empty_stack(const Held& held) const {
  if (held.before_stack) return true;
  if (seen_keyless_ || settings_.sections.size() > 1) return false;
  return framer_.blank_lines() == 1 ? framer_.in_stacks()
                                    : seen_stack_ && framer_.blank_lines() > 1;
}

void TableReader::send_row(const Held& held) {
  const Fields& row = splitter_.fields();
  if (row.plain && row.key.empty()) {
    StackKey empty;
    empty.end_stack(true);
    if (is_empty_stack(held)) {
      return send_values({Entry::Shape::kStack, empty.finish(), {}, true, true}, held.line);
    }
    seen_keyless_ = true;
  }
  const auto shape = splitter_.counts_lines() ? Entry::Shape::kEvent : Entry::Shape::kRow;
  send_values({shape, row.key, row.aggregation, row.plain, false, is_blank(held.line.text[0])},
              held.line);
}

void TableReader::release() {
  if (!held_) return;
  const Held held = *std::exchange(held_, std::nullopt);
  if (held.under_histogram && is_plain_value(held.line.text)) {
    send_joined_value(held.line);
  } else if (!held.skip) {
    if (!splitter_.fields().plain && framer_.at_block_start()) proven_key_ = splitter_.fields().key;
    send_row(held);
  } else if (may_be_title(held) && trim_right(held.line.text).ends_with(':')) {
    framer_.unknown_title(held.line);
  } else {
    framer_.skip(held.line, *held.skip);
  }
  for (std::size_t i = 1; i <= held.blanks; ++i) framer_.blank_line({"", held.line.number + i});
}

std::optional<Line> TableReader::take_title() {
  if (held_ && held_->blanks == 0 && contains(held_->line.text, " = ")) {
    has_titles_ = true;
    return std::exchange(held_, std::nullopt)->line;
  }
  finish();
  return std::nullopt;
}

std::size_t TableReader::read_run(std::string_view data, std::uint64_t& line_number) {
  if (mode_ == Mode::kBuckets) {
    const std::size_t lines = buckets_.add_run(data, room_for_buckets());
    line_number += lines;
    return lines * PlainBucket::kLineSize;
  }
  if (!held_ || held_->skip || held_->blanks > 0 || splitter_.has_columns()) return 0;
  if (!splitter_.fields().plain || splitter_.fields().key.empty()) return 0;
  static thread_local std::array<Row, kRunLength> rows;
  std::size_t taken = 0;
  for (std::size_t count = kRunLength; count == kRunLength;) {
    count = scan_printa_rows(data.substr(taken), rows);
    if (count < 2) break;
    release();
    // The last row is left for read() to hold, like any line whose successor is not known.
    const std::size_t admitted = framer_.admit_run(std::span(rows).first(count - 1));
    if (admitted == 0) break;
    framer_.receiver().add(std::span(rows).first(admitted));
    taken = size_through(data, rows[admitted - 1]);
    line_number += admitted;
    if (admitted < count - 1) break;
  }
  return taken;
}

void TableReader::keep_held_line() {
  if (!held_ || held_->line.text.data() == held_text_.data()) return;
  held_text_ = held_->line.text;
  held_->line.text = held_text_;
  if (!held_->skip) splitter_.split(held_text_);
}

/// Whether a line that stands alone is, for all the silence after it, most likely a key.
bool TableReader::awaits_entry(const Held& held, std::string_view torn) const {
  const std::string_view start = trim_left(torn);
  const bool header_begun = !torn.empty() && (std::string_view("value").starts_with(start) ||
                                              start.starts_with("value  "));
  if (header_begun || contains(start, "`")) return true;
  if (held.skip) return (has_titles_ && may_be_title(held)) || contains(held.line.text, " = ");
  const bool is_bcc_section =
      contains(held.line.text, " = ") && proven_key_ != splitter_.fields().key;
  return titles_look_like_rows_ || is_bcc_section;
}

bool TableReader::pause(std::string_view torn) {
  if (inside_entry()) return false;
  if (held_ && !framer_.in_rows() && awaits_entry(*held_, torn)) return false;
  release();
  return true;
}

void TableReader::finish() {
  if (mode_ == Mode::kBuckets) finish_histogram();
  if (mode_ == Mode::kKey) abandon_key();
  release();
  mode_ = Mode::kRows;
  after_histogram_ = false;
}

}  // namespace fifomux
