#include "parse/table/first_rows.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "parse/table/broken_rows.hpp"

namespace fifomux::table {
namespace {

using Rows = std::vector<std::string>;

int words_in(std::string_view line) { return static_cast<int>(count_words(line)); }

/// Notes in `evidence` if any was not whole.
Rows whole_rows(const Plan& first, std::span<const std::string_view> lines, Evidence& evidence) {
  Rows rows;
  for (const std::string_view line : lines) {
    const bool is_under_name = !rows.empty() && may_be_wrapped(rows.back(), evidence.header.line);
    auto whole = rows.empty()    ? std::nullopt
                 : is_under_name ? unwrapped(rows.back(), line)
                                 : with_carried_labels(line, rows.back(), first);
    if (whole && is_under_name) {
      // With the name cut short, its other cells stay under their headings.
      whole = rows.back().substr(0, line.find_first_not_of(' ') - 1);
      whole->append(line.substr(whole->size()));
      rows.pop_back();
    }
    evidence.has_broken_rows |= whole.has_value();
    rows.push_back(whole.value_or(std::string(line)));
  }
  return rows;
}

/// The row that shows the columns best has as many words as most do, then a word for each heading,
/// the most numbers and the widest cells. Some of the others may be stray lines.
std::unique_ptr<Plan> plan_by_best_row(Evidence evidence, const Rows& rows,
                                       const ParseSettings& settings) {
  constexpr std::size_t kMostTried = 8;
  std::map<int, int> rows_with_words;
  for (const std::string& row : rows) ++rows_with_words[words_in(row)];
  const auto rank_of = [&, headings = words_in(evidence.header.line)](std::string_view row) {
    const int words = words_in(row);
    int numbers = 0;
    for (std::string_view rest = row; !trim_left(rest).empty();) {
      numbers += is_number(take_word(rest)) ? 1 : 0;
    }
    return std::tuple(-rows_with_words[words], words < headings, std::abs(words - headings),
                      -numbers, -std::ssize(row), row);
  };
  std::vector<decltype(rank_of(""))> ranked(rows.size());
  std::ranges::transform(rows, ranked.begin(), rank_of);
  std::ranges::sort(ranked);
  for (std::size_t at = 0; at < std::min(ranked.size(), kMostTried); ++at) {
    evidence.row = std::get<std::string_view>(ranked[at]);
    if (auto plan = plan_under(evidence, settings)) return plan;
  }
  return nullptr;
}

/// All the rows printed over each other, which leaves blank only the gaps between the columns.
std::string overprinted(const Rows& rows) {
  std::string all;
  for (const std::string& row : rows) {
    all.resize(std::max(all.size(), row.size()), ' ');
    for (std::size_t at = 0; at < row.size(); ++at) all[at] = row[at] == ' ' ? all[at] : row[at];
  }
  return all;
}

/// How many numbers the plan gets out of the rows.
std::size_t yield_of(const Plan* plan, const Rows& rows) {
  if (plan == nullptr) return 0;
  const TableCells& cells = plan->cells() != nullptr ? *plan->cells() : plan->trial;
  const auto fits = [&](const std::string& row) { return TrialRow(row).cut(cells).has_value(); };
  return static_cast<std::size_t>(std::ranges::count_if(rows, fits)) *
         std::max<std::size_t>(plan->header.description.values.size(), 1);
}

/// Labels that are flush right, or numbers, begin in different places too.
bool is_indented(const Plan& plan, const TrialRow& row, std::string_view label) {
  const Heading& heading = plan.headings[0];
  return plan.trial.is_aligned && !plan.in_default_widths && !plan.is_of_events() &&
         plan.uses[0].role == Layout::Role::kKey && std::ranges::any_of(label, is_letter) &&
         row.start_of(label) > heading.start && row.end_of(label) != heading.end;
}

}  // namespace

std::unique_ptr<Plan> plan_for_all(const Plan& first, std::span<const std::string_view> lines,
                                   const ParseSettings& settings) {
  Evidence evidence{.header = first.source.header};
  const Rows rows = whole_rows(first, lines, evidence);
  std::unique_ptr<Plan> plan = plan_by_best_row(evidence, rows, settings);
  if (!plan || plan->known.table == nullptr) {
    evidence.overprint = overprinted(rows);
    auto aligned = plan_by_best_row(evidence, rows, settings);
    if (yield_of(aligned.get(), rows) > yield_of(plan.get(), rows)) plan = std::move(aligned);
  }
  if (!plan) return nullptr;

  evidence = plan->source;
  std::vector<std::vector<std::string>> columns(plan->headings.size());
  const bool has_root = lines[0].find_first_not_of(' ') == plan->headings[0].start;
  for (const std::string& row : rows) {
    const TrialRow trial(row);
    const auto texts = trial_cells(plan->headings, plan->trial, trial);
    if (!texts) continue;
    evidence.is_tree |= has_root && is_indented(*plan, trial, texts->front());
    const std::size_t votes = words_in(row) == words_in(evidence.row) ? 2 : 1;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      columns[index].insert(columns[index].end(), votes, std::string((*texts)[index]));
    }
  }
  for (std::size_t index = 0; index < columns.size(); ++index) {
    evidence.cells.push_back(typical_cell(plan->headings[index], std::move(columns[index])));
  }
  return plan_under(evidence, settings);
}

}  // namespace fifomux::table
