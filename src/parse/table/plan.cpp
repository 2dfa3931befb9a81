#include "parse/table/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "metric/name.hpp"
#include "parse/recognise/column_list.hpp"
#include "parse/recognise/header_evidence.hpp"

namespace fifomux::table {
namespace {

using CellKind = TableCells::Kind;

void follow_notes(TableCells::Cell& cell, const ToolColumn& notes) {
  cell.unit = unit_of(notes).value_or(Unit{});
  cell.before = notes.before;
  cell.missing = notes.missing.empty() ? nullptr : notes.missing.c_str();
  if (const auto bare = read_unit(notes.bare_unit)) cell.bare = bare->factor / cell.unit.factor;
}

/// What the headings alone say of the cells. With `last_takes_rest`, a last column of text, or
/// one that is not known, takes the rest of the line.
TableCells cells_by_headings(const Header& header, bool last_takes_rest) {
  TableCells cells{.separator = header.separator,
                   .is_aligned = header.is_padded,
                   .blank = header.has_bars ? '|' : ' '};
  for (const Heading& heading : header.headings) {
    const Sense sense = sense_of(heading);
    const bool is_last = &heading == &header.headings.back() && header.headings.size() > 1;
    const bool is_text = sense == Sense::kLabel || sense == Sense::kFreeText;
    CellKind kind = is_text ? CellKind::kText : CellKind::kAny;
    if (sense == Sense::kProcessId || sense == Sense::kPort) kind = CellKind::kDigits;
    if (sense >= Sense::kEndpoint && sense <= Sense::kUser) kind = CellKind::kWord;
    if (is_last &&
        (sense == Sense::kFreeText || (last_takes_rest && (is_text || sense == Sense::kUnknown)))) {
      kind = CellKind::kRest;
    }
    if (is_last && heading.text.empty()) kind = CellKind::kRest;
    TableCells::Cell& cell =
        cells.cells.emplace_back(TableCells::Cell{kind, 1, heading.start, heading.end});
    if (heading.described != nullptr && is_measure(sense)) follow_notes(cell, *heading.described);
  }
  return cells;
}

/// How the words of a row are shared out.
enum class Way : std::uint8_t { kInOrder, kLastTakesRest, kByPlace };

/// Whether a number has gone to a later column than the one that it stands under, and the words
/// that were left over to the last. A long cell only ever pushes the others to the right.
bool takes_neighbours(const Header& header, std::span<const std::string_view> texts,
                      const TrialRow& row) {
  for (std::size_t index = 1;
       header.is_padded && contains(texts.back(), "  ") && index < texts.size(); ++index) {
    const std::string_view word = texts[index].substr(0, texts[index].find(' '));
    if ((is_quantity(word) || index + 1 == texts.size()) &&
        row.is_under(word, header.headings[index - 1]) &&
        row.end_of(word) < header.headings[index].start) {
      return true;
    }
  }
  return false;
}

bool is_known(const Observed& column) {
  const Sense sense = look_up(column.heading.text).sense;
  return sense != Sense::kUnknown && sense != Sense::kProse && !column.contradicts_heading;
}

/// A title over a row can pass for a header, and then the row's points would get other names.
bool is_convincing(const Header& header, Columns columns, const TrialRow& row, bool is_row_anyway,
                   bool is_by_place) {
  const auto count = [&](auto test) {
    return static_cast<std::size_t>(std::ranges::count_if(columns, test));
  };
  const std::size_t known = count(is_known);
  const std::size_t numeric = count([](const Observed& each) {
    return each.holds != Observed::Holds::kText && !is_placeholder(each.cell);
  });
  const bool in_capitals = count([](const Observed& each) {
                             const std::string_view text = each.heading.text;
                             return std::ranges::any_of(text.substr(0, text.find('(')), is_lower);
                           }) == 0;
  const std::string& last = columns.back().heading.text;
  if (last.ends_with(':') || last.ends_with(',') || last.ends_with('.')) return false;
  if (is_by_place && (numeric < 2 || count([&](const Observed& each) {
                                       return !row.is_under(each.cell, each.heading);
                                     }) > 0)) {
    return false;
  }
  // The less the row differs from a line of words, the more the header must prove.
  if (columns.size() == 1) return known == 1 && numeric == 1 && in_capitals;
  if (numeric == 0) return known == columns.size() && (in_capitals || header.separator);
  if (header.headings[0].clock_words > 0 && numeric < 2) return false;
  if (header.separator) return true;
  const bool is_prose =
      count([](const Observed& each) {
        return each.contradicts_heading || (is_lower(each.heading.text[0]) &&
                                            look_up(each.heading.text).sense == Sense::kProse);
      }) > 0;
  // Without padding it has the form of a sentence.
  if (!header.is_padded) {
    return (!is_prose || in_capitals) &&
           (in_capitals || known == columns.size() || !is_row_anyway) &&
           (known > 0 || numeric * 2 > columns.size() || in_capitals);
  }
  return known > 0 || numeric * 2 > columns.size() ||
         count([&](const Observed& each) { return !row.is_under(each.cell, each.heading); }) == 0;
}

CellKind kind_for(CellKind tried, const Use& use, Observed::Holds holds, bool is_last) {
  if (use.role == Layout::Role::kValue) return CellKind::kNumber;
  if (use.role == Layout::Role::kTime && holds == Observed::Holds::kClock) return CellKind::kClock;
  if (use.role == Layout::Role::kTime && holds == Observed::Holds::kNumber) {
    return CellKind::kDigits;
  }
  if (is_last && use.is_code && tried != CellKind::kDigits) return CellKind::kRest;
  if (tried != CellKind::kAny && tried != CellKind::kText) return tried;
  if (tried == CellKind::kAny && holds != Observed::Holds::kText) return CellKind::kWord;
  return is_last && use.role != Layout::Role::kKey ? CellKind::kRest : CellKind::kText;
}

void lay_out(Plan& plan, TableCells cells, Columns columns, bool of_events) {
  Layout layout{.shape = of_events ? Shape::kEvent : Shape::kRow};
  const bool has_commas = std::ranges::any_of(columns, has_decimal_comma, &Observed::cell);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Use& use = plan.uses[index];
    TableCells::Cell& cell = cells.cells[index];
    cell.kind =
        kind_for(cell.kind, use, columns[index].holds, index > 0 && index + 1 == columns.size());
    const std::size_t words = cell.kind < CellKind::kText ? count_words(columns[index].cell) : 1;
    cell.words = std::max<std::uint8_t>(static_cast<std::uint8_t>(words), 1);
    if (cell.before == ' ') cell.words = 2;
    cell.unit = use.unit;
    cell.mark = has_commas ? DecimalMark::kComma : DecimalMark::kUnknown;
    layout.roles.push_back(use.role);
  }
  if (cells.is_aligned && columns.size() > 1 && plan.uses[0].role != Layout::Role::kValue &&
      plan.source.row.find_first_not_of(' ') < columns[0].heading.end) {
    cells.too_far_right = columns[1].heading.start;
  }
  layout.cut = std::move(cells);
  plan.layout = std::move(layout);
}

TableHeader identify(const Plan& plan) {
  TableHeader header;
  for (const Heading& heading : plan.headings) {
    const std::string name = heading.clock_words > 0 ? "" : name_of_heading(heading.text);
    header.hash = combine_hashes(header.hash, stable_hash(name));
  }
  Description& description = header.description;
  description.labels.emplace();
  if (plan.is_of_events()) description.values.push_back(kEventCount);
  for (const Use& use : plan.uses) {
    if (use.role == Layout::Role::kKey) description.labels->emplace_back(use.name);
    if (use.role != Layout::Role::kValue) continue;
    const bool is_taken = plan.is_of_events() && use.name == kEventCount.text;
    description.values.push_back(use.value_name());
    if (is_taken) description.values.back().text += '_';
    if (header.measure.empty()) header.measure = description.values.back().text;
  }
  if (!plan.tree.empty()) {
    const auto is_taken = [&](const std::string& name) {
      return is_reserved_tag(name) || std::ranges::count(*description.labels, name) > 0;
    };
    description.labels->emplace_back(
        plan.uses[0].name.empty() ? "" : free_tag_name(plan.tree[0], is_taken));
  }
  return header;
}

void plan_keys_and_value(Plan& plan, TableCells cells, Columns columns, bool needs_no_layout) {
  plan.uses.assign(columns.size(), {Layout::Role::kKey});
  plan.uses.back() = {Layout::Role::kValue};
  plan.header = identify(plan);
  plan.header.measure = name_of_heading(columns.back().heading.text);
  plan.header.description.labels.reset();
  // Such a table is summed as it is without a header, so that its Prometheus name stays the same.
  // For a level, all that we can do is warn.
  if (columns.back().term.sense >= Sense::kLevel) {
    plan.advice.emplace(Advice::kSummedLevel,
                        fmt::format("{} is summed over the window, though it looks like a level; "
                                    "use --stat level, or --stat sum if a sum is meant",
                                    columns.back().heading.text));
  }
  if (!needs_no_layout) lay_out(plan, std::move(cells), columns, false);
}

bool has_samples(const ParseSettings& settings) {
  return settings.headings && std::ranges::any_of(*settings.headings, [](const HeadingRule& rule) {
           return rule.column.role == Column::Role::kSample;
         });
}

bool is_of_events(const ToolTable& table) {
  return table.is_of_events || std::ranges::any_of(table.columns, [](const ToolColumn& each) {
           return each.column.role == Column::Role::kSample;
         });
}

/// Returns whether the row is as the description says.
bool follow_description(Plan& plan, Columns columns, const TrialRow& row) {
  const TableCells& cells = *plan.cells();
  const auto texts = row.cut(cells);
  if (plan.is_of_events()) plan.since_boot.push_back(false);
  for (std::size_t index = 0; texts && index < columns.size(); ++index) {
    const Use& use = plan.uses[index];
    plan.is_of_processes |= look_up(columns[index].heading.text).sense == Sense::kProcessId;
    if (use.role != Layout::Role::kValue) continue;
    if (!cells.cells[index].read((*texts)[index])) return false;
    const bool by_default =
        !use.is_total && plan.known.table->since_boot != ToolTable::SinceBoot::kNever;
    plan.since_boot.push_back(
        use.described != nullptr ? use.described->is_since_boot.value_or(by_default) : by_default);
  }
  return texts.has_value();
}

std::unique_ptr<Plan> plan_reading(const Evidence& evidence, const Header& header,
                                   const KnownTable& known, Way way,
                                   const ParseSettings& settings) {
  const bool last_takes_rest = way == Way::kLastTakesRest;
  const std::string_view row = evidence.row;
  const TrialRow trial(row);
  TableCells cells = cells_by_headings(header, last_takes_rest);
  cells.is_by_place = way == Way::kByPlace;
  auto texts = trial_cells(header.headings, cells, trial);
  if (!texts || (cells.is_by_place ? !header.is_padded : takes_neighbours(header, *texts, trial))) {
    return nullptr;
  }
  std::vector<Observed> columns = observe(header, *texts);
  const RowOrSkip alone = infer_row(row, 0, settings);
  const auto* by_itself = std::get_if<CutLine>(&alone);
  const bool is_described = known.table != nullptr;
  if ((!is_described &&
       !is_convincing(header, columns, trial, by_itself != nullptr, cells.is_by_place)) ||
      (last_takes_rest && columns.back().holds == Observed::Holds::kText &&
       read_local_number(texts->back().substr(0, texts->back().find(' '))))) {
    return nullptr;
  }

  auto plan = std::make_unique<Plan>();
  plan->source = evidence;
  plan->trial = cells;
  if (evidence.cells.size() == texts->size()) {
    texts->assign(evidence.cells.begin(), evidence.cells.end());
    columns = observe(header, *texts);
  }
  if (evidence.numbered_column && *evidence.numbered_column < columns.size()) {
    columns[*evidence.numbered_column].term = {Sense::kSmallId};
  }
  plan->headings = header.headings;
  plan->in_default_widths = by_itself != nullptr && by_itself->layout.default_widths;
  plan->known = known;
  if (is_described) plan->tree = known.table->tree;
  if (!is_described && evidence.is_tree) plan->tree = {"member"};
  if (!settings.headings && !is_described && is_keys_and_value(columns, plan->in_default_widths)) {
    const bool needs_no_layout =
        !evidence.has_broken_rows && !evidence.is_tree && !header.has_bars &&
        by_itself != nullptr && suffix_of(texts->back()).empty() && !contains(row, "\"") &&
        (header.separator == settings.separator || header.separator == '\t');
    plan_keys_and_value(*plan, std::move(cells), columns, needs_no_layout);
    return plan;
  }
  bool of_events = has_samples(settings) ||
                   (is_described ? is_of_events(*known.table)
                                 : is_of_events(columns, evidence.header.is_timestamped));
  if (!of_events) agree_on_arithmetic(columns);
  plan->uses = uses_of(columns, of_events, settings);
  if (std::ranges::count(plan->uses, Layout::Role::kValue, &Use::role) == 0 &&
      !std::exchange(of_events, true)) {
    plan->uses = uses_of(columns, true, settings);
  }
  if (plan->uses[0].role != Layout::Role::kKey) plan->tree.clear();
  lay_out(*plan, std::move(cells), columns, of_events);
  if (is_described && !follow_description(*plan, columns, trial)) return nullptr;
  plan->header = identify(*plan);
  if (std::string text = advice_on(columns, plan->uses, settings); !text.empty()) {
    plan->advice.emplace(Advice::kUnreadColumn, std::move(text));
  }
  return plan;
}

}  // namespace

