#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "cli/connection.hpp"
#include "cli/profile.hpp"
#include "cli/top.hpp"
#include "os/log.hpp"
#include "os/process.hpp"

namespace fifomux {
namespace {

constexpr std::string_view kHelp =
    R"(Usage: fifomuxctl [--control SOCKET] COMMAND

Talks to a fifomux that was started with --control.

Commands:
  status [--json]   inputs and sinks; exits with 1 if something is wrong
  top [- OPTIONS]   series, heat maps and flame graphs, now and earlier; with -,
                    of standard input, which is read by fifomux's OPTIONS
  profile NAME      the stacks that one input has printed
  tap NAME          what each line of one input is taken for, and its points
  reload            reads the configuration again, and says if it was taken

Options:
      --control SOCKET   ($FIFOMUX_CONTROL, or )" FIFOMUX_CONTROL_SOCKET R"()
  -h, --help             show this
      --version          show the version

Options of profile:
      --aggregation A    which, if several have stacks
      --last DUR         only so long a time (all that is remembered)
      --ago DUR          a time that ended so long ago
      --format folded|pprof  (folded)

Examples:
  fifomuxctl status
  fifomuxctl tap web1/intr.cpu
  fifomuxctl profile oncpu --last 5m | flamegraph.pl > oncpu.svg
  dtrace -n 'profile-97 { @[stack()] = count(); }' | fifomuxctl top -
)";

using Words = std::vector<std::string>;

struct Arguments {
  /// Removes the option, so that those which are left are known not to suit the command.
  std::optional<std::string> take(const std::string& option) {
    const auto found = options.extract(option);
    return found ? std::optional(found.mapped()) : std::nullopt;
  }
  std::optional<Duration> take_duration(const std::string& option) {
    try {
      const auto text = take(option);
      return text ? std::optional(parse_duration(*text)) : std::nullopt;
    } catch (const SettingError& error) {
      throw SettingError(option + ": " + error.what());
    }
  }
  void expect_no_other() const {
    if (options.empty()) return;
    throw SettingError(
        fmt::format("{} is no option of {}; see --help", options.begin()->first, words[0]));
  }

  Words words;
  std::map<std::string, std::string> options;
  Words of_fifomux;  // after a -
};

Arguments read_arguments(const Words& given) {
  Arguments arguments;
  for (auto word = given.begin(); word != given.end(); ++word) {
    if (*word == "-h" || *word == "--help" || *word == "--version") return {.words = {*word}};
    const std::string name = word->substr(0, word->find('='));
    const auto with_values = {"--control", "--aggregation", "--last", "--ago", "--format"};
    const bool has_value = std::ranges::count(with_values, name) > 0;
    if (!arguments.words.empty() && arguments.words.back() == "-") {
      arguments.of_fifomux.push_back(*word);
    } else if (*word == "--json") {
      arguments.options[name];
    } else if (has_value && (name != *word || word + 1 != given.end())) {
      arguments.options[name] = name != *word ? word->substr(name.size() + 1) : *++word;
    } else if (word->starts_with('-') && *word != "-") {
      throw SettingError(fmt::format("\"{}\" is unknown or lacks its value; see --help", *word));
    } else {
      arguments.words.push_back(*word);
    }
  }
  return arguments;
}

int print_profile(const std::string& socket, Arguments& arguments) {
  const std::string& name = arguments.words[1];
  const Profile::Request request{arguments.take("--aggregation"), arguments.take_duration("--last"),
                                 arguments.take_duration("--ago").value_or(Duration::zero())};
  const std::string format = arguments.take("--format").value_or("folded");
  arguments.expect_no_other();
  if (format != "folded" && format != "pprof") {
    throw SettingError(fmt::format("--format: \"{}\" is not one of folded, pprof", format));
  }
  if (format == "pprof" && ::isatty(STDOUT_FILENO) != 0) {
    throw SettingError("pprof is binary; redirect it to a file");
  }
  Timeline timeline;
  timeline.update(history_source(socket, name));
  const Profile profile(name, timeline, request);
  if (profile.lacks_start) {
    log::warning("{}: its history has only {} of that time", name,
                 duration_text(std::chrono::round<std::chrono::seconds>(profile.span.end -
                                                                        profile.span.begin)));
  }
  if (write_all(STDOUT_FILENO, format == "pprof" ? profile.pprof() : profile.folded()) ||
      errno == EPIPE) {
    return 0;
  }
  throw std::runtime_error("the profile cannot be written: " + error_text());
}

/// Copies the answer to stdout, and returns the exit status.
int relay(Connection connection) {
  do {
    if (!write_all(STDOUT_FILENO, connection.take_all())) break;
  } while (connection.read());
  return connection.healthy() ? 0 : 1;
}

int run_control(Arguments arguments) {
  const Words& words = arguments.words;
  const auto is = [&](std::string_view command, std::size_t operands = 0) {
    return words.size() == operands + 1 && words[0] == command;
  };
  if (is("-h") || is("--help")) return print_text(kHelp);
  if (is("--version")) return print_text("fifomuxctl " FIFOMUX_VERSION "\n");
  const bool is_top = is("top") || words == Words{"top", "-"};
  if (!is("status") && !is("reload") && !is_top && !is("tap", 1) && !is("profile", 1)) {
    throw SettingError("give one of status, top [-], profile NAME, tap NAME, reload; see --help");
  }
  const char* variable = std::getenv("FIFOMUX_CONTROL");
  const std::string socket =
      arguments.take("--control").value_or(variable != nullptr ? variable : FIFOMUX_CONTROL_SOCKET);
  if (is("profile", 1)) return print_profile(socket, arguments);
  const bool is_json = is("status") && arguments.take("--json");
  arguments.expect_no_other();
  if (is_top) {
    is("top") ? run_top(socket) : run_top_of_stdin(arguments.of_fifomux);
    return 0;
  }
  if (!is("tap", 1)) return relay({socket, is_json ? "json" : words[0]});
  Connection connection(socket, "tap " + words[1]);
  log::info("tapping {}; Ctrl-C ends", words[1]);
  connection.remove_timeout();
  return relay(std::move(connection));
}

}  // namespace
}  // namespace fifomux

int main(int argc, char** argv) {
  using namespace fifomux;
  std::signal(SIGPIPE, SIG_IGN);
  return run_main("fifomuxctl", [&] {
    return run_control(read_arguments({argv + 1, argv + argc}));
  });
}
