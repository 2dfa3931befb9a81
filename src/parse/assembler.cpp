#include "parse/assembler.hpp"

#include <utility>

#include "parse/text.hpp"

namespace fifomux {
namespace {

namespace kind = line_kind;

constexpr std::string_view kCpuPart = "one CPU's part of the row above, under aggpercpu";

template <typename... Cases>
struct Match : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Match(Cases...) -> Match<Cases...>;

}  // namespace

HeldLine* Assembler::held() {
  auto* holding = std::get_if<Holding>(&state_);
  return holding != nullptr ? &holding->held : nullptr;
}

const HeldLine* Assembler::line_above() const {
  const auto* holding = std::get_if<Holding>(&state_);
  return holding != nullptr && holding->held.blanks == 0 ? &holding->held : nullptr;
}

HeldLine Assembler::take_title() {
  rules_.learn_title();
  return std::get<Holding>(std::exchange(state_, Between{})).held;
}

Hints Assembler::hints() const {
  const auto* holding = std::get_if<Holding>(&state_);
  return {.has_entries =
              context_.out.has_entries() || (holding != nullptr && holding->held.row() != nullptr),
          .has_key_lines = rules_.has_key_lines(),
          .last_row_width = last_row_width_};
}

/// The owner of the histogram that has just ended, if any. Every state but Holding becomes Between.
std::optional<HistogramOwner> Assembler::take_histogram_above() {
  std::optional<HistogramOwner> owner;
  if (auto* after = std::get_if<AfterHistogram>(&state_)) owner = std::move(after->owner);
  if (auto* bars = std::get_if<BarRows>(&state_)) owner = std::move(bars->histogram_above);
  if (!is_holding()) state_ = Between{};
  return owner;
}

void Assembler::read(const Line& line) {
  if (is_in<HistogramEntry>() && read_in_histogram(line)) return;
  if (is_in<StackEntry>() && read_in_stack(line)) return;

  LineKind kind = classify(line.text, hints(), context_.settings);
  if (std::holds_alternative<kind::Blank>(kind)) return read_blank(line);
  if (const auto* header = std::get_if<kind::BarHeader>(&kind)) {
    return read_bar_header(line, header->of);
  }
  if ((is_in<BarRows>() || is_in<BadHistogram>()) && contains(line.text, "|")) {
    return read_bar_line(line);
  }
  std::optional<HistogramOwner> above = take_histogram_above();
  if (std::holds_alternative<kind::Frame>(kind)) return begin_stack(line);
  if (read_empty_stack(line) || read_bare_stack(line)) return;
  read_other(line, kind);
  if (auto* holding = std::get_if<Holding>(&state_)) holding->histogram_above = std::move(above);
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

  EntryWriter& out = context_.out;
  const auto explain = [&](std::string_view meaning) { context_.report.explain(line, meaning); };
  std::visit(
      Match{[&](kind::Text& text) {
              report_time(text.time);
              hold(line, text.row);
              const HeldRow* row = held()->row();
              if (under_unknown_text && row != nullptr && row->key.key().empty()) {
                held()->reading = Skip::kStray;
              }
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
              explain("banner");
            },
            [&](kind::CpuPart) { explain(kCpuPart); }, [](auto& /*dealt with by read()*/) {}},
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
    state_ = Holding{{std::string(line.text), line.number, std::get<Skip>(reading)}};
    return;
  }
  context_.layouts.remember(row->layout);
  if (!row->layout.default_widths) last_row_width_ = line.text.size();
  state_ = Holding{
      {std::string(line.text), line.number, HeldRow(context_.scanner.read(*row), 0, row->layout)}};
}

bool Assembler::expects_rows() const {
  return (is_in<Between>() || is_holding()) && hints().has_entries;
}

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
  state_ = Holding{{std::string(text), first_line + row, HeldRow(scanned, row, layout)}};
}

void Assembler::release(HeldLineRules::Next next) {
  const auto* holding = std::get_if<Holding>(&state_);
  if (holding == nullptr) return;
  const auto& [line, histogram] = *holding;
  if (histogram && histogram->has_key() && dtrace::is_lone_value(line.text)) {
    histogram->add_value(line.line(), context_);
  } else {
    rules_.write(line, next);
  }
  for (std::size_t i = 1; i <= line.blanks; ++i) context_.out.blank_line({"", line.number + i});
  state_ = Between{};
}

void Assembler::read_blank(const Line& line) {
  // Between two histograms of one key, the line is not empty: it has the spaces of the format.
  std::optional<HistogramOwner> owner;
  if (auto* bad = std::get_if<BadHistogram>(&state_)) {
    owner = std::move(bad->owner);
  } else if (auto above = take_histogram_above(); !line.text.empty()) {
    owner = std::move(above);
  }
  if (owner) {
    state_ = AfterHistogram{std::move(*owner)};
    context_.report.explain(line, "end of histogram");
  } else if (is_holding() && rules_.holds_past_blank(*held())) {
    ++held()->blanks;
  } else {
    release();
    context_.out.blank_line(line);
  }
}