bool Plan::changes_keys() const {
  return !tree.empty() || has_named_rows() || std::ranges::any_of(uses, [](const Use& use) {
    return use.role == Layout::Role::kKey && use.described != nullptr &&
           (use.described->before != 0 || !use.described->missing.empty());
  });
}

std::optional<std::vector<std::string_view>> trial_cells(std::span<const Heading> headings,
                                                         const TableCells& cells,
                                                         const TrialRow& row) {
  auto texts = row.cut(cells);
  // If the cell of a measure is empty, that cut has given it the text that stands further right.
  for (std::size_t index = 0; texts && cells.is_aligned && index < texts->size(); ++index) {
    const std::string_view text = (*texts)[index];
    if (text.empty() || !is_letter(text[0]) || row.is_under(text, headings[index]) ||
        !is_measure(sense_of(headings[index]))) {
      continue;
    }
    TableCells stricter = cells;
    stricter.cells[index].kind = CellKind::kNumber;
    if (auto by_place = row.cut(stricter)) return by_place;
    break;
  }
  return texts;
}

std::unique_ptr<Plan> plan_under(const Evidence& evidence, const ParseSettings& settings) {
  std::vector<KnownTable> tables =
      tables_under(without_leading_time(evidence.header.line),
                   tool_named(evidence.header.titled_tool, settings), settings);
  // Ours may only resemble the table, but the user's is meant for it.
  const bool is_meant =
      !tables.empty() && (!settings.tool.empty() || is_users(tables[0].tool, settings));
  if (!is_meant) tables.emplace_back();
  for (const KnownTable& known : tables) {
    if (known.table != nullptr && !known.table->refusal.empty()) continue;
    const std::vector<Header> readings = readings_of(evidence, settings.separator, known.table);
    for (const Way way : {Way::kInOrder, Way::kLastTakesRest, Way::kByPlace}) {
      for (const Header& header : readings) {
        if (auto plan = plan_reading(evidence, header, known, way, settings)) return plan;
      }
    }
  }
  return nullptr;
}

