#include "parse/parser.hpp"

#include <utility>

#include "metric/key.hpp"
#include "parse/bpftrace_json.hpp"
#include "parse/dtrace2wf.hpp"
#include "parse/dtrace_layout.hpp"

namespace fifomux {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Empties a buffer. One that a freak line has blown up is given back.
void reuse(std::string& buffer) {
  constexpr std::size_t kWorthKeeping = 1024;
  buffer.clear();
  if (buffer.capacity() > kWorthKeeping) buffer.shrink_to_fit();
}

}  // namespace

Parser::Parser(ParseSettings settings, ParseReport& report, BlockReceiver& receiver)
    : settings_(std::move(settings)),
      report_(report),
      framer_(settings_, report, receiver),
      table_(settings_, report, framer_),
      maps_(settings_, report, framer_),
      bpftrace_(settings_, report, framer_, maps_),
      bcc_(settings_, report, framer_),
      format_(settings_.format) {}

void Parser::feed(std::string_view data) {
  if (!torn_.empty() || discarding_) data = finish_torn_line(data);
  while (!data.empty()) {
    data.remove_prefix(read_run(data));
    const std::size_t end = data.find('\n');
    if (end == kNowhere) break;
    read_line(data.substr(0, end));
    data.remove_prefix(end + 1);
  }
  table_.keep_held_line();
  keep_torn_line(data);
}

/// DTrace's JSON spoils all that its writer prints, so a row's key must not be able to pass for it.
bool Parser::enters_document(std::string_view start) {
  const bool is_first = !framer_.has_entries() && settings_.format != Format::kDtrace2wf;
  return in_document_ |= is_first && opens_dtrace_json(start.substr(0, settings_.max_line));
}

void Parser::keep_torn_line(std::string_view data) {
  if (discarding_ || data.empty()) return;
  const bool fits = torn_.size() + data.size() <= settings_.max_line;
  torn_ += data.substr(0, settings_.max_line - torn_.size());
  // The document has no newline to wait for.
  if (!enters_document(torn_) && fits) return;
  skip_whole({torn_, ++line_number_});
  reuse(torn_);
  discarding_ = true;
}

void Parser::skip_whole(const Line& line) {
  table_.release();
  framer_.skip(line, in_document_ ? Skip::kJsonDocument : Skip::kTooLong);
  reuse(interrupted_);
}

std::string_view Parser::finish_torn_line(std::string_view data) {
  const std::size_t end = data.find('\n');
  keep_torn_line(data.substr(0, end));
  if (end == kNowhere) return {};
  if (!std::exchange(discarding_, false)) read_line(torn_);
  table_.keep_held_line();
  reuse(torn_);
  return data.substr(end + 1);
}

std::size_t Parser::read_run(std::string_view data) {
  constexpr Bytes kLongestRunLine = 256;
  if (report_.explaining() || settings_.ignore || !interrupted_.empty() || in_document_ ||
      quoted_lines_ > 0 || settings_.max_line < kLongestRunLine) {
    return 0;
  }
  return data[0] == '@' ? bpftrace_.read_run(data, line_number_)
                        : table_.read_run(data, line_number_);
}

void Parser::read_line(std::string_view text) {
  Line line{text, ++line_number_};
  if (enters_document(text) || text.size() + interrupted_.size() > settings_.max_line) {
    return skip_whole(line);
  }
  if (settings_.format == Format::kDtrace2wf) {
    if (settings_.ignore && settings_.ignore->found_in(text)) {
      return report_.explain(line, "ignored");
    }
    return read_dtrace2wf_line(line, framer_, report_);
  }

  while (line.text.ends_with('\r')) line.text.remove_suffix(1);
  take(line.text, kByteOrderMark);
  if (read_json(line) || read_diagnostic(line)) return;
  if (interrupted_.empty()) return dispatch(line);
  interrupted_ += line.text;
  dispatch({interrupted_, line.number});
  table_.keep_held_line();
  reuse(interrupted_);
}

