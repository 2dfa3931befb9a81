#include "parse/table/explanation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "base/json.hpp"
#include "parse/recognise/header_evidence.hpp"

namespace fifomux::table {
namespace {

std::string role_text(const Use& use) {
  switch (use.role) {
    case Layout::Role::kKey:
      return Column{use.name.empty() ? Column::Role::kKey : Column::Role::kTag, use.name}.text();
    case Layout::Role::kValue: return Column::of(use.value_name()).text();
    case Layout::Role::kName: return "name";
    case Layout::Role::kTime: return "time";
    default: return "_";
  }
}

std::string listed(const Plan& plan, bool only_guessed) {
  std::vector<std::string> items;
  for (std::size_t index = 0; index < plan.headings.size(); ++index) {
    const Heading& heading = plan.headings[index];
    if (only_guessed && (heading.described != nullptr || heading.clock_words > 0 ||
                         (!heading.text.empty() && name_of_heading(heading.text).empty()))) {
      continue;
    }
    items.push_back(heading.text + '=' + role_text(plan.uses[index]));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

/// JSON's strings are YAML's too.
std::string yaml_line(std::string_view opening, std::string_view text) {
  std::string line(opening);
  append_json(line, text);
  return line + '\n';
}

std::string column_yaml(std::string heading, std::string_view role) {
  std::ranges::replace(heading, ',', ' ');
  return yaml_line("      - ", fmt::format("{}={}", heading, role));
}

std::string table_yaml(const Plan& plan) {
  std::string text = yaml_line("  - header: ", trim(without_leading_time(plan.source.header.line)));
  if (plan.is_of_events()) text += "    events: true\n";
  if (!plan.tree.empty()) text += fmt::format("    tree: [{}]\n", fmt::join(plan.tree, ", "));
  text += "    columns:\n";
  for (std::size_t index = 0; index < plan.headings.size(); ++index) {
    const bool is_clock = plan.headings[index].clock_words > 0;
    if (is_clock && plan.uses[index].role == Layout::Role::kTime) continue;
    text += column_yaml(is_clock ? "" : plan.headings[index].text, role_text(plan.uses[index]));
  }
  return text;
}

std::string table_yaml(std::string_view header) {
  header = trim(without_leading_time(header));
  std::string text =
      "  # No row fitted this header. Join the words of each heading, and give its role.\n" +
      yaml_line("  - header: ", header) + "    columns:\n";
  while (!trim(header).empty()) text += column_yaml(std::string(take_word(header)), "_");
  return text;
}

}  // namespace

std::string columns_text(const Plan& plan) {
  return (plan.is_of_events() ? "columns of events: " : "columns: ") + listed(plan, false);
}

std::string origin_text(const Plan& plan, const ParseSettings& settings) {
  const std::string guessed = listed(plan, true);
  if (plan.known.tool != nullptr) {
    return fmt::format("read as the output of {}{}{}", plan.known.tool->name,
                       guessed.empty() ? "" : ", with a guess at ", guessed);
  }
  if (!plan.header.description.labels || guessed.empty() || settings.headings) return {};
  return fmt::format("guessed at its {}; to correct that, edit what --explain ends with",
                     columns_text(plan));
}

void UsedDescriptions::add(const Plan& plan, const ParseSettings& settings) {
  constexpr std::size_t kMostTables = 64;
  if (plan.known.tool != nullptr && (!settings.headings || plan.has_named_rows())) {
    if (std::ranges::count(tools_, plan.known.tool) == 0) tools_.push_back(plan.known.tool);
  } else if (tables_.size() < kMostTables && std::ranges::none_of(tables_, [&](auto& each) {
               return each.first == plan.header.hash;
             })) {
    tables_.emplace_back(plan.header.hash, table_yaml(plan));
  }
}

void UsedDescriptions::add_unproved(std::string_view header) {
  if (count_words(header) > count_words(unproved_)) unproved_ = header;
}

std::string UsedDescriptions::yaml() const {
  // One file has one tool. Those that are left out go on working beside it.
  if (tables_.empty() && !tools_.empty()) {
    return fmt::format("# {0}.yaml: to change it, save it and name the file in --tools\n{1}",
                       tools_[0]->name, tools_[0]->text);
  }
  if (tables_.empty() && unproved_.empty()) return {};
  std::string text =
      "# A guess: to change it, save it as NAME.yaml and name the file in --tools\ntables:\n";
  for (const auto& [hash, table] : tables_) text += table;
  return tables_.empty() ? text + table_yaml(unproved_) : text;
}

}  // namespace fifomux::table
