#include "parse/table/toolbox.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "base/memory.hpp"
#include "base/words.hpp"

namespace fifomux::table {
namespace {

/// Reading all our files would take longer than most short inputs do. So one is read only when it
/// is needed, which a glance at its text shows: a header is one line, and globs are in single
/// quotes.
class BuiltIn {
 public:
  explicit BuiltIn(const ToolFile& of) : file(of) {
    for (std::string_view text = file.text; !text.empty();) {
      std::string_view line = trim(take_until(text, '\n'));
      if (take(line, "- header: ")) headers.emplace_back(line);
      if (take(line, "command: ")) command = line;
      while (take_until(line, '\''), contains(line, "'")) {
        const std::string_view quoted = take_until(line, '\'');
        if (!contains(quoted, "=")) globs.emplace_back(quoted);
      }
    }
  }

  const Tool& tool() {
    const MemoryScope shared = MemoryScope::uncharged();
    if (!tool_) tool_ = read_tool(std::string(file.text), std::string(file.name) + ".yaml");
    return *tool_;
  }

  ToolFile file;
  std::vector<HeaderWords> headers;
  Globs globs;
  std::string_view command;

 private:
  std::optional<Tool> tool_;
};

std::vector<BuiltIn>& built_in_tools() {
  static std::vector<BuiltIn> all = [] {
    const MemoryScope shared = MemoryScope::uncharged();
    return std::vector<BuiltIn>(built_in_tool_files().begin(), built_in_tool_files().end());
  }();
  return all;
}

/// The user's tools, and those of ours that pass the `glance`. One of the user's hides ours of the
/// same name.
template <typename Glance>
std::vector<const Tool*> allowed_tools(const ParseSettings& settings, Glance glance) {
  std::vector<const Tool*> tools;
  const auto is_allowed = [&](std::string_view name) {
    return settings.tool.empty() || settings.tool == name;
  };
  for (const UsersTool& each : settings.tools) {
    if (is_allowed(each.tool().name)) tools.push_back(&each.tool());
  }
  for (BuiltIn& each : built_in_tools()) {
    if (is_allowed(each.file.name) && (!settings.tool.empty() || glance(each)) &&
        std::ranges::count(tools, each.file.name, &Tool::name) == 0) {
      tools.push_back(&each.tool());
    }
  }
  return tools;
}

bool is_among_flags(const std::string& flag, std::string_view word) {
  const bool are_letters = flag.size() == 2 && word.starts_with('-') && !word.starts_with("--");
  return are_letters ? contains(word.substr(1), flag.substr(1)) : word == flag;
}

}  // namespace

bool is_users(const Tool* tool, const ParseSettings& settings) {
  return std::ranges::any_of(settings.tools, [=](auto& each) { return &each.tool() == tool; });
}

bool matches(const std::string& glob, std::string_view line) {
  // A glob with several stars can take long to fail.
  constexpr std::size_t kLongest = 256;
  line = trim_left(line.substr(0, line.find_last_not_of(' ') + 1));
  return !line.empty() && line.size() <= kLongest &&
         (glob[0] == line[0] || contains("*?[\\", {glob.data(), 1})) && glob_matches(glob, line);
}

bool matches(const Globs& globs, std::string_view line) {
  return std::ranges::any_of(globs, [=](const std::string& glob) { return matches(glob, line); });
}

std::vector<std::string> names_of_tools(const ParseSettings& settings) {
  std::vector<std::string> names{std::string(ParseSettings::kNoTool)};
  for (const UsersTool& each : settings.tools) names.push_back(each.tool().name);
  for (const ToolFile& file : built_in_tool_files()) names.emplace_back(file.name);
  return names;
}

const Tool* tool_named(std::string_view name, const ParseSettings& settings) {
  if (name.empty()) return nullptr;
  const auto tools = allowed_tools(settings, [=](auto& each) { return each.file.name == name; });
  const auto found = std::ranges::find(tools, name, &Tool::name);
  return found != tools.end() ? *found : nullptr;
}

std::vector<KnownTable> tables_under(std::string_view header, const Tool* titled,
                                     const ParseSettings& settings) {
  const HeaderWords words(header);
  const auto& names = words.names;
  const auto glance = [&](const BuiltIn& each) {
    return (titled != nullptr && titled->name == each.file.name) ||
           std::ranges::any_of(each.headers, [&](auto& own) { return own.are_among(words); });
  };
  using Rank = std::tuple<bool, bool, bool, std::ptrdiff_t, std::ptrdiff_t>;
  std::vector<std::pair<Rank, KnownTable>> ranked;
  for (const Tool* tool : allowed_tools(settings, glance)) {
    for (const ToolTable& table : tool->tables) {
      const bool is_whole = table.header.names.empty() ? tool == titled && table.rows.empty()
                                                       : table.header.are_among(words);
      if (!is_whole && settings.tool.empty()) continue;
      const std::ptrdiff_t unknown = std::ranges::count_if(
          names, [&](const std::string& name) { return !table.headings.contains(name); });
      const bool takes_any =
          std::ranges::count(table.columns, HeadingRule::kTheRest, &ToolColumn::heading) > 0;
      // Columns come and go between versions, but a header with many others is another tool's.
      const std::ptrdiff_t most = std::ssize(names) / (settings.tool.empty() ? 3 : 2);
      // So is one of a few common words with any other, unless the user says otherwise.
      const bool is_telling = unknown == 0 || std::ssize(names) - unknown > 4 ||
                              !settings.tool.empty() || is_users(tool, settings);
      if (table.rows.empty() && ((unknown <= most && is_telling) || (is_whole && takes_any))) {
        ranked.push_back({{!is_users(tool, settings), !is_whole, tool != titled, unknown,
                           -std::ssize(table.header.names)},
                          {tool, &table}});
      }
    }
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });
  std::vector<KnownTable> tables(ranked.size());
  std::ranges::transform(ranked, tables.begin(), [](const auto& each) { return each.second; });
  return tables;
}

bool is_users_header(std::string_view line, const ParseSettings& settings) {
  const auto has_number = [](const UsersTool& each) { return each.tool().has_numbers_in_header; };
  return std::ranges::any_of(settings.tools, has_number) &&
         std::ranges::any_of(tables_under(line, nullptr, settings),
                             [&](const KnownTable& each) { return is_users(each.tool, settings); });
}

std::vector<const Tool*> tools_that_may_print(std::string_view line,
                                              const ParseSettings& settings) {
  return allowed_tools(settings, [=](const BuiltIn& each) { return matches(each.globs, line); });
}

std::string command_without_first_report(std::span<const std::string> command) {
  std::vector<std::string_view> words;
  for (std::string_view argument : command) {  // which may be a whole line for a shell
    while (!(argument = trim_left(argument)).empty()) {
      const std::size_t size =
          std::clamp<std::size_t>(argument.find_first_of(" \t\n;|&"), 1, argument.size());
      words.push_back(argument.substr(0, size));
      argument.remove_prefix(size);
    }
  }
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string_view name = word->substr(word->rfind('/') + 1);
    const auto end = std::find_if(word, words.end(), [](std::string_view each) {
      return each.find_first_of(";|&") != kNowhere;
    });
    // With no interval, the one report is since boot whatever the flags.
    if (std::none_of(word, end, is_number)) continue;
    for (BuiltIn& each : built_in_tools()) {
      if (name.empty() || each.command != name) continue;
      const auto& flags = each.tool().no_first_report;
      if (std::find_first_of(flags.begin(), flags.end(), word, end, is_among_flags) !=
          flags.end()) {
        return std::string(name);
      }
    }
  }
  return {};
}

}  // namespace fifomux::table
