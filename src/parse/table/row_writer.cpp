#include "parse/table/row_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace fifomux::table {
namespace {

bool has_values(const RowBatch& row) {
  for (std::size_t index = 0; index < row.width; ++index) {
    if (row.values[index] != Number(Values::kAbsent)) return true;
  }
  return false;
}

std::string_view label_in(std::string_view cell, const ToolColumn* column) {
  if (column == nullptr) return cell;
  if (!column->missing.empty() && glob_matches(column->missing, cell)) return "_unknown";
  if (column->before == 0) return cell;
  // A thread's name may follow, with anything in it.
  const std::size_t end = cell.substr(0, cell.find(" [")).rfind(column->before);
  return end == 0 ? cell : trim(cell.substr(0, end));
}

std::string name_at_depth(const std::vector<std::string>& names, std::size_t depth) {
  return depth <= names.size() ? names[depth - 1] : fmt::format("{}_{}", names.back(), depth);
}

}  // namespace

void RowWriter::title(const Tool& tool, std::string_view text) {
  if (std::exchange(titled_tool_, tool.name) != tool.name) titles_.clear();
  for (std::size_t level = 0; level < tool.titles.size(); ++level) {
    const auto title = std::ranges::find_if(tool.titles[level],
                                            [=](auto& each) { return matches(each.glob, text); });
    if (title == tool.titles[level].end()) continue;
    titles_.resize(level);
    titles_.push_back(!title->name.empty() ? title->name
                                           : name_of_heading(text.substr(0, text.find(':'))));
  }
}

std::string RowWriter::table_name(const Plan& plan) const {
  if (plan.known.table == nullptr) return {};
  if (!plan.known.table->name.empty() || plan.known.tool->name != titled_tool_) {
    return plan.known.table->name;
  }
  std::string name;
  for (const std::string& title : titles_) name += (name.empty() ? "" : "_") + title;
  return name;
}

const ToolColumn* RowWriter::column_named(const Plan& plan, Key key) {
  constexpr std::size_t kMostNames = 200'000;
  if (columns_of_names_.size() == kMostNames) columns_of_names_.clear();
  const auto [known, is_new] =
      columns_of_names_.try_emplace(combine_hashes(key.hash(), plan.header.hash), nullptr);
  const std::vector<ToolColumn>& columns = plan.known.table->columns;
  for (auto each = columns.begin(); is_new && each != columns.end(); ++each) {
    if (matches(each->heading, *key.parts().begin())) return known->second = &*each;
  }
  return known->second;
}

/// What is taken out of a key still tells its row from others.
KeyBuilder RowWriter::key_of(const Plan& plan, const RowBatch& row, std::string_view line,
                             Kind& kind) {
  const Key printed = row.keys[0].key;
  KeyBuilder key;
  Tree::Place place;
  auto use = plan.uses.begin();
  for (std::string_view part : printed.parts()) {
    use = std::ranges::find(use, plan.uses.end(), Layout::Role::kKey, &Use::role);
    part = label_in(part, use++->described);
    if (plan.has_named_rows()) {
      part = without_quotes(trim(part.substr(0, part.find_last_not_of(':') + 1)));
    } else if (!plan.tree.empty() && key.key().empty()) {
      place = tree_.add(line.size() - trim_left(line).size(), part, has_values(row));
      part = place.root;
    }
    key.add_part(part);
  }
  kind.depth = place.depth;
  if (!place.path.empty()) key.add_part(place.path);
  if (plan.has_named_rows()) {
    kind.column = column_named(plan, key.key());
  } else if (plan.is_of_processes || plan.tree.empty()) {
    key.add_detail(printed.bytes());
  }
  return key;
}

