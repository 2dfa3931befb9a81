#include <fmt/format.h>

#include "parse/recognise/header_evidence.hpp"
#include "parse/table/reader.hpp"
#include "parse/table/tool_lines.hpp"

// What a Reader does by the descriptions of tools, and tells the user of them.

namespace fifomux::table {

void Reader::announce(const Plan& plan) {
  ParseReport& report = context_.report;
  if (report.explaining()) {
    if (!plan.headings.empty()) report.explain({}, columns_text(plan));
    used_.add(plan, context_.settings);
  }
  report.table_read(plan.known.tool != nullptr ? plan.known.tool->name : "",
                    origin_text(plan, context_.settings));
  if (plan.advice) report.advise(plan.advice->first, plan.advice->second);
}

void Reader::advise_if_described(const HeaderLines& header, const Line& row) {
  const ParseSettings& settings = context_.settings;
  if (settings.tools.empty() || !any_word(row.text, is_quantity)) return;
  const auto known = tables_under(without_leading_time(header.line), nullptr, settings);
  if (known.empty() || !is_users(known[0].tool, settings)) return;
  context_.report.advise(
      Advice::kUnfitDescription,
      fmt::format(
          "line {} does not fit the description {}, whose header is above it; each heading needs a "
          "column there, and each measure a number, with its unit or \"before\"",
          row.number, known[0].tool->name));
}

bool Reader::refuse(const Line& line, const KnownTable& known) {
  context_.report.advise(Advice::kRefusal, fmt::format("this output of {} cannot be read: {}",
                                                       known.tool->name, known.table->refusal));
  is_refusing_ = true;
  return read(line);
}

/// A writer's first lines may show which tool it is. After those, only a header does.
bool Reader::read_line_of_tool(const Line& line) {
  using Kind = ToolLine::Kind;
  constexpr unsigned kLinesToTry = 16;
  const ParseSettings& settings = context_.settings;
  const bool is_early = lines_tried_ < kLinesToTry && !context_.out.has_entries() &&
                        !dtrace::is_lone_string(line.text);
  lines_tried_ += is_early ? 1 : 0;
  const Tool* tool = tool_ != nullptr ? tool_ : tool_named(settings.tool, settings);
  const ToolLine found = tool != nullptr ? read_tool_line(line.text, *tool, !settings.tool.empty())
                         : is_early      ? read_tool_line(line.text, settings)
                                         : ToolLine();
  switch (found.kind) {
    case Kind::kNone: return false;
    case Kind::kNoData:
      if (tool == nullptr && is_row(line.text)) return false;  // of someone else
      break;
    case Kind::kSinceBoot: writer_.first_report().expect_again(); break;
    case Kind::kTotals:
      context_.histogram_totals.emplace();
      tool_ = found.of.tool;
      break;
    case Kind::kTitle:
      writer_.title(*found.of.tool, trim(line.text));
      assembler_.finish();
      place_ = Place::kAfterGap;
      // It may be another's, who needs it too.
      tool == nullptr ? context_.out.unknown_title(line) : context_.out.other_line();
      break;
    case Kind::kRow:
      if (!found.of.table->refusal.empty()) return refuse(line, found.of);
      if (open_ == nullptr || open_->known.table != found.of.table) {
        add_plan(plan_of_named_rows(line.text, found.of));
        announce(*open_);
      }
      if (fits(line.text)) return false;
  }
  assembler_.finish();
  context_.report.explain(line,
                          fmt::format("no data, by the description of {}", found.of.tool->name));
  return true;
}

}  // namespace fifomux::table