std::unique_ptr<Plan> plan_of_named_rows(std::string_view row, const KnownTable& known) {
  auto plan = std::make_unique<Plan>();
  plan->source = {.header = {.titled_tool = known.tool->name}, .row = std::string(row)};
  plan->known = known;
  plan->uses = {{Layout::Role::kKey}, {Layout::Role::kValue}};
  plan->header = {.hash = stable_hash(known.table->rows[0]), .description = {.values = {{}}}};
  plan->layout = {.cut = TableCells{.cells = {{CellKind::kText}, {CellKind::kNumber}}},
                  .roles = {Layout::Role::kKey, Layout::Role::kValue}};
  return plan;
}

std::unique_ptr<Plan> plan_by_columns(std::string_view row, const ParseSettings& settings) {
  auto plan = std::make_unique<Plan>();
  plan->source.row = row;
  plan->header.description.values = settings.description().values;
  TableCells cells{.separator = settings.separator};
  for (const Layout::Role role :
       layout_of_columns(settings.columns.size(), false, settings).roles) {
    const bool is_last = plan->uses.size() + 1 == settings.columns.size();
    const bool is_passed_over = role == Layout::Role::kSkip || role == Layout::Role::kDetail;
    plan->uses.push_back({role});
    cells.cells.push_back({is_passed_over ? is_last ? CellKind::kRest : CellKind::kWord
                           : role == Layout::Role::kKey ? CellKind::kText
                                                        : CellKind::kAny});
  }
  const TrialRow trial(row);
  const auto texts = trial.cut(cells);
  if (!texts) return nullptr;
  const std::vector<Observed> columns = observe({std::vector<Heading>(texts->size())}, *texts);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Layout::Role role = plan->uses[index].role;
    const bool is_text =
        columns[index].holds == Observed::Holds::kText || is_placeholder(columns[index].cell);
    if (is_text && role == Layout::Role::kTime) return nullptr;
    if (role == Layout::Role::kValue && !read_cell(columns[index].cell, {})) return nullptr;
  }
  lay_out(*plan, std::move(cells), columns, settings.rows_are_events());
  return plan;
}

}  // namespace fifomux::table
