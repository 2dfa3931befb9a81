#include "parse/tracers/dtrace2wf.hpp"

#include <string_view>

#include "parse/recognise/dtrace_lines.hpp"
#include "parse/recognise/header_evidence.hpp"

namespace fifomux {
namespace {

bool is_ruby_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

Layout layout_of_row(std::string_view line) {
  Layout layout{.cut = Delimiters{Delimiters::Kind::kUnsigned},
                .roles = {Layout::Role::kKey, Layout::Role::kValue},
                .default_widths = true};
  auto row = dtrace::split_row(line);
  if (!row || !row->spans || row->fields.size() != 2) return layout;
  for (FixedWidths::Span& span : row->spans->spans) {
    if (span.format != FixedWidths::Format::kInteger) return layout;
    span.format = FixedWidths::Format::kUnsigned;
  }
  layout.cut = std::move(*row->spans);
  return layout;
}

/// dtrace2wf.rb ignores these lines in silence. We count as skipped those that may have been rows.
void read_other_line(const Line& line, bool is_empty, ReadContext& context) {
  ParseReport& report = context.report;
  context.out.other_line();
  const auto time = read_time_line(line.text);
  if (const auto diagnostic = find_diagnostic(line.text)) {
    report.tracer_said(line, *diagnostic);
  } else if (time || dtrace::after_probe_name(line.text)) {
    context.out.tick_line();
    if (time) report.time_printed(*time);
    report.explain(line, time ? "time" : "probe line");
  } else if (is_empty || is_banner(line.text) || HeaderEvidence(line.text).is_clear()) {
    report.explain(line, is_empty ? "blank" : "header");
  } else {
    report.skipped(line, Skip::kNotScriptRow);
  }
}

}  // namespace

void read_dtrace2wf_line(const Line& line, ReadContext& context) {
  std::string_view rest = line.text;
  const bool indented = !take_while(rest, is_ruby_space).empty();
  const bool is_empty = rest.empty();
  const std::string_view key = take_while(rest, is_digit);
  const bool spaced = !take_while(rest, is_ruby_space).empty();
  if (!indented || key.empty() || !spaced || !is_digits(rest)) {
    return read_other_line(line, is_empty, context);
  }
  if (!is_number(rest)) return context.out.skip(line, Skip::kTooLong);
  const CutLine row{layout_of_row(line.text), {key, rest}};
  context.layouts.remember(row.layout);
  context.out.add_rows({.default_widths = true}, context.scanner.read(row).rows, line);
}

}  // namespace fifomux
