#include "parse/parser.hpp"

#include <utility>

#include "parse/line_filter.hpp"
#include "parse/tracers/dtrace2wf.hpp"

namespace fifomux {

Parser::Parser(ParseSettings settings, ParseScratch& scratch, ParseReport& report,
               BlockReceiver& receiver)
    : settings_(std::move(settings)),
      scratch_(scratch),
      context_{settings_, report, scratch.scanner, KnownLayouts(settings_),
               EntryWriter(settings_, report, receiver)},
      cutter_(settings_.max_line),
      messages_(report),
      assembler_(context_),
      format_(settings_.format) {}

Format Parser::format() const {
  const bool is_dtrace = format_ == Format::kAuto && context_.out.has_seen_default_widths();
  return is_dtrace ? Format::kDtrace : format_;
}

void Parser::feed(std::string_view bytes) {
  while (const auto cut = cutter_.next(bytes, scratch_.lines)) {
    if (cut->kind == LineCutter::Cut::Kind::kLines) {
      read_lines(without_returns(cut->text));
    } else {
      is_in_document(cut->text);
      skip_whole({cut->text, ++line_number_});
    }
  }
  // The document has no newline to wait for.
  if (!unfinished_line().empty() && is_in_document(unfinished_line())) {
    skip_whole({cutter_.take_unfinished(), ++line_number_});
    cutter_.set_passing_over(true);
  }
}

/// A terminal, as of `ssh -t`, ends every line with CR LF, and no layout would fit those.
std::string_view Parser::without_returns(std::string_view lines) {
  if (!lines.ends_with("\r\n") || !may_scan() || settings_.format == Format::kDtrace2wf) {
    return lines;
  }
  std::string& copy = scratch_.lines_without_returns;
  copy.clear();
  while (!lines.empty()) {
    std::string_view line = take_until(lines, '\n');
    // The CR of a long line counts towards limits.line.
    if (line.ends_with('\r') && line.size() <= kLongestScanned) line.remove_suffix(1);
    copy.append(line).push_back('\n');
  }
  copy.append(kLinePadding, '\0');
  return std::string_view(copy).substr(0, copy.size() - kLinePadding);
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
  return !open_entry_ && messages_.is_clear() && !in_document_ &&
         settings_.max_line >= kLongestScanned && !settings_.classify_every_line;
}

/// Reads the lines at the start of `lines` that fit one layout, and returns their size.
std::size_t Parser::scan(std::string_view lines) {
  const std::uint64_t first_line = line_number_ + 1;
  ScannedRows scanned;
  std::size_t count = 0;
  if (HistogramEntry* histogram = assembler_.open_histogram()) {
    scanned =
        scratch_.scanner.scan(lines, dtrace::bucket_layout(), RowScanner::kMostRows, settings_);
    count = histogram->read(scanned, first_line, context_.report);
  } else if (assembler_.expects_rows()) {
    const auto [layout, found] = context_.layouts.scan(lines, scratch_.scanner);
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
  if (is_in_document(text) || text.size() + messages_.interrupted().size() > settings_.max_line) {
    return skip_whole({text.substr(0, settings_.max_line), line.number});
  }
  if (settings_.format == Format::kDtrace2wf) {
    if (!is_ignored(line)) read_dtrace2wf_line(line, context_);
    return;
  }

  while (line.text.ends_with('\r')) line.text.remove_suffix(1);
  take(line.text, kByteOrderMark);
  if (!context_.out.has_entries() && dtrace::opens_pretty_json_document(line.text)) {
    in_document_ = true;
    return skip_whole(line);
  }
  if (read_json(line) || messages_.read(line)) return;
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
  if (is_ignored(line)) return true;
  // Rows that the script prints itself come a line of JSON each, and stay one table.
  if (!bpftrace::is_json_printf(line.text)) finish_entries();
  scratch_.json.read(line, context_, printed_);
  std::string_view text = printed_;
  while (contains(text, "\n")) read_text({take_until(text, '\n'), line.number});
  printed_ = std::string(text);
  if (printed_.size() > settings_.max_line) {
    context_.out.skip({std::exchange(printed_, {}), line.number}, Skip::kTooLong);
  }
  return true;
}

void Parser::read_text(const Line& line) {
  if (is_ignored(line) || read_in_open_entry(line)) return;
  if (!settings_.end.empty() && trim(line.text) == settings_.end) {
    assembler_.finish();
    context_.report.explain(line, "end of tick");
    context_.out.tick_line();
  } else if (const Tracer* tracer = find_tracer(line.text, settings_)) {
    read_claimed(line, *tracer);
  } else {
    assembler_.read(line);
  }
}

bool Parser::read_in_open_entry(const Line& line) {
  if (!open_entry_) return false;
  OpenEntry::Step step = open_entry_->read(line);
  if (step.is_over) open_entry_ = std::move(step.next);
  return step.took_line;
}

void Parser::read_claimed(const Line& line, const Tracer& tracer) {
  format_ = tracer.format;
  const HeldLine* above = assembler_.line_above();
  if (above != nullptr && tracer.is_title != nullptr && tracer.is_title(above->text, line.text)) {
    open_entry_ = tracer.read(line, assembler_.take_title().line(), context_);
    return;
  }
  assembler_.finish();
  open_entry_ = tracer.read(line, std::nullopt, context_);
}

/// Only a writer's first text can open the document, so that no row's key passes for it.
bool Parser::is_in_document(std::string_view start) {
  const bool is_first = !context_.out.has_entries() && settings_.format != Format::kDtrace2wf;
  return in_document_ |=
         is_first && dtrace::opens_json_document(start.substr(0, settings_.max_line));
}

void Parser::skip_whole(const Line& line) {
  assembler_.release();
  context_.out.skip(line, in_document_ ? Skip::kJsonDocument : Skip::kTooLong);
  messages_.take_interrupted();
}

void Parser::pause() {
  if (open_entry_) {
    if (open_entry_->has_last_line() || !unfinished_line().empty()) return;
    open_entry_->finish();
  }
  if (assembler_.pause(unfinished_line())) context_.out.pause();
}

void Parser::long_silence() {
  if (unfinished_line().empty() && messages_.interrupted().empty() && !is_inside_entry() &&
      !assembler_.is_holding()) {
    context_.out.long_silence();
  }
}

void Parser::finish_entries() {
  if (open_entry_) std::exchange(open_entry_, nullptr)->finish();
  assembler_.finish();
}

/// Percentiles of a part of a histogram would be wrong, so one that was cut off is not sent.
void Parser::abandon_entries() {
  if (is_inside_entry()) {
    context_.out.skip({"(a histogram or a stack that was cut off)", line_number_},
                      Skip::kUnfinished);
  }
  assembler_.abandon();
  open_entry_.reset();
}

void Parser::finish() {
  const std::string unfinished = take_unfinished_line() + std::exchange(printed_, {});
  if (!unfinished.empty()) abandon_entries();
  finish_entries();
  if (!trim(unfinished).empty()) {
    context_.out.skip({unfinished, line_number_ + 1}, Skip::kUnfinished);
  }
  in_document_ = false;
  cutter_.set_passing_over(false);
  context_.out.restart();
}

void Parser::lose_bytes(bool inside_line) {
  abandon_entries();
  take_unfinished_line();
  finish();
  context_.out.miss_rows();
  cutter_.set_passing_over(inside_line);
}

std::string Parser::take_unfinished_line() {
  return messages_.take_interrupted() + cutter_.take_unfinished();
}

}  // namespace fifomux