void Assembler::read_bar_header(const Line& line, dtrace::Header header) {
  std::optional<HistogramOwner> above = take_histogram_above();
  if (header != dtrace::Header::kHistogram) {
    release();
    context_.out.other_line();
    state_ = BarRows{header, std::move(above)};
    return context_.report.explain(line, "header");
  }
  if (const HeldLine* title = line_above(); title != nullptr && dtrace::is_cpu_title(title->text)) {
    context_.report.explain(title->line(), kCpuPart);
    state_ = BadHistogram{{}, true};
    return context_.report.explain(line, kCpuPart);
  }
  if (above) {
    ++above->position;
    return begin_histogram(line, std::move(*above));
  }
  if (is_holding() && rules_.is_title_of_histogram(*held())) {
    rules_.learn_key_line(*held());
    return begin_histogram(line, HistogramOwner::of_title(*held(), context_));
  }
  release();
  begin_histogram(line, HistogramOwner::keyless(context_));
}

void Assembler::begin_histogram(const Line& line, HistogramOwner owner) {
  if (owner.key) {
    state_ = HistogramEntry(std::move(owner), context_.settings.max_line);
  } else {
    state_ = BadHistogram{std::move(owner)};
  }
  context_.report.explain(line, "histogram header");
}

/// Returns false if the line is to be read again in the state that follows.
bool Assembler::read_in_histogram(const Line& line) {
  auto& histogram = std::get<HistogramEntry>(state_);
  if (histogram.read(line, context_.report)) return true;
  if (contains(line.text, "|")) {
    state_ = BadHistogram{histogram.take_owner()};
    return false;
  }
  histogram.write(context_);
  if (!trim(line.text).empty()) {
    state_ = Between{};
    return false;
  }
  state_ = AfterHistogram{histogram.take_owner()};
  context_.report.explain(line, "end of histogram");
  return true;
}

void Assembler::read_bar_line(const Line& line) {
  if (const auto* bad = std::get_if<BadHistogram>(&state_); bad != nullptr && bad->is_cpu_part) {
    return context_.report.explain(line, kCpuPart);
  }
  const auto* bars = std::get_if<BarRows>(&state_);
  if (bars != nullptr && bars->header == dtrace::Header::kAggpack) {
    return context_.out.skip(line, Skip::kAggpack);
  }
  const auto row = bars != nullptr ? dtrace::read_bar_row(line.text) : std::nullopt;
  if (!row) return context_.out.skip(line, Skip::kStray);
  const auto keys = infer_keys(row->label, context_.settings);
  if (!keys) return context_.out.skip(line, Skip::kAmbiguous);
  context_.out.add_row({}, context_.scanner.key_of(*keys), Number(row->count), line);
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
    if (above != nullptr && above->row() != nullptr) held()->reading = Skip::kAmbiguous;
    release(HeldLineRules::Next::kStack);
  }
  state_ = StackEntry(std::move(stack), above == nullptr, line.number);
  read_in_stack(line);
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
  state_ = StackEntry({}, true, first.number);
  return read_in_stack(first.line()) && read_in_stack(line);
}

/// Keys and an empty stack come out as a line of keys, and then a lone value.
bool Assembler::read_empty_stack(const Line& line) {
  if (!is_holding() || !dtrace::is_lone_value(line.text) || !is_number(trim(line.text)) ||
      !rules_.is_keys_of_empty_stack(*held())) {
    return false;
  }
  StackKey stack;
  if (const auto keys = infer_keys(held()->text, context_.settings)) {
    stack.add_keys(context_.scanner.key_of(*keys));
  }
  stack.end_stack_even_if_empty();
  context_.report.explain(held()->line(), "keys before an empty stack");
  state_ = StackEntry(std::move(stack), false, line.number);
  return read_in_stack(line);
}

/// Returns false if the line is to be read again in the state that follows.
bool Assembler::read_in_stack(const Line& line) {
  auto& stack = std::get<StackEntry>(state_);
  switch (stack.read(line, context_)) {
    case StackEntry::Step::kMore: break;
    case StackEntry::Step::kFrame: rules_.learn_stack(); break;
    case StackEntry::Step::kWritten: state_ = Between{}; break;
    case StackEntry::Step::kHistogram:
      begin_histogram(line,
                      HistogramOwner::of_stack(stack.take_key(), stack.owns_blank(), context_));
      break;
    case StackEntry::Step::kNotMine: finish(); return false;
  }
  return true;
}

bool Assembler::pause(std::string_view unfinished) {
  if (is_inside_entry() || (is_holding() && rules_.holds_through_pause(*held(), unfinished))) {
    return false;
  }
  release();
  return true;
}

void Assembler::finish() {
  if (auto* histogram = std::get_if<HistogramEntry>(&state_)) histogram->write(context_);
  if (const auto* stack = std::get_if<StackEntry>(&state_)) stack->abandon(context_);
  release();
  state_ = Between{};
}

void Assembler::abandon() {
  if (!is_holding()) state_ = Between{};
}

}  // namespace fifomux