bool Parser::read_json(const Line& line) {
  // The same document, as --libxo json,pretty begins it.
  if (!framer_.has_entries() && trim(line.text) == "\"dtrace\": {") {
    in_document_ = true;
    skip_whole(line);
    return true;
  }
  if (!allows(Format::kBpftrace) || !is_bpftrace_json(line.text)) return false;
  format_ = Format::kBpftrace;
  if (settings_.ignore && settings_.ignore->found_in(line.text)) {
    report_.explain(line, "ignored");
    return true;
  }
  // Rows that the script prints itself come a line of JSON each, and stay one table.
  if (!contains(line.text.substr(0, 20), "printf")) finish_entries();
  read_bpftrace_json(line, maps_, framer_, report_, printed_);
  std::string_view text = printed_;
  while (contains(text, "\n")) dispatch({take_until(text, '\n'), line.number});
  table_.keep_held_line();
  printed_.erase(0, printed_.size() - text.size());
  if (printed_.size() > settings_.max_line) {
    framer_.skip({printed_, line.number}, Skip::kTooLong);
    reuse(printed_);
  }
  return true;
}

bool Parser::read_diagnostic(const Line& line) {
  const auto diagnostic = find_diagnostic(line.text);
  if (!diagnostic) {
    if (quoted_lines_ == 0) return false;
    const bool is_quoted = is_script_quotation(line.text);
    quoted_lines_ = is_quoted ? quoted_lines_ - 1 : 0;
    if (is_quoted) report_.explain(line, "the tracer's own message");
    return is_quoted;
  }
  if (diagnostic->quotes_script) quoted_lines_ = 2;
  std::vector<std::string_view> fields;
  // A process can give itself any name, even that of a message.
  const bool is_key =
      diagnostic->start > 0 &&
      (split_plain_row(line.text, fields) != Layout::kOther ||
       (line.text[0] == '@' && contains(line.text.substr(diagnostic->start), "]: ")));
  if (is_key) return false;
  interrupted_ += line.text.substr(0, diagnostic->start);
  report_.tracer_said({line.text.substr(diagnostic->start), line.number}, *diagnostic);
  return true;
}

void Parser::dispatch(const Line& line) {
  if (settings_.ignore && settings_.ignore->found_in(line.text)) {
    return report_.explain(line, "ignored");
  }
  if (bpftrace_.inside_entry() && bpftrace_.read_inside(line)) return;
  if (bcc_.inside_entry() && bcc_.read_inside(line)) return;

  if (!settings_.end.empty() && trim(line.text) == settings_.end) {
    table_.finish();
    report_.explain(line, "end of tick");
    framer_.tick_line();
  } else if (allows(Format::kBpftrace) && BpftraceReader::is_map_line(line.text)) {
    format_ = Format::kBpftrace;
    table_.finish();
    bpftrace_.read(line);
  } else if (allows(Format::kBcc) && line.text.ends_with('n') && BccReader::is_header(line.text)) {
    format_ = Format::kBcc;
    bcc_.begin(table_.take_title(), line);
  } else if (allows(Format::kBcc) && BccReader::is_summary(line.text)) {
    table_.finish();
    report_.explain(line, "summary of the histogram");
  } else {
    table_.read(line);
    if (format_ == Format::kAuto && framer_.is_plain()) format_ = Format::kDtrace;
  }
}

void Parser::pause() {
  if (bpftrace_.inside_entry()) return;
  if (bcc_.inside_entry() && !torn_.empty()) return;
  bcc_.pause();
  if (table_.pause(torn_)) framer_.pause();
}

void Parser::long_silence() {
  if (torn_.empty() && interrupted_.empty() && !inside_entry() && !table_.holds_line()) {
    framer_.long_silence();
  }
}

void Parser::finish_entries() {
  bpftrace_.finish();
  bcc_.finish();
  table_.finish();
}

/// Percentiles of a part of a histogram would be wrong, so one that was cut off is not sent.
void Parser::abandon_entries() {
  if (inside_entry()) {
    framer_.skip({"(a histogram or a stack that was cut off)", line_number_}, Skip::kUnfinished);
  }
  table_.abandon();
  bpftrace_.abandon();
  bcc_.abandon();
}

void Parser::finish() {
  const std::string unfinished = take_unfinished_line() + std::exchange(printed_, {});
  if (!unfinished.empty()) abandon_entries();
  finish_entries();
  if (!trim(unfinished).empty()) framer_.skip({unfinished, line_number_ + 1}, Skip::kUnfinished);
  discarding_ = in_document_ = false;
  framer_.restart();
}

void Parser::lose_bytes(bool inside_line) {
  abandon_entries();
  take_unfinished_line();
  finish();
  framer_.receiver().miss_rows();
  discarding_ = inside_line;
}

std::string Parser::take_unfinished_line() {
  return std::exchange(interrupted_, {}) + std::exchange(torn_, {});
}

}  // namespace fifomux
