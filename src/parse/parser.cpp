#include "parse/parser.hpp"

#include <algorithm>
#include <utility>

#include "parse/lines/line_filter.hpp"
#include "parse/table/remedy.hpp"
#include "parse/tracers/dtrace2wf.hpp"

namespace fifomux {

namespace {

/// The line as its tracer printed it, before the time was put in front.
std::string_view without_time(std::string_view line) {
  const auto time = read_time_line(line);
  if (!time || time->rest.empty()) return time ? "" : line;
  const auto start = static_cast<std::size_t>(time->rest.data() - line.data());
  return line.substr(std::min(trim_right(line.substr(0, start)).size() + 1, start));
}

}  // namespace

void ParseScratch::trim() {
  constexpr Bytes kWorthKeeping = 256 * kKiB;
  for (std::string* text : {&lines, &clean_lines}) {
    if (text->capacity() > kWorthKeeping) std::string().swap(*text);
  }
  json.trim(kWorthKeeping);
  if (scanner.memory() > 4 * kWorthKeeping) scanner = RowScanner();
}

Parser::Parser(ParseSettings settings, ParseScratch& scratch, ParseReport& report,
               BlockReceiver& receiver)
    : settings_(std::move(settings)),
      scratch_(scratch),
      context_{settings_, report, scratch.scanner, Framer(settings_, report, receiver)},
      cutter_(settings_.max_line),
      cleaner_(settings_),
      messages_(settings_, report),
      assembler_(context_),
      table_reader_(context_, assembler_),
      format_(settings_.format) {}

Format Parser::format() const {
  const bool is_dtrace = format_ == Format::kAuto && context_.out.has_seen_default_widths();
  return is_dtrace ? Format::kDtrace : format_;
}

bool Parser::is_among_events() const {
  const table::Plan* plan = table_reader_.plan();
  return table_reader_.is_gathering() ? plan != nullptr && plan->is_of_events()
                                      : context_.out.is_among_events();
}

void Parser::feed(std::string_view bytes) {
  while (const auto cut = cutter_.next(bytes, scratch_.lines)) {
    if (cut->kind == LineCutter::Cut::Kind::kLines) {
      clean_and_read(cut->text);
    } else {
      detect_json_document(cut->text);
      skip_whole({cut->text, ++line_number_});
    }
  }
  // The document has no newline to wait for.
  if (!unfinished_line().empty() && detect_json_document(unfinished_line())) {
    skip_whole({cutter_.take_unfinished(), ++line_number_});
    cutter_.set_passing_over(true);
  }
}

void Parser::clean_and_read(std::string_view lines) {
  while (!lines.empty()) {
    const LineCleaner::Clean clean = cleaner_.next(lines, scratch_.clean_lines);
    const auto second = clean.stamp ? std::optional(clean.stamp->time_of_day) : std::nullopt;
    if (settings_.reports_row_times && second && std::exchange(stamp_second_, second) != second) {
      end_gathering();
      stamp_ = clean.stamp;
    }
    read_lines(clean.lines);
  }
}

void Parser::read_lines(std::string_view lines) {
  std::size_t ordinary = 0;  // bytes at the start of `lines` that the settings do not single out
  while (!lines.empty()) {
    std::size_t taken = 0;
    if (lines[0] != '\n' && may_scan()) {
      if (ordinary == 0) ordinary = size_of_ordinary_lines(lines, settings_);
      taken = scan(lines.substr(0, ordinary));
    }
    if (taken == 0) {
      taken = lines.find('\n') + 1;
      read_line(lines.substr(0, taken - 1));
    }
    lines.remove_prefix(taken);
    ordinary -= std::min(ordinary, taken);
  }
}

bool Parser::may_scan() const {
  // The kernels do not check limits.line. That is safe from kLongestScanned on: a longer line fits
  // only a layout of fixed widths, which was learned from a line of the same length.
  return !doubtful_line_ && messages_.is_idle() && !in_json_document_ && !stamp_ &&
         settings_.max_line >= kLongestScanned && !settings_.classify_every_line;
}

/// Reads the lines at the start of `lines` that fit one layout, and returns their size.
std::size_t Parser::scan(std::string_view lines) {
  if (context_.entry) return context_.entry->scan(lines, line_number_);
  const std::uint64_t first_line = line_number_ + 1;
  ScannedRows scanned;
  std::size_t count = 0;
  const bool may_be_table = settings_.declared_values == 0;
  if (may_be_table && table_reader_.needs_next_line()) return 0;
  if (may_be_table && table_reader_.expects_rows()) {
    scanned = table_reader_.scan(lines, first_line);
    count = scanned.size();
  } else if (assembler_.expects_rows()) {
    const auto [layout, found] = context_.layouts.scan(lines, scratch_.scanner, assembler_);
    if (layout == nullptr) return 0;
    scanned = found;
    count = scanned.size();
    if (layout->shape == Shape::kMap || settings_.format == Format::kDtrace2wf) {
      // These are never titles.
      assembler_.release();
      context_.out.add_rows({layout->shape, layout->aggregation(), layout->default_widths},
                            scanned.rows, {scanned.lines(0, count), first_line});
    } else {
      count = assembler_.read_rows(scanned, *layout, first_line);
    }
  }
  line_number_ += count;
  return count == 0 ? 0 : scanned.lines(0, count).size();
}

void Parser::read_line(std::string_view text) {
  Line line{text, ++line_number_};
  if (detect_json_document(text) ||
      text.size() + messages_.interrupted().size() > cutter_.limit_for(text)) {
    return skip_whole({text.substr(0, settings_.max_line), line.number});
  }
  if (settings_.format == Format::kDtrace2wf) {
    if (!is_ignored(line)) read_dtrace2wf_line(line, context_);
    return;
  }

  while (line.text.ends_with('\r')) line.text.remove_suffix(1);
  take(line.text, kByteOrderMark);
  if (!has_entries() && dtrace::opens_pretty_json_document(line.text)) {
    in_json_document_ = true;
    return skip_whole(line);
  }
  if (read_json(line) || messages_.read(line, [&] { return table_reader_.is_row(line.text); })) {
    return;
  }
  if (messages_.interrupted().empty()) return read_text(line);
  read_text({messages_.take_interrupted().append(line.text), line.number});
}

bool Parser::is_ignored(const Line& line) {
  if (!settings_.ignore || !settings_.ignore->found_in(line.text)) return false;
  context_.report.explain(line, "ignored");
  return true;
}

bool Parser::read_json(const Line& line) {
  if (!settings_.allows(Format::kBpftrace) || !bpftrace::is_json(line.text)) return false;
  format_ = Format::kBpftrace;
  // Of a map, only the rows that match are ignored, unless its name does.
  if (settings_.ignore && settings_.ignore->found_in(bpftrace::without_rows(line.text)) &&
      is_ignored(line)) {
    return true;
  }
  // Rows that the script prints itself come a line of JSON each, and stay one table.
  if (!bpftrace::is_json_printf(line.text)) {
    end_gathering();
    table_reader_.interrupt();
    finish_entries();
  }
  scratch_.json.read(line, context_, json_);
  std::string_view text = json_.printed;
  while (contains(text, "\n")) read_text({take_until(text, '\n'), line.number});
  json_.printed = std::string(text);
  if (json_.printed.size() > settings_.max_line) {
    context_.out.skip({std::exchange(json_.printed, {}), line.number}, Skip::kTooLong);
  }
  return true;
}

void Parser::read_text(const Line& line) {
  if (is_ignored(line) || (table_reader_.is_gathering() && table_reader_.gather(line))) return;
  end_gathering();
  if (read_in_open_entry(line)) return;
  if (stamp_ && !is_inside_entry()) report_stamp();
  if (settings_.declared_values > 0) return assembler_.read(line);
  if (!settings_.end.empty() && trim(line.text) == settings_.end) {
    table_reader_.interrupt();
    assembler_.finish();
    context_.report.explain(line, "end of tick");
    context_.out.tick_line();
  } else if (table_reader_.is_row_like_header_of_bars(line.text) && table_reader_.read(line)) {
    return;
  } else if (read_timed_entry(line)) {
    entry_is_timed_ = true;
  } else if (const Tracer* tracer = tracer_for(line.text)) {
    read_claimed(line, *tracer);
  } else if (!read_epoch(line) && !table_reader_.read(line) && !read_timed_map(line)) {
    assembler_.read(line);
  }
}

void Parser::end_gathering() {
  while (table_reader_.is_gathering()) {
    for (const KeptLine& line : table_reader_.end_gathering()) read_text(line.line());
  }
}

/// A line that is nothing but a count since 1970, as `date +%s` prints it.
bool Parser::read_epoch(const Line& line) {
  const bool may_be_time = !context_.entry && settings_.columns.empty() &&
                           settings_.declared_values == 0 && is_number(line.text);
  const auto time = may_be_time ? read_time_cell(line.text) : std::nullopt;
  if (!time || !context_.report.may_be_time(time->resolve({})) || table_reader_.is_row(line.text)) {
    return false;
  }
  table_reader_.interrupt();
  table_reader_.note_time();
  assembler_.finish();
  context_.out.tick_line();
  context_.report.explain(line, "time");
  context_.report.time_printed(*time);
  return true;
}

/// A histogram with the time before each of its lines, as ts(1) puts it there.
bool Parser::read_timed_entry(const Line& line) {
  const auto time = contains(line.text, "istribution") ? read_time_line(line.text) : std::nullopt;
  const Line header{without_time(line.text), line.number};
  const Tracer* tracer = time ? find_tracer(header.text, settings_) : nullptr;
  if (!time || tracer == nullptr || tracer->is_title == nullptr) return false;
  const std::string above = context_.out.take_timed_line(
      line.number - 1,
      [&](std::string_view text) { return tracer->is_title(without_time(text), header.text); });
  table_reader_.interrupt();
  assembler_.finish();
  context_.report.time_printed(*time);
  format_ = tracer->format;
  const Line title{without_time(above), line.number - 1};
  context_.entry =
      tracer->read(header, above.empty() ? std::nullopt : std::optional(title), context_);
  return true;
}

/// Pauses first, as the held line and the open block belong to the time before this stamp.
void Parser::report_stamp() {
  if (assembler_.pause({})) context_.out.pause();
  if (const auto stamp = std::exchange(stamp_, std::nullopt)) context_.report.time_printed(*stamp);
}

/// A script that prints the time and a label, and no newline, before a map: "10:00:01 forks: @: 7".
bool Parser::read_timed_map(const Line& line) {
  const std::size_t start = position_of(line.text, " @");
  const auto time = start != kNowhere ? read_time_line(line.text.substr(0, start)) : std::nullopt;
  const Line map{line.text.substr(start + 1), line.number};
  const Tracer* tracer = time ? find_tracer(map.text, settings_) : nullptr;
  if (!time || tracer == nullptr) return false;
  assembler_.finish();
  context_.out.tick_line();
  context_.report.time_printed(*time);
  read_claimed(map, *tracer);
  entry_is_timed_ = true;
  return true;
}

bool Parser::read_in_open_entry(const Line& line) {
  if (doubtful_line_ && context_.entry->is_inner_line(line.text)) {
    context_.entry->discard(doubtful_line_->line());
    doubtful_line_.reset();
  }
  end_entry_at_doubtful_line();
  if (!context_.entry || context_.entry->claim() != OpenEntry::Claim::kEveryLine) return false;
  OpenEntry::Step step =
      context_.entry->read(entry_is_timed_ ? Line{without_time(line.text), line.number} : line);
  if (step.is_over) context_.entry = std::move(step.next);
  if (!step.is_over && !step.took_line) doubtful_line_ = {std::string(line.text), line.number};
  return step.took_line || doubtful_line_;
}

void Parser::end_entry_at_doubtful_line() {
  const auto line = std::exchange(doubtful_line_, std::nullopt);
  if (!line) return;
  std::exchange(context_.entry, nullptr)->finish();
  read_text(line->line());
}

void Parser::read_claimed(const Line& line, const Tracer& tracer) {
  entry_is_timed_ = false;
  if (tracer.format != Format::kAuto) format_ = tracer.format;
  table_reader_.interrupt();
  const HeldLine* above = assembler_.line_above();
  const bool takes_above =
      above != nullptr && (tracer.claims_pair != nullptr ||
                           (tracer.is_title != nullptr && tracer.is_title(above->text, line.text)));
  if (takes_above) {
    context_.entry = tracer.read(line, assembler_.take_title().line(), context_);
    return;
  }
  assembler_.finish();
  context_.entry = tracer.read(line, std::nullopt, context_);
}

const Tracer* Parser::tracer_for(std::string_view line) const {
  if (const Tracer* tracer = find_tracer(line, settings_)) return tracer;
  const HeldLine* above = assembler_.line_above();
  const bool may_be_pair =
      above != nullptr && settings_.may_have_stacks() && above->row() == nullptr;
  return may_be_pair ? find_tracer(above->text, line, settings_) : nullptr;
}

/// Returns whether the input is in DTrace's JSON, which a line with this `start` may open. It can
/// do so only before a writer's first entry, so that no row's key passes for it.
bool Parser::detect_json_document(std::string_view start) {
  const bool is_first = !has_entries() && settings_.format != Format::kDtrace2wf;
  return in_json_document_ |=
         is_first && dtrace::opens_json_document(start.substr(0, settings_.max_line));
}

void Parser::skip_whole(const Line& line) {
  end_gathering();
  assembler_.release();
  context_.out.skip(line, in_json_document_ ? Skip::kJsonDocument : Skip::kTooLong);
  messages_.take_interrupted();
}

void Parser::pause() {
  if (unfinished_line().empty()) table_reader_.note_end_of_report();
  end_gathering();
  if (unfinished_line().empty()) end_entry_at_doubtful_line();
  if (context_.entry) {
    if (context_.entry->has_closing_line() || !unfinished_line().empty()) return;
    context_.entry->finish();
  }
  if (unfinished_line().empty()) table_reader_.pause();
  if (assembler_.pause(unfinished_line())) context_.out.pause();
}

void Parser::long_silence() {
  if (!is_inside_line() && !is_inside_entry() && !assembler_.is_holding() &&
      !table_reader_.is_gathering()) {
    context_.out.long_silence();
  }
}

void Parser::end_block() {
  end_gathering();
  table_reader_.interrupt();
  finish_entries();
  context_.out.tick_line();
  expect_values(0);
}

void Parser::expect_values(std::uint8_t count) {
  // A row with two values looks like one with another key.
  if (std::exchange(settings_.declared_values, count) > 1 || count > 1) context_.layouts = {};
}

void Parser::finish_entries() {
  end_entry_at_doubtful_line();
  table_reader_.release_long_name();
  assembler_.finish();
}

/// Percentiles of a part of a histogram would be wrong, so one that was cut off is not sent.
void Parser::abandon_entries() {
  end_gathering();
  end_entry_at_doubtful_line();
  if (is_inside_entry()) {
    context_.out.skip({"(a histogram or a stack that was cut off)", line_number_},
                      Skip::kUnfinished);
  }
  context_.histogram_above.reset();
  context_.entry.reset();
}

void Parser::finish() {
  end_text();
  table_reader_.restart();
  context_.histogram_totals.reset();
  json_ = {};
  expect_values(0);
  cleaner_.restart();
  context_.out.restart();
}

void Parser::end_text() {
  end_gathering();
  const std::string unfinished = take_unfinished_line() + std::exchange(json_.printed, {});
  if (!unfinished.empty()) abandon_entries();
  finish_entries();
  if (!trim(unfinished).empty()) {
    context_.out.skip({unfinished, line_number_ + 1}, Skip::kUnfinished);
  }
  in_json_document_ = false;
  cutter_.set_passing_over(false);
  table_reader_.pause();
}

void Parser::lose_bytes(bool inside_line) {
  abandon_entries();
  take_unfinished_line();
  // The writer is the same, and so is the header that its rows stand under.
  end_text();
  table_reader_.interrupt();
  context_.out.restart();
  context_.out.miss_rows();
  cutter_.set_passing_over(inside_line);
  expect_torn_entry();
}

void Parser::expect_torn_entry() {
  if (settings_.may_have_stacks() && settings_.format != Format::kDtrace2wf) {
    entry_is_timed_ = false;
    context_.entry = make_entry(kTornEntry, context_);
  }
}

std::string Parser::bookmark() const {
  return table_reader_.bookmark().append(messages_.interrupted()).append(unfinished_line());
}

void Parser::leave_at_bookmark() {
  const bool is_torn = is_inside_entry();
  table_reader_.first_report().expect_successor();
  take_unfinished_line();
  is_torn ? lose_bytes(false) : finish();
}

void Parser::go_on_from(std::string_view bookmark) {
  const std::size_t start = bookmark.rfind('\n') + 1;
  table_reader_.go_on_from(bookmark.substr(0, start));
  expect_torn_entry();
  feed(bookmark.substr(start));
}

void Parser::persist(Archive& archive) {
  archive(context_.out, cutter_, cleaner_, messages_);
  archive.is_of_release_2() ? Release2::load(archive, *this)
                            : archive(assembler_, table_reader_, context_.histogram_above,
                                      entry_is_timed_, context_.histogram_totals);
  archive(doubtful_line_, format_, line_number_, stamp_second_, stamp_, json_, in_json_document_,
          settings_.declared_values);
  const std::string kind = archive.pass(std::string(context_.entry ? context_.entry->kind() : ""));
  if (kind.empty()) return;
  if (archive.is_loading()) context_.entry = make_entry(kind, context_);
  Archive::require(context_.entry != nullptr);
  archive(*context_.entry);
}

std::string Parser::remedy(std::string_view line, Skip why) const {
  return table::remedy_for(line, why, settings_, table_reader_.plan());
}

std::string Parser::take_unfinished_line() {
  return messages_.take_interrupted() + cutter_.take_unfinished();
}

}  // namespace fifomux
