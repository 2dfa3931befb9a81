#include "parse/table/timed_values.hpp"

#include <fmt/format.h>

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "parse/recognise/decoration.hpp"
#include "parse/table/columns.hpp"

namespace fifomux::table {
namespace {

struct NamedValue {
  Use use;
  Number value;
};

/// The next word, or its part up to an equals sign. A comma after it is dropped.
std::string_view take_token(std::string_view& text) {
  text = trim_left(text);
  std::string_view token = take_while(text, [](char c) { return !is_blank(c) && c != '='; });
  if (take(text, "=")) return {token.data(), token.size() + 1};
  if (token.ends_with(',')) token.remove_suffix(1);
  return token;
}

/// Empty unless all of the text is names and their numbers. A name must end in `:` or `=`, or its
/// number in `%`.
std::vector<NamedValue> read_pairs(std::string_view text) {
  std::vector<NamedValue> pairs;
  std::set<std::string> names;
  std::string label;
  bool label_has_value = true;
  while (!trim(text).empty() && pairs.size() < TableCells::kMost) {
    const std::string_view token = take_token(text);
    const auto value = read_local_number(token);
    if (!value) {
      if (token.empty()) continue;
      label = (std::exchange(label_has_value, false) ? "" : label + ' ') + std::string(token);
      continue;
    }
    std::string heading = label.substr(0, label.find_last_not_of(":= ") + 1);
    const bool is_labelled = heading.size() < label.size() || token.ends_with('%');
    std::string_view rest = text;
    if (const std::string_view unit = take_token(rest); unit.size() > 1 && read_unit(unit)) {
      heading += fmt::format(" ({})", unit);
      text = rest;
    }
    Use use = measure_of(heading, token);
    if (!is_labelled || use.name.empty() || contains(label, "@")) return {};
    use.name = add_unique_name(use.name, names);
    pairs.push_back({std::move(use), *value});
    label_has_value = true;
  }
  return label_has_value && trim(text).empty() ? pairs : std::vector<NamedValue>();
}

std::string_view after_time(const TimeLine& time) {
  return time.rest.substr(time.rest.starts_with(':') ? 1 : 0);
}

}  // namespace

bool TimedValues::takes(const TimeLine& time) const {
  const bool is_summary = commas_mean_ == Meaning::kSummary ||
                          (commas_mean_ == Meaning::kUnknown && context_.out.has_entries());
  return !(is_summary && time.rest.starts_with(',')) && !is_load_line(time.rest) &&
         !read_pairs(after_time(time)).empty();
}

void TimedValues::read(const Line& line, const TimeLine& time) {
  take_for_values();
  context_.out.tick_line();
  context_.report.time_printed(time);
  if (time.rest.starts_with(',') && commas_mean_ == Meaning::kUnknown) {
    waiting_ = {std::string(line.text), line.number};
  } else {
    write(line, time);
  }
}

void TimedValues::write(const Line& line, const TimeLine& time) {
  static const TableHeader kHeader{.hash = stable_hash("timed values"),
                                   .description = {.labels = Description::Labels()}};
  const std::vector<NamedValue> pairs = read_pairs(after_time(time));
  std::vector<ValueName> names;
  std::vector<Number> values;
  for (const auto& [use, value] : pairs) {
    names.push_back({use.name, use.kind});
    values.push_back(value);
  }
  context_.out.add_row({.header = &kHeader, .values = names}, {}, values, line);
}

void TimedValues::take_for_summary() {
  if (!waiting_) return;
  commas_mean_ = Meaning::kSummary;
  context_.report.explain(waiting_->line(), "time and summary");
  waiting_.reset();
}

void TimedValues::take_for_values() {
  const auto waiting = std::exchange(waiting_, std::nullopt);
  const auto time = waiting ? read_time_line(waiting->text) : std::nullopt;
  if (!waiting || !time) return;
  commas_mean_ = Meaning::kValues;
  write(waiting->line(), *time);
}

}  // namespace fifomux::table