void RowWriter::write(const Plan& plan, const ScannedRows& scanned, Line lines) {
  const bool splits_by_time =
      !scanned.times.empty() && (!plan.is_of_events() || context_.settings.reports_row_times);
  const bool drops_first = plan.has_first_report() && !context_.settings.keeps_first_report;
  const bool changes_keys = plan.changes_keys();
  const std::string name = table_name(plan);
  if (!splits_by_time && !drops_first && !changes_keys && scanned.names.empty()) {
    return write_alike(plan, {name}, scanned.rows, lines);
  }
  // The batch has views of these, so they must not move.
  std::vector<KeyBuilder> keys;
  std::vector<HashedKey> hashed;
  keys.reserve(changes_keys ? scanned.size() : 0);
  hashed.reserve(keys.capacity());
  const auto lines_of = [&](std::size_t first, std::size_t count) {
    return Line{scanned.size() == 1 ? lines.text : scanned.lines(first, count),
                lines.number + first};
  };
  Kind kind;
  std::size_t first = 0;
  const auto write_up_to = [&](std::size_t end) {
    RowBatch rows = scanned.rows.slice(first, end - first);
    if (changes_keys) rows.keys = std::span(hashed).subspan(first, end - first);
    write_alike(plan, kind, rows, lines_of(first, end - first));
    first = end;
  };
  for (std::size_t row = 0; row < scanned.size(); ++row) {
    Kind own{scanned.names.empty() ? name : scanned.name(row),
             splits_by_time ? scanned.times[row] : ""};
    Key key = scanned.rows.keys[row].key;
    if (changes_keys) {
      key = keys.emplace_back(key_of(plan, scanned.rows.slice(row, 1), lines_of(row, 1).text, own))
                .key();
      hashed.emplace_back(key);
    }
    own.is_since_boot = drops_first && first_report_.covers(plan, own.name, key, own.time);
    if (row > 0 && own != kind) write_up_to(row);
    kind = own;
  }
  write_up_to(scanned.size());
}

void RowWriter::write_alike(const Plan& plan, const Kind& kind, RowBatch rows, Line lines) {
  const bool of_events = plan.is_of_events();
  if (!kind.time.empty() && kind.time != last_time_) {
    last_time_ = kind.time;
    if (!of_events) context_.out.tick_line();
    const auto time =
        context_.settings.reports_row_times ? read_time_cell(last_time_) : std::nullopt;
    if (time) context_.report.time_printed(*time);
  }
  const ValueNames& names = plan.header.description.values;
  Entry entry{.shape = of_events ? Shape::kEvent : Shape::kRow,
              .aggregation = kind.name,
              .header = &plan.header,
              .values = {names.data(), names.size()},
              .delimits_ticks = plan.source.header.is_timestamped || !kind.time.empty()};
  const std::string below_root = kind.depth > 0 ? name_at_depth(plan.tree, kind.depth) : "";
  if (kind.depth > 0) entry.aggregation = below_root;
  ValueName own;
  if (plan.has_named_rows()) {
    if (kind.column == nullptr || !kind.column->column.is_value()) {
      return context_.report.explain({take_until(lines.text, '\n'), lines.number}, "left out");
    }
    own = kind.column->column.value_name();
    entry.values = {&own, 1};
  }
  ValueList present;
  if (kind.is_since_boot) {
    std::uint64_t left_out = 0;
    for (std::size_t at = 0; at < rows.size() * rows.width; ++at) {
      const bool is_left_out = plan.since_boot[at % rows.width];
      left_out += is_left_out && rows.values[at] != Number(Values::kAbsent) ? 1 : 0;
      present.add(is_left_out ? Number(Values::kAbsent) : rows.values[at]);
    }
    rows.values = present.view();
    context_.report.left_out_since_boot(left_out);
  }
  context_.out.add_rows(entry, rows, lines);
}

void RowWriter::restart() {
  if (first_report_.is_only_one()) {
    context_.report.advise(
        Advice::kOnlySinceBoot,
        "its tool printed only one report, which covers the time since boot and is left out; give "
        "the tool an interval, or use --first-report keep");
  }
  last_time_.clear();
  titled_tool_.clear();
  tree_ = {};
  first_report_ = {};
}

}  // namespace fifomux::table
