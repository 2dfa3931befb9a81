#include "parse/tracers/assembler.hpp"

#include <string>
#include <utility>
#include <variant>

#include "parse/recognise/decoration.hpp"
#include "parse/tracers/dtrace.hpp"

namespace fifomux {
namespace {

namespace kind = line_kind;

template <typename... Cases>
struct Match : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Match(Cases...) -> Match<Cases...>;

}  // namespace

const HeldLine* Assembler::line_above() const {
  return holding_ && holding_->held.blanks == 0 ? &holding_->held : nullptr;
}

HeldLine Assembler::take_title() {
  rules_.learn_title();
  return std::exchange(holding_, std::nullopt).value_or(Holding()).held;
}

Hints Assembler::hints() const {
  return {
      .has_entries = context_.out.has_entries() || (holding_ && holding_->held.row() != nullptr),
      .has_key_lines = rules_.has_key_lines(),
      .last_row_width = last_row_width_};
}

bool Assembler::is_row(std::string_view line, const Fields& fields, const Layout& layout) const {
  const ParseSettings& settings = context_.settings;
  if (line.ends_with('\r') || line.starts_with(kByteOrderMark) || line.starts_with('{') ||
      find_diagnostic(line) || find_tracer(line, settings) != nullptr) {
    return false;
  }
  const LineKind kind = classify(line, hints(), settings);
  const auto* text = std::get_if<kind::Text>(&kind);
  const auto* row = text != nullptr ? std::get_if<CutLine>(&text->row) : nullptr;
  return row != nullptr && !(text->time && (settings.reports_row_times || contains(line, " @"))) &&
         row->layout.default_widths == layout.default_widths && row->fields == fields;
}

/// Returns whether the open entry took the line.
bool Assembler::read_in_entry(const Line& line) {
  if (!context_.entry) return false;
  OpenEntry::Step step = context_.entry->read(line);
  if (step.is_over) context_.entry = std::move(step.next);
  return step.took_line;
}

void Assembler::read(const Line& line) {
  if (read_in_entry(line)) return;
  LineKind kind = classify(line.text, hints(), context_.settings);
  std::optional<HistogramOwner> above = std::exchange(context_.histogram_above, std::nullopt);
  if (std::holds_alternative<kind::Blank>(kind)) return read_blank(line, std::move(above));
  if (const auto* header = std::get_if<kind::BarHeader>(&kind)) {
    return read_bar_header(line, header->of, std::move(above));
  }
  if (std::holds_alternative<kind::Frame>(kind)) return begin_stack(line);
  if (read_empty_stack(line) || read_bare_stack(line)) return;
  read_other(line, kind);
  if (holding_) holding_->histogram_above = std::move(above);
}

void Assembler::report_time(const std::optional<TimeLine>& time) {
  if (time) context_.report.time_printed(*time);
}

/// Any line that opens no histogram and no stack. The held line was therefore no title.
void Assembler::read_other(const Line& line, LineKind& kind) {
  // bcc prints an indented count under frames, and it must not pass for a keyless value.
  const HeldLine* above = line_above();
  const bool under_unknown_text =
      above != nullptr && above->is_skipped_as(Skip::kNoValue) && is_blank(above->text[0]);
  const auto* as_text = std::get_if<kind::Text>(&kind);
  const auto* as_row = as_text != nullptr ? std::get_if<CutLine>(&as_text->row) : nullptr;
  release(as_row != nullptr && as_row->layout.default_widths ? HeldLineRules::Next::kDefaultRow
                                                             : HeldLineRules::Next::kOther);

  Framer& out = context_.out;
  const auto explain = [&](std::string_view meaning) { context_.report.explain(line, meaning); };
  std::visit(Match{[&](kind::Text& text) {
                     report_time(text.time);
                     const auto* row = std::get_if<CutLine>(&text.row);
                     const bool is_stray = under_unknown_text && row != nullptr &&
                                           context_.scanner.key_of(*row).empty();
                     is_stray ? hold(line, Skip::kStray) : hold(line, text.row);
                   },
                   [&](kind::Probe& probe) { read_probe(line, probe); },
                   [&](kind::Flow) {
                     out.tick_line();
                     explain("probe line");
                   },
                   [&](kind::Time& time) { read_time(line, time); },
                   [&](kind::Footer) { explain("total of the rows above"); },
                   [&](kind::Title title) { out.title_line(line, *title.section); },
                   [&](kind::Header& header) {
                     report_time(header.time);
                     out.header_line(line);
                   },
                   [&](kind::Banner) {
                     out.other_line();
                     if (const auto unit = unit_in_banner(line.text); !unit.empty()) {
                       context_.report.unit_printed(unit);
                     }
                     explain("banner");
                   },
                   [&](kind::CpuPart) { explain(dtrace::kCpuPart); },
                   [](auto& /*dealt with by read()*/) {}},
             kind);
}

void Assembler::read_time(const Line& line, const kind::Time& time) {
  using Rest = kind::Time::Rest;
  if (time.rest == Rest::kNothing) {
    context_.out.tick_line();
    context_.report.explain(line, "time");
  } else {
    const bool is_row = time.rest == Rest::kRow;
    context_.out.timed_line(line, is_row ? Preamble::Kind::kTimedRow : Preamble::Kind::kSummary,
                            !context_.settings.columns.empty() ? Skip::kColumns
                            : is_row                           ? Skip::kAmbiguous
                                                               : Skip::kNoValue);
  }
  report_time(time.time);
}

void Assembler::read_probe(const Line& line, kind::Probe& probe) {
  // Each event of a script that is not quiet has a probe line, and none of them is a tick.
  const bool is_tick = !context_.settings.rows_are_events();
  const bool is_end = dtrace::read_probe_name(line.text).name == "END";
  if (is_tick) {
    context_.out.tick_line(is_end ? TableNames::Tick::kEndProbe : TableNames::Tick::kProbe);
  }
  report_time(probe.time);
  const Line rest{probe.rest, line.number};
  ParseReport& report = context_.report;
  std::visit(Match{[&](kind::Probe::Nothing) {
                     report.explain(line, "probe line");
                     // The newline that ended this line is the one with which printa() opens.
                     if (is_tick) context_.out.blank_line({});
                   },
                   [&](kind::Probe::Traced) { report.skipped(line, Skip::kTraceData); },
                   [&](kind::Title title) { context_.out.title_line(rest, *title.section); },
                   [&](kind::Header&) { report.explain(line, "probe line and header"); },
                   [&](kind::Text& text) { hold(rest, text.row); }},
             probe.printed);
}

void Assembler::hold(const Line& line, const RowOrSkip& reading) {
  const auto* row = std::get_if<CutLine>(&reading);
  if (row == nullptr) {
    holding_ = Holding{{std::string(line.text), line.number, std::get<Skip>(reading)}};
    return;
  }
  context_.layouts.remember(row->layout);
  if (!row->layout.default_widths) last_row_width_ = line.text.size();
  holding_ = Holding{
      {std::string(line.text), line.number, HeldRow(context_.scanner.read(*row), 0, row->layout)}};
}

bool Assembler::expects_rows() const { return !context_.histogram_above && hints().has_entries; }

std::size_t Assembler::read_rows(const ScannedRows& scanned, const Layout& layout,
                                 std::uint64_t first_line) {
  const auto next =
      layout.default_widths ? HeldLineRules::Next::kDefaultRow : HeldLineRules::Next::kOther;
  release(next);
  const std::size_t last = scanned.size() - 1;
  std::size_t first = 0;
  for (; first < last && rules_.is_key_of_label(scanned.rows.keys[first].key); ++first) {
    hold_scanned(scanned, first, layout, first_line);
    release(next);
  }
  // Each remaining row but the last is followed by a row, and so is no title.
  for (std::size_t end = 0; first < last; first = end) {
    end = scanned.names.empty() ? last : first + 1;
    while (end < last && scanned.name(end) == scanned.name(first)) ++end;
    const Line lines{scanned.lines(first, end - first), first_line + first};
    rules_.write_rows({.shape = layout.shape,
                       .aggregation = scanned.name(first),
                       .default_widths = layout.default_widths,
                       .indented = is_blank(lines.text[0])},
                      scanned.rows.slice(first, end - first), lines);
  }
  // It is cheaper to scan the last one again, at the head of the next batch, than to hold it.
  if (scanned.size() == RowScanner::kMostRows) return last;
  hold_scanned(scanned, last, layout, first_line);
  return scanned.size();
}

void Assembler::hold_scanned(const ScannedRows& scanned, std::size_t row, const Layout& layout,
                             std::uint64_t first_line) {
  std::string_view text = scanned.lines(row, 1);
  text.remove_suffix(1);
  if (!layout.default_widths) last_row_width_ = text.size();
  holding_ = Holding{{std::string(text), first_line + row, HeldRow(scanned, row, layout)}};
}

void Assembler::release(HeldLineRules::Next next) {
  if (!holding_) return;
  const auto& [line, histogram] = *holding_;
  if (histogram && histogram->has_key() && dtrace::is_lone_value(line.text)) {
    dtrace::add_value(*histogram, line.line(), context_);
  } else {
    rules_.write(line, next);
  }
  for (std::size_t i = 1; i <= line.blanks; ++i) context_.out.blank_line({"", line.number + i});
  holding_.reset();
}

void Assembler::read_blank(const Line& line, std::optional<HistogramOwner> above) {
  // Between two histograms of one key, the line is not empty: it has the spaces of the format.
  if (above && !line.text.empty()) {
    context_.histogram_above = std::move(above);
    context_.report.explain(line, "end of histogram");
  } else if (holding_ && rules_.holds_past_blank(holding_->held)) {
    ++holding_->held.blanks;
  } else {
    release();
    context_.out.blank_line(line);
  }
}

void Assembler::read_bar_header(const Line& line, dtrace::Header header,
                                std::optional<HistogramOwner> above) {
  if (header != dtrace::Header::kHistogram) {
    release();
    context_.out.other_line();
    context_.entry = dtrace::open_bar_rows(header, context_);
    context_.histogram_above = std::move(above);
    return context_.report.explain(line, "header");
  }
  if (const HeldLine* title = line_above(); title != nullptr && dtrace::is_cpu_title(title->text)) {
    context_.report.explain(title->line(), dtrace::kCpuPart);
    holding_.reset();
    context_.entry = dtrace::open_cpu_part(context_);
    return context_.report.explain(line, dtrace::kCpuPart);
  }
  if (above) {
    ++above->position;
  } else if (holding_ && rules_.is_title_of_histogram(holding_->held)) {
    rules_.learn_key_line(holding_->held);
    above = dtrace::begin_with_title(holding_->held, context_);
    holding_.reset();
  } else {
    release();
    above = dtrace::begin_with_key({}, true, context_);
  }
  context_.entry = dtrace::open_histogram(line, std::move(*above), context_);
}

void Assembler::open_stack(StackKey keys, bool owns_blank, std::uint64_t first_line) {
  holding_.reset();
  context_.entry = dtrace::open_stack(std::move(keys), owns_blank, first_line, context_);
}

void Assembler::begin_stack(const Line& line) {
  // A stack opens with a newline. If a line stands just above, that newline ended its keys.
  const HeldLine* above = line_above();
  const auto keys = above != nullptr ? infer_keys(above->text, context_.settings) : std::nullopt;
  StackKey stack;
  if (keys && (keys->layout.default_widths || !trim_right(above->text).ends_with(':'))) {
    const Key key = context_.scanner.key_of(*keys);
    stack.add_keys(key);
    if (keys->layout.default_widths) rules_.learn_key_line(*above);
    if (context_.report.explaining()) {
      context_.report.explain(above->line(), keys->layout.default_widths
                                                 ? "before a stack:" + describe_key(key)
                                                 : "keys before a stack");
    }
  } else {
    if (holding_ && above != nullptr && above->row() != nullptr) {
      holding_->held.reading = Skip::kAmbiguous;
    }
    release(HeldLineRules::Next::kStack);
  }
  open_stack(std::move(stack), above == nullptr, line.number);
  read_in_entry(line);
}

/// One frame with no indent may be a key. Another under it, or a lone value, makes it a stack.
bool Assembler::read_bare_stack(const Line& line) {
  const HeldLine* above = line_above();
  if (above == nullptr || above->row() != nullptr || !context_.settings.may_have_stacks() ||
      !dtrace::is_bare_frame(above->text) ||
      (!dtrace::is_bare_frame(line.text) && !is_digits(trim(line.text)))) {
    return false;
  }
  const KeptLine first{above->text, above->number};
  open_stack({}, true, first.number);
  return read_in_entry(first.line()) && read_in_entry(line);
}

/// Keys and an empty stack come out as a line of keys, and then a lone value.
bool Assembler::read_empty_stack(const Line& line) {
  if (!holding_ || !dtrace::is_lone_value(line.text) || !is_number(trim(line.text)) ||
      !rules_.is_keys_of_empty_stack(holding_->held)) {
    return false;
  }
  StackKey stack;
  if (const auto keys = infer_keys(holding_->held.text, context_.settings)) {
    stack.add_keys(context_.scanner.key_of(*keys));
  }
  stack.end_stack_even_if_empty();
  context_.report.explain(holding_->held.line(), "keys before an empty stack");
  open_stack(std::move(stack), false, line.number);
  return read_in_entry(line);
}

bool Assembler::pause(std::string_view unfinished) {
  if (context_.is_inside_entry() ||
      (holding_ && rules_.holds_through_pause(holding_->held, unfinished))) {
    return false;
  }
  release();
  return true;
}

void Assembler::finish() {
  if (context_.entry) std::exchange(context_.entry, nullptr)->finish();
  context_.histogram_above.reset();
  release();
}

}  // namespace fifomux
