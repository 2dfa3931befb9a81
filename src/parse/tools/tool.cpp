#include "parse/tools/tool.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <utility>

#include "base/words.hpp"
#include "parse/cells/cell.hpp"
#include "yaml/messages.hpp"
#include "yaml/scalars.hpp"
#include "yaml/yaml.hpp"

namespace fifomux {
namespace {

/// An error that has been given its line.
struct PlacedError {
  int line;
  std::string text;
};

template <typename Work>
void at_line_of(const Value& value, Work work) {
  try {
    work();
  } catch (const SettingError& error) {
    throw PlacedError{value.line, (value.key.empty() ? "" : value.key + ": ") + error.what()};
  }
}

using KeyReader = std::pair<std::string, std::function<void(const Value&)>>;

template <typename Field, typename Read>
std::function<void(const Value&)> into(Field& field, Read read) {
  return [&field, read](const Value& value) { field = read(value); };
}

/// Reads the members of a map in the order of `readers`, so that later ones can use the earlier.
void read_keys(const Value& map, const std::vector<KeyReader>& readers) {
  std::vector<std::string> keys(readers.size());
  std::ranges::transform(readers, keys.begin(), &KeyReader::first);
  at_line_of(map, [&] {
    for (const Value& member : map.members()) {
      if (std::ranges::count(keys, member.key) > 0 || member.key.starts_with("x-")) continue;
      throw PlacedError{member.line, unknown_word("key", member.key, keys, "fifomux-formats(7)")};
    }
  });
  for (const KeyReader& reader : readers) {
    const auto member = std::ranges::find(map.items, reader.first, &Value::key);
    if (member != map.items.end()) at_line_of(*member, [&] { reader.second(*member); });
  }
}

Globs read_globs(const Value& value) {
  Globs globs;
  for (const Value& item : value.each()) globs.push_back(read_text(item));
  return globs;
}

std::vector<std::string> read_names(const Value& value) {
  std::vector<std::string> names = value.words();
  std::ranges::transform(names, names.begin(), checked_segment);
  return names;
}

bool read_multiples(const Value& value) {
  if (value.text() != "1000" && value.text() != "1024") refuse("it is 1000 or 1024");
  return value.text() == "1000";
}

std::string read_known_unit(const Value& value) {
  if (!read_unit(value.text())) refuse("it must be a unit of time or size, such as ns or KiB");
  return value.text();
}

ToolTable::SinceBoot read_since_boot(const Value& value) {
  if (value.text() == "until_header") return ToolTable::SinceBoot::kUntilHeader;
  return read_switch(value) ? ToolTable::SinceBoot::kEachKey : ToolTable::SinceBoot::kNever;
}

Tool::Sign read_sign(const Value& value) {
  if (value.text() != "instant" && value.text() != "announced") {
    refuse("it is instant or announced");
  }
  return value.text() == "instant" ? Tool::Sign::kInstant : Tool::Sign::kAnnounced;
}

char read_character(const Value& value) {
  if (value.text().size() != 1) refuse("it must be a single ASCII character, in quotes");
  return value.text()[0];
}

/// An item is roles, or a map of roles and what is true of them all.
void add_columns(const Value& item, std::vector<ToolColumn>& columns) {
  ToolColumn common;
  const auto add = [&](const Value& roles) {
    for (const std::string& word : roles.words()) {
      static_cast<HeadingRule&>(common) = read_heading_rule(word);
      columns.push_back(common);
    }
  };
  if (item.kind != Value::Kind::kMap) return at_line_of(item, [&] { add(item); });
  const std::size_t before = columns.size();
  read_keys(item, {{"unit", into(common.unit, read_printable)},
                   {"bare_unit", into(common.bare_unit, read_known_unit)},
                   {"help", into(common.help, read_help)},
                   {"multiples", into(common.is_decimal, read_multiples)},
                   {"since_boot", into(common.is_since_boot, read_switch)},
                   {"before", into(common.before, read_character)},
                   {"missing", into(common.missing, read_text)},
                   {"roles", add}});
  if (!common.bare_unit.empty() && read_unit(common.unit).value_or(Unit{}).kind !=
                                       read_unit(common.bare_unit).value_or(Unit{}).kind) {
    throw PlacedError{item.line, "bare_unit needs a unit of the same kind to convert to"};
  }
  if (columns.size() > before) return;
  throw PlacedError{item.line, "this needs roles, as in roles: SIZE=level"};
}

ToolTable read_table(const Value& value, Tool& tool) {
  ToolTable table;
  const auto read_columns = [&](const Value& list) {
    for (const Value& item : list.each()) {
      add_columns(item, table.columns);
    }
  };
  read_keys(value,
            {{"header", [&](const Value& line) { table.header = HeaderWords(read_text(line)); }},
             {"rows", into(table.rows, read_globs)},
             {"name", [&](const Value& name) { table.name = checked_segment(name.text()); }},
             {"tree", into(table.tree, read_names)},
             {"events", into(table.is_of_events, read_switch)},
             {"since_boot", into(table.since_boot, read_since_boot)},
             {"refuse", into(table.refusal, read_help)},
             {"columns", read_columns}});
  table.headings.insert(table.header.names.begin(), table.header.names.end());
  for (const ToolColumn& column : table.columns) {
    const HeaderWords words(column.heading);
    table.headings.insert(words.names.begin(), words.names.end());
  }
  for (const std::string& name : table.header.names) {
    tool.has_numbers_in_header |= is_digit(name[0]);
  }
  const auto is_of_row = [](const ToolColumn& each) {
    return each.column.role == Column::Role::kSkip ||
           (each.column.is_value() && each.column.role != Column::Role::kSample);
  };
  at_line_of(value, [&] {
    if (table.header.names.empty() == table.rows.empty() &&
        (!table.rows.empty() || tool.titles.empty())) {
      refuse("a table is known by its header or by its rows; give one of them");
    }
    if (table.columns.empty() && table.refusal.empty()) refuse("a table needs columns");
    if (!table.rows.empty() && !std::ranges::all_of(table.columns, is_of_row)) {
      refuse("with rows, each column is NAME=ROLE, and the role is _ or a value that is no sample");
    }
  });
  return table;
}

}  // namespace

HeaderWords::HeaderWords(std::string_view line) {
  const auto is_gap = [](char c) {
    return is_blank(c) || c == ',' || c == ';' || c == '|' || c == '"';
  };
  while (take_while(line, is_gap), !line.empty()) {
    std::string name = name_of_heading(take_while(line, std::not_fn(is_gap)));
    if (name.empty()) continue;
    bits |= std::uint64_t{1} << std::hash<std::string>()(name) % 64;
    names.push_back(std::move(name));
  }
}

Tool read_tool(const std::string& text, const std::string& path) {
  Tool tool{.name = std::filesystem::path(path).stem(), .text = text};
  const auto read_titles = [&](const Value& levels) {
    for (const Value& level : levels.each()) {
      auto& titles = tool.titles.emplace_back();
      for (const Value& item : level.kind == Value::Kind::kMap ? level.items : level.each()) {
        const Value& glob =
            item.kind == Value::Kind::kMap && item.items.size() == 1 ? item.items[0] : item;
        titles.push_back({read_text(glob), glob.key.empty() || glob.key == "titles"
                                               ? ""
                                               : checked_segment(glob.key)});
      }
    }
  };
  const auto read_tables = [&](const Value& list) {
    for (const Value& item : list.each()) tool.tables.push_back(read_table(item, tool));
  };
  try {
    read_keys(read_yaml(text, path), {{"about", read_help},
                                      {"checked", read_help},
                                      {"command", into(tool.command, read_text)},
                                      {"no_first_report", into(tool.no_first_report, read_globs)},
                                      {"since_boot_after", into(tool.since_boot_after, read_globs)},
                                      {"since_boot_when", into(tool.since_boot_when, read_sign)},
                                      {"totals_after", into(tool.totals_after, read_globs)},
                                      {"pass_over", into(tool.pass_over, read_globs)},
                                      {"titles", read_titles},
                                      {"tables", read_tables}});
  } catch (const PlacedError& error) {
    refuse("{}:{}: {}", path, std::max(error.line, 1), error.text);
  }
  if (tool.tables.empty() && tool.totals_after.empty()) {
    refuse("{}:1: it has no tables; fifomux --explain ends with a description to start from", path);
  }
  return tool;
}

UsersTool::UsersTool(std::string path, const std::string& text)
    : path_(std::move(path)), tool_(std::make_shared<const Tool>(read_tool(text, path_))) {}

void UsersTool::persist(Archive& archive) {
  archive(path_);
  const std::string text = archive.pass(tool_ ? tool_->text : "");
  try {
    if (archive.is_loading()) *this = UsersTool(path_, text);
  } catch (const SettingError&) {
    Archive::require(false);
  }
}

}  // namespace fifomux
