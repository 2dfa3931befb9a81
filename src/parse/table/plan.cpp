#include "parse/table/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <span>
#include <tuple>

#include "parse/recognise/column_list.hpp"
#include "parse/scan/kernels.hpp"

namespace fifomux::table {
namespace {

using CellKind = TableCells::Kind;

/// A row, with the room after it that the cutters need.
class TrialRow {
 public:
  explicit TrialRow(std::string_view row) : text_(std::string(row) + '\n') { add_padding(text_); }

  [[nodiscard]] std::optional<std::vector<std::string_view>> cut(const TableCells& cells) const {
    std::vector<FieldPlace> places(cells.cells.size());
    if (!cut_cells_of_line(text_, cells, places.data())) return std::nullopt;
    std::vector<std::string_view> texts;
    texts.reserve(places.size());
    for (const FieldPlace place : places) {
      texts.emplace_back(text_.data() + place.start, place.size);
    }
    return texts;
  }
  [[nodiscard]] bool is_under(std::string_view cell, const Heading& heading) const {
    const auto start = static_cast<std::size_t>(cell.data() - text_.data());
    return start < heading.end && start + cell.size() > heading.start;
  }

 private:
  std::string text_;
};

/// What the headings alone say of the cells. With `last_takes_rest`, a last column of text, or
/// one that is not known, takes the rest of the line.
TableCells cells_by_headings(const Header& header, bool last_takes_rest) {
  TableCells cells{.separator = header.separator, .is_aligned = header.is_padded};
  for (const Heading& heading : header.headings) {
    const Sense sense = heading.clock_words > 0 ? Sense::kTime : look_up(heading.text).sense;
    const bool is_last = &heading == &header.headings.back() && header.headings.size() > 1;
    const bool is_text = sense == Sense::kLabel || sense == Sense::kFreeText;
    CellKind kind = is_text ? CellKind::kText : CellKind::kAny;
    if (sense == Sense::kProcessId || sense == Sense::kPort) kind = CellKind::kDigits;
    if (sense >= Sense::kEndpoint && sense <= Sense::kUser) kind = CellKind::kWord;
    if (is_last &&
        (sense == Sense::kFreeText || (last_takes_rest && (is_text || sense == Sense::kUnknown)))) {
      kind = CellKind::kRest;
    }
    cells.cells.push_back({kind, 1, heading.start, heading.end});
  }
  return cells;
}

/// If the cell of a measure is empty, a first cut has given it the text that stands further right.
std::optional<std::vector<std::string_view>> cut_around_empty_cell(
    const Header& header, TableCells cells, std::span<const std::string_view> texts,
    const TrialRow& row) {
  for (std::size_t index = 0; header.is_padded && index < texts.size(); ++index) {
    const Heading& heading = header.headings[index];
    if (texts[index].empty() || !is_letter(texts[index][0]) ||
        row.is_under(texts[index], heading) || !is_measure(look_up(heading.text).sense)) {
      continue;
    }
    cells.cells[index].kind = CellKind::kNumber;
    return row.cut(cells);
  }
  return std::nullopt;
}

bool is_known(const Observed& column) {
  const Sense sense = look_up(column.heading.text).sense;
  return sense != Sense::kUnknown && sense != Sense::kProse && !column.contradicts_heading;
}

/// A title over a row can pass for a header, and then the row's points would get other names.
bool is_convincing(const Header& header, Columns columns, const TrialRow& row, bool is_row_anyway) {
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
    cell.unit = use.unit;
    cell.mark = has_commas ? DecimalMark::kComma : DecimalMark::kUnknown;
    layout.roles.push_back(use.role);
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
    description.values.push_back({is_taken ? use.name + '_' : use.name, use.kind});
    if (header.measure.empty()) header.measure = description.values.back().text;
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

std::unique_ptr<Plan> plan_reading(const Evidence& evidence, const Header& header,
                                   bool last_takes_rest, const ParseSettings& settings) {
  const std::string_view row = evidence.row;
  const TrialRow trial(row);
  TableCells cells = cells_by_headings(header, last_takes_rest);
  auto texts = trial.cut(cells);
  if (!texts) return nullptr;
  if (const auto by_place = cut_around_empty_cell(header, cells, *texts, trial)) texts = by_place;
  std::vector<Observed> columns = observe(header, *texts);
  const RowOrSkip alone = infer_row(row, 0, settings);
  const auto* by_itself = std::get_if<CutLine>(&alone);
  if (!is_convincing(header, columns, trial, by_itself != nullptr) ||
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
  plan->headings = header.headings;
  plan->in_default_widths = by_itself != nullptr && by_itself->layout.default_widths;
  if (!settings.headings && is_keys_and_value(columns, plan->in_default_widths)) {
    const bool needs_no_layout =
        by_itself != nullptr && suffix_of(texts->back()).empty() && !contains(row, "\"") &&
        (header.separator == settings.separator || header.separator == '\t');
    plan_keys_and_value(*plan, std::move(cells), columns, needs_no_layout);
    return plan;
  }
  bool of_events = has_samples(settings) || is_of_events(columns, evidence.header.is_timestamped);
  plan->uses = uses_of(columns, of_events, settings);
  if (std::ranges::count(plan->uses, Layout::Role::kValue, &Use::role) == 0 &&
      !std::exchange(of_events, true)) {
    plan->uses = uses_of(columns, true, settings);
  }
  lay_out(*plan, std::move(cells), columns, of_events);
  plan->header = identify(*plan);
  if (std::string text = advice_on(columns, settings); !text.empty()) {
    plan->advice.emplace(Advice::kUnreadColumn, std::move(text));
  }
  return plan;
}

std::string_view word_for(ValueName::Kind kind) {
  switch (kind) {
    case ValueName::Kind::kLevel: return "level";
    case ValueName::Kind::kAverage: return "average";
    case ValueName::Kind::kMinimum: return "minimum";
    case ValueName::Kind::kMaximum: return "maximum";
    case ValueName::Kind::kSample: return "sample";
    default: return "value";
  }
}

std::string word_for(const Use& use) {
  const std::string name = use.name.empty() ? "" : ':' + use.name;
  switch (use.role) {
    case Layout::Role::kKey: return name.empty() ? "key" : "tag" + name;
    case Layout::Role::kValue: return std::string(word_for(use.kind)) + name;
    case Layout::Role::kName: return "name";
    case Layout::Role::kTime: return "time";
    default: return "_";
  }
}

}  // namespace

std::string Plan::describe() const {
  std::string text = is_of_events() ? "columns of events:" : "columns:";
  for (std::size_t index = 0; index < headings.size(); ++index) {
    text +=
        fmt::format("{} {}={}", index > 0 ? "," : "", headings[index].text, word_for(uses[index]));
  }
  return text;
}

std::unique_ptr<Plan> plan_under(const Evidence& evidence, const ParseSettings& settings) {
  const std::vector<Header> readings =
      readings_of(evidence.header.above, evidence.header.line, evidence.row, settings.separator);
  for (const bool last_takes_rest : {false, true}) {
    for (const Header& header : readings) {
      if (auto plan = plan_reading(evidence, header, last_takes_rest, settings)) return plan;
    }
  }
  return nullptr;
}

std::unique_ptr<Plan> plan_for_all(const HeaderLines& header,
                                   std::span<const std::string_view> rows,
                                   const ParseSettings& settings) {
  constexpr std::size_t kMostTried = 8;
  std::map<int, int> rows_with_words;
  const auto words_of = [](std::string_view line) { return static_cast<int>(count_words(line)); };
  for (const std::string_view row : rows) ++rows_with_words[words_of(row)];
  // The row that shows the columns best has as many words as most do, then a word for each heading,
  // the most numbers and the widest cells. Some of the others may be stray lines.
  const auto rank_of = [&, headings = words_of(header.line)](std::string_view row) {
    const int words = words_of(row);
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
  std::unique_ptr<Plan> plan;
  for (std::size_t at = 0; !plan && at < std::min(ranked.size(), kMostTried); ++at) {
    plan = plan_under({header, std::string(std::get<std::string_view>(ranked[at]))}, settings);
  }
  if (!plan) return nullptr;

  std::vector<std::vector<std::string>> columns(plan->headings.size());
  for (const std::string_view row : rows) {
    const TrialRow trial(row);
    auto texts = trial.cut(plan->trial);
    if (!texts) continue;
    const Header reading{plan->headings, plan->trial.separator, plan->trial.is_aligned};
    if (auto by_place = cut_around_empty_cell(reading, plan->trial, *texts, trial)) {
      texts = by_place;
    }
    const std::size_t votes = words_of(row) == words_of(plan->source.row) ? 2 : 1;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      columns[index].insert(columns[index].end(), votes, std::string((*texts)[index]));
    }
  }
  Evidence evidence = plan->source;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    evidence.cells.push_back(typical_cell(plan->headings[index], std::move(columns[index])));
  }
  return plan_under(evidence, settings);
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
