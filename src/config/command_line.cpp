#include "config/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>

#include "base/text.hpp"
#include "config/file.hpp"
#include "config/options.hpp"
#include "config/resolve.hpp"
#include "os/process.hpp"
#include "yaml/messages.hpp"

namespace fifomux {
namespace {

namespace po = boost::program_options;

std::vector<po::option> split_arguments(const std::vector<std::string>& arguments) {
  po::options_description known;
  known.add_options()("config,c", po::value<std::string>())("help,h", "")("version", "");
  std::vector<std::string> flags{"--config", "--help", "--version"};
  for (const Option& option : all_options()) {
    if (option.flag.empty()) continue;
    const std::string names(option.flag);
    option.argument.empty() ? known.add_options()(names.c_str(), "")
                            : known.add_options()(names.c_str(), po::value<std::string>());
    flags.push_back(fmt::format("--{}", option.long_flag()));
  }
  // An abbreviation that works today would break when an option is added.
  const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(arguments).options(known).style(style).run().options;
  } catch (const po::unknown_option& error) {
    const std::string word = error.get_option_name();
    throw SettingError(unknown_word("option", word.substr(0, word.find('=')), flags, "--help"));
  } catch (const po::error& error) {
    throw SettingError(fmt::format("{}; see --help", error.what()));
  }
}

std::string help_row(std::string_view flag, std::string_view argument, std::string_view help) {
  const std::string_view name = take_until(flag, ',');
  const std::string left =
      fmt::format("{:<4}--{} {}", flag.empty() ? "" : fmt::format("-{},", flag), name, argument);
  constexpr std::size_t kWidest = 22;  // a wider flag has a line to itself
  std::string row = left.size() > kWidest
                        ? fmt::format("  {}\n", left)
                        : fmt::format("  {:<23}{}\n", left, take_until(help, '\n'));
  while (!help.empty()) row += fmt::format("  {:<23}{}\n", "", take_until(help, '\n'));
  return row;
}

}  // namespace

CommandLine::CommandLine(Program program, const std::vector<std::string>& arguments)
    : program_(std::move(program)) {
  for (const po::option& given : split_arguments(arguments)) {
    const std::string text = given.value.empty() ? "true" : given.value.front();
    wants_help_ |= given.string_key == "help";
    wants_version_ |= given.string_key == "version";
    if (given.string_key == "config") file_ = text;
    if (given.string_key.empty()) paths_.push_back(text);

    const auto option = std::ranges::find(all_options(), given.string_key, &Option::long_flag);
    if (given.string_key.empty() || option == all_options().end()) continue;
    auto flag = std::ranges::find(flags_, &*option, [](const auto& entry) { return entry.first; });
    if (flag == flags_.end()) flag = flags_.emplace(flag, &*option, Value{Value::Kind::kList});
    if (option->is_repeatable()) {
      flag->second.items.push_back(Value::of(text));
    } else {
      flag->second = Value::of(text);
    }
  }
}

std::string_view CommandLine::default_of(const Option& option) const {
  for (const auto& [key, text] : program_.defaults) {
    if (key == option.key) return text;
  }
  return option.default_text;
}

std::string CommandLine::help() const {
  constexpr std::size_t kHelpWidth = 55;
  std::string text = fmt::format("{}\n\nOptions:\n", program_.synopsis);
  text += help_row("config,c", "FILE", "YAML configuration; see fifomux.yaml(5)");
  for (const Option& option : all_options()) {
    if (option.flag.empty()) continue;
    std::string help(option.help);
    if (const std::string_view usual = default_of(option);
        !usual.empty() && !option.argument.empty()) {
      help +=
          fmt::format("{}({})", help.size() + usual.size() + 3 > kHelpWidth ? '\n' : ' ', usual);
    }
    text += help_row(option.flag, option.argument, help);
  }
  text += help_row("help,h", "", "show this") + help_row("version", "", "show the version");
  return text + fmt::format("\nExamples:\n{}", program_.examples);
}

Config CommandLine::defaults() const {
  Config config;
  for (const Option& option : all_options()) {
    const std::string text = option.key == "source" ? host_name() : std::string(default_of(option));
    if (!text.empty()) config.changes.push_back(make_change(option, Value::of(text), "default"));
  }
  return config;
}

void CommandLine::finish(Config& config) const {
  Changes flags;
  for (const auto& [option, value] : flags_) {
    flags.push_back(make_change(*option, value, fmt::format("--{}", option->long_flag())));
  }
  check_together(flags);
  config.changes.insert(config.changes.end(), flags.begin(), flags.end());
  for (const auto& change : config.changes) {
    if (change->set_daemon) change->set_daemon(config.daemon);
  }
  if (const auto grown = grown_default(config.changes, "limits.zone_memory", "limits.zone_series",
                                       config.daemon.zone_series)) {
    config.changes.emplace_back(grown)->set_daemon(config.daemon);
  }
  if (!paths_.empty()) config.inputs.clear();
  for (const std::string& path : paths_) config.inputs.push_back({path});
  check_rules(config);
}

Config CommandLine::load() const {
  Config config = defaults();
  if (!file_.empty()) read_config_file(file_, config);
  finish(config);
  return config;
}

Config CommandLine::load_text(const std::string& text) const {
  Config config = defaults();
  read_config_text(text, "config", config);
  finish(config);
  return config;
}

}  // namespace fifomux
