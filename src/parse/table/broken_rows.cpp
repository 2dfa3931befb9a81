#include "parse/table/broken_rows.hpp"

#include <algorithm>

namespace fifomux::table {

bool may_be_wrapped(std::string_view line, std::string_view header) {
  std::string_view others = header;
  take_word(others);
  const std::size_t second = header.size() - trim_left(others).size();
  return count_words(line) == 1 && second < header.size() && has_inner_padding(header) &&
         trim_right(line).size() * 4 >= second * 3 && line.find_first_not_of(' ') < second &&
         !ends_like_title(line) && std::ranges::any_of(line, is_letter);
}

std::optional<std::string> unwrapped(std::string_view name, std::string_view rest) {
  if (!rest.starts_with("  ") || trim(rest).empty()) return std::nullopt;
  return std::string(trim_right(name)).append("  ").append(trim_left(rest));
}

std::optional<std::string> with_branches_as_blanks(std::string_view row) {
  constexpr std::string_view kOfBoxes = "\xE2\x94";  // how each of their characters begins
  std::string blanks;
  bool is_branch = false;
  for (; !row.empty(); blanks += ' ') {
    if (row.starts_with(kOfBoxes) && row.size() > 2) {
      is_branch = true;
      row.remove_prefix(3);
    } else if (contains(" |`\\", row.substr(0, 1)) ||
               (!blanks.empty() && contains("-_", row.substr(0, 1)) &&
                (is_branch || contains("|`\\", {row.data() - 1, 1})))) {
      is_branch |= row[0] == '-' || row[0] == '_';
      row.remove_prefix(1);
    } else {
      break;
    }
  }
  const bool has_name = !row.empty() && (is_alphanumeric(row[0]) || row[0] == '/');
  return is_branch && has_name ? std::optional(blanks.append(row)) : std::nullopt;
}

std::optional<std::string> with_carried_labels(std::string_view row, std::string_view above,
                                               const Plan& plan) {
  using Role = Layout::Role;
  const std::size_t indent = row.find_first_not_of(' ');
  const auto is_blank_under = [&](std::size_t index) {
    return index + 1 < plan.headings.size() && plan.headings[index].end < indent &&
           plan.uses[index].role != Role::kValue;
  };
  // Where rows need no number, a stack or the rest of a command line would fit.
  if (!plan.trial.is_aligned || indent == kNowhere || !is_blank_under(0) ||
      std::ranges::count(plan.uses, Role::kValue, &Use::role) == 0 || !any_word(row, is_quantity)) {
    return std::nullopt;
  }
  const TrialRow trial(above);
  const auto cells = trial.cut(plan.cells() != nullptr ? *plan.cells() : plan.trial);
  std::size_t count = 0;
  while (cells && is_blank_under(count) && trial.end_of((*cells)[count]) < indent) ++count;
  // With all its labels blank, it is more likely a total.
  const auto has_key = [&](std::size_t first, std::size_t end) {
    return std::ranges::count(std::span(plan.uses).subspan(first, end - first), Role::kKey,
                              &Use::role) > 0;
  };
  if (count == 0 || !has_key(count, plan.uses.size())) return std::nullopt;
  const std::size_t end = trial.end_of((*cells)[count - 1]);
  return std::string(above.substr(0, end)).append(row.substr(end));
}

}  // namespace fifomux::table
