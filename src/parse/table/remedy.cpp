#include "parse/table/remedy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "parse/cells/cell_cutters.hpp"

namespace fifomux::table {
namespace {

using Texts = std::vector<std::string_view>;

constexpr std::string_view kSetLocale = "; run the tool with LC_ALL=C";

std::string quoted(std::string_view field) {
  constexpr std::size_t kLongest = 40;
  std::string text;
  append_legal(text, field.substr(0, kLongest), [](Character c) { return c.is_printable(); });
  return '"' + text + '"';
}

bool is_numeric(std::string_view field) { return read_local_number(field).has_value(); }

/// A time is one field. So are the words of a label, where padding shows its end.
Texts fields_of(std::string_view line, std::optional<char> separator) {
  Texts fields;
  for (bool has_more = separator.has_value(); has_more;) {
    has_more = take_separated(line, separator.value_or(','), fields.emplace_back());
  }
  line = trim(line);
  if (const auto time = read_time_line(line)) {
    fields.push_back(trim(line.substr(0, line.size() - time->rest.size())));
    line = time->rest;
  }
  while (!line.empty()) {
    std::string_view field = take_field(line);
    if (!any_word(field, is_numeric) && !line.empty()) fields.push_back(std::exchange(field, {}));
    while (!field.empty()) fields.push_back(take_word(field));
  }
  return fields;
}

/// With all numbers after the first field as values, or else only the last.
std::string columns_for(const Texts& fields, bool has_one_value) {
  const auto end = std::find_if(fields.rbegin(), fields.rend(), is_numeric).base();
  const bool has_time = read_time_cell(fields[0]) && end > fields.begin() + 1;
  // A time, a PID and a name are an event, and a count and a name are a row of uniq(1).
  if (end != fields.end() && end == fields.begin() + (has_time ? 2 : 1)) {
    return has_time ? "--columns time,_,key,_" : "--columns value,key";
  }
  const auto first =
      has_one_value ? end - 1 : fields.begin() + (has_time || is_numeric(fields[0]) ? 1 : 0);
  const bool has_several = std::count_if(std::min(first, end), end, is_numeric) > 1;
  std::vector<std::string> roles;
  for (auto field = fields.begin(); field != end; ++field) {
    const bool is_taken = is_numeric(*field) && (field >= first || field + 1 == end);
    roles.push_back(has_time && roles.empty() ? "time"
                    : !is_taken               ? "key"
                    : has_several             ? fmt::format("value:v{}", roles.size() + 1)
                                              : "value");
  }
  if (end != fields.end()) roles.emplace_back("_");
  return fmt::format("--columns {}", fmt::join(roles, ","));
}

std::string options_for(std::string_view line, const ParseSettings& settings) {
  std::string separator;
  Texts fields = fields_of(line, settings.separator);
  for (const char each : std::string_view(";,")) {
    if (settings.separator || std::ranges::any_of(fields, is_numeric) ||
        !contains(line, {&each, 1})) {
      continue;
    }
    fields = fields_of(line, each);
    separator = fmt::format("--separator '{}' ", each);
  }
  if (std::ranges::none_of(fields, is_numeric)) return {};
  const std::string several = columns_for(fields, false);
  const std::string one = columns_for(fields, true);
  return "; try " + separator + one + (one == several ? "" : ", or " + separator + several);
}

std::string fault_under_columns(const Texts& fields, const ParseSettings& settings) {
  const std::vector<Column>& columns = settings.columns;
  const bool is_open_ended = columns.back().role == Column::Role::kSkip;
  if (fields.size() < columns.size() || (fields.size() > columns.size() && !is_open_ended)) {
    return fmt::format("it does not fit --columns, as it has {} fields for {} columns",
                       fields.size(), columns.size());
  }
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (!columns[index].is_value() || is_numeric(fields[index])) continue;
    return fmt::format("it does not fit --columns, as field {}, {}, is not a number", index + 1,
                       quoted(fields[index]));
  }
  return "it does not fit --columns";
}

std::string fault_under_header(const Texts& fields, const Plan& plan, const TableCells& cells) {
  if (fields.size() != plan.headings.size()) {
    return fmt::format("it has {} fields for the {} columns of its header", fields.size(),
                       plan.headings.size());
  }
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (plan.uses[index].role != Layout::Role::kValue || cells.cells[index].read(fields[index])) {
      continue;
    }
    return fmt::format("{} under {} is not a number", quoted(fields[index]),
                       quoted(plan.headings[index].text));
  }
  return "it does not fit the header above it";
}

}  // namespace

std::string remedy_for(std::string_view line, Skip why, const ParseSettings& settings,
                       const Plan* plan) {
  line = dtrace::after_probe_name(line).value_or(line);
  const TableCells* cells = why == Skip::kHeader && plan != nullptr ? plan->cells() : nullptr;
  const Texts fields = fields_of(line, cells != nullptr ? cells->separator : settings.separator);
  if (fields.empty() || line.starts_with('@') || line.starts_with('{') ||
      (cells == nullptr && why != Skip::kColumns && why != Skip::kNoValue &&
       why != Skip::kAmbiguous)) {
    return {};
  }
  if (const auto comma = std::ranges::find_if(fields, has_doubtful_comma); comma != fields.end()) {
    return fmt::format("the comma in {} could mark thousands or decimals{}", quoted(*comma),
                       kSetLocale);
  }
  if (cells != nullptr) {
    return fault_under_header(fields, *plan, *cells) +
           "; pass over such lines with --ignore, or describe the rows with --columns";
  }
  const std::string options = options_for(line, settings);
  if (options.empty()) return {};
  if (why == Skip::kColumns) return fault_under_columns(fields, settings) + options;
  if (!is_numeric(fields.back())) {
    return fmt::format("it does not end in a number, but in {}{}", quoted(fields.back()), options);
  }
  const auto last = fields.end() - 1;
  const auto doubt = std::find_if(std::min(fields.begin() + 1, last), last, is_numeric);
  if (doubt != last) {
    return fmt::format("field {}, {}, could be a key or a value{}", doubt - fields.begin() + 1,
                       quoted(*doubt), options);
  }
  return fmt::format("{} could be a key or a value{}",
                     quoted(is_number(fields.back()) ? fields[0] : fields.back()), options);
}

}  // namespace fifomux::table
