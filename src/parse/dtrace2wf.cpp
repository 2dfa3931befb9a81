#include "parse/dtrace2wf.hpp"

#include <fmt/format.h>

#include "parse/dtrace_layout.hpp"
#include "parse/heading.hpp"

namespace fifomux {
namespace {

bool is_ruby_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace

void read_dtrace2wf_line(const Line& line, BlockFramer& framer, ParseReport& report) {
  std::string_view rest = line.text;
  const bool indented = !take_while(rest, is_ruby_space).empty();
  const bool is_empty = rest.empty();
  const std::string_view key = take_while(rest, is_digit);
  const bool spaced = !take_while(rest, is_ruby_space).empty();
  if (indented && !key.empty() && spaced && is_digits(rest)) {
    const auto value = Number::parse(rest);
    if (!value) return framer.skip(line, Skip::kTooLong);
    framer.add({.key = key, .plain = true}, *value);
    if (report.explaining()) {
      report.explain(line, fmt::format("row:{} value {}", describe_keys(key), value->text()));
    }
    return;
  }

  // The script says nothing of these lines. Here the ones that may be rows are counted.
  framer.other_line();
  const auto time = read_time_line(line.text);
  if (const auto diagnostic = find_diagnostic(line.text)) {
    report.tracer_said(line, *diagnostic);
  } else if (time || after_probe_name(line.text)) {
    framer.tick_line();
    if (time) report.time_printed(*time);
    report.explain(line, time ? "time" : "probe line");
  } else if (is_empty || is_banner(line.text) || is_column_header(line.text, {})) {
    report.explain(line, is_empty ? "blank" : "header");
  } else {
    report.skipped(line, Skip::kNotScriptRow);
  }
}

}  // namespace fifomux
