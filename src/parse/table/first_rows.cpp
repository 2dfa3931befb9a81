#include "parse/table/first_rows.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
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
  for (const std::string_view drawn : lines) {
    const std::string line = with_branches_as_blanks(drawn).value_or(std::string(drawn));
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
    rows.push_back(whole.value_or(line));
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
bool is_indented(const Plan& plan, const TrialRow& row, std::string_view label,
                 std::size_t end_of_root) {
  const Heading& heading = plan.headings[0];
  return plan.trial.is_aligned && !plan.in_default_widths && !plan.is_of_events() &&
         plan.uses[0].role == Layout::Role::kKey && std::ranges::any_of(label, is_letter) &&
         row.start_of(label) > heading.start && row.end_of(label) != heading.end &&
         (row.end_of(label) != end_of_root || row.start_of(label) <= heading.start + 2);
}

/// The first column of numbers, if it numbers things from 0 or 1, such as shards, and so tells
/// apart rows that are otherwise alike. A count of ticks does not begin again, nor end with one
/// report.
std::optional<std::size_t> numbered_column(const Plan& plan, const std::vector<Rows>& grid,
                                           bool is_whole_report) {
  constexpr std::size_t kMostInReport = 16;
  const auto use = std::ranges::find(plan.uses, Layout::Role::kValue, &Use::role);
  const auto index = static_cast<std::size_t>(use - plan.uses.begin());
  if (index + 1 >= plan.uses.size() || use->name.size() < 3 ||
      sense_of(plan.headings[index]) != Sense::kUnknown) {
    return std::nullopt;
  }
  std::set<std::int64_t> numbers;
  std::vector<std::int64_t> in_order;
  bool parts_any = false;
  bool has_other_labels = index == 0;
  for (auto row = grid.begin(); row != grid.end(); ++row) {
    const std::int64_t number = parse_int64((*row)[index]).value_or(-1);
    if (row != grid.begin()) {
      const bool is_alike =
          std::equal(row->begin(), row->begin() + (use - plan.uses.begin()), row[-1].begin());
      if (is_alike && number == in_order.back()) return std::nullopt;
      (is_alike ? parts_any : has_other_labels) = true;
    }
    numbers.insert(in_order.emplace_back(number));
  }
  if (!parts_any || !has_other_labels || *numbers.begin() < 0 || *numbers.begin() > 1 ||
      std::cmp_not_equal(*numbers.rbegin() - *numbers.begin() + 1, numbers.size())) {
    return std::nullopt;
  }
  const auto period = static_cast<std::ptrdiff_t>(numbers.size());
  const bool is_cycle = in_order.size() >= 2 * numbers.size() && (period > 2 || in_order[0] == 0) &&
                        std::equal(in_order.begin() + period, in_order.end(), in_order.begin());
  const bool is_report = is_whole_report && numbers.size() <= kMostInReport &&
                         (index > 0 || in_order.size() == numbers.size());
  return is_cycle || is_report ? std::optional(index) : std::nullopt;
}

}  // namespace

std::unique_ptr<Plan> plan_for_all(const Plan& first, std::span<const std::string_view> lines,
                                   bool is_whole_report, const ParseSettings& settings) {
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
  std::vector<Rows> grid;
  std::size_t end_of_root = 0;
  const bool has_root = lines[0].find_first_not_of(' ') == plan->headings[0].start;
  for (const std::string& row : rows) {
    const TrialRow trial(row);
    const auto texts = trial_cells(plan->headings, plan->trial, trial);
    if (!texts) continue;
    if (end_of_root == 0) end_of_root = trial.end_of(texts->front());
    evidence.is_tree |= has_root && is_indented(*plan, trial, texts->front(), end_of_root);
    grid.emplace_back(texts->begin(), texts->end());
    const std::size_t votes = words_in(row) == words_in(evidence.row) ? 2 : 1;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      columns[index].insert(columns[index].end(), votes, std::string((*texts)[index]));
    }
  }
  for (std::size_t index = 0; index < columns.size(); ++index) {
    evidence.cells.push_back(typical_cell(plan->headings[index], std::move(columns[index])));
  }
  evidence.numbered_column = numbered_column(*plan, grid, is_whole_report);
  return plan_under(evidence, settings);
}

}  // namespace fifomux::table
