#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "cli/connection.hpp"
#include "cli/top.hpp"
#include "os/log.hpp"
#include "os/process.hpp"

namespace fifomux {
namespace {

constexpr std::string_view kHelp =
    R"(Usage: fifomuxctl [--control SOCKET] status [--json] | top | tap NAME | reload

Talks to a fifomux that was started with --control.

Commands:
  status [--json]   inputs and sinks; exits with 1 if something is wrong
  top               live view of the inputs, their series and their histograms
  tap NAME          what each line of one input is taken for, and its points
  reload            reads the configuration again, and says if it was taken

Options:
      --control SOCKET   ($FIFOMUX_CONTROL, or )" FIFOMUX_CONTROL_SOCKET R"()
  -h, --help             show this
      --version          show the version

Examples:
  fifomuxctl status
  fifomuxctl tap web1/intr.cpu
)";

struct Arguments {
  std::string socket = FIFOMUX_CONTROL_SOCKET;
  bool json = false;
  std::vector<std::string> words;
};

Arguments read_arguments(const std::vector<std::string>& given) {
  Arguments arguments;
  if (const char* socket = std::getenv("FIFOMUX_CONTROL")) arguments.socket = socket;
  for (auto word = given.begin(); word != given.end(); ++word) {
    if (*word == "-h" || *word == "--help" || *word == "--version") return {.words = {*word}};
    if (*word == "--json") {
      arguments.json = true;
    } else if (word->starts_with("--control=")) {
      arguments.socket = word->substr(word->find('=') + 1);
    } else if (*word == "--control" && word + 1 != given.end()) {
      arguments.socket = *++word;
    } else if (word->starts_with('-')) {
      throw SettingError(fmt::format("\"{}\" is unknown or lacks its value; see --help", *word));
    } else {
      arguments.words.push_back(*word);
    }
  }
  return arguments;
}

/// Copies the answer to stdout, and returns the exit status.
int relay(Connection connection) {
  do {
    if (!write_all(STDOUT_FILENO, connection.take_all())) break;
  } while (connection.read());
  return connection.healthy() ? 0 : 1;
}

int run_control(const Arguments& arguments) {
  const auto is = [&](std::string_view command, std::size_t operands = 0) {
    return arguments.words.size() == operands + 1 && arguments.words[0] == command &&
           (!arguments.json || command == "status");
  };
  if (is("-h") || is("--help")) return print_text(kHelp);
  if (is("--version")) return print_text("fifomuxctl " FIFOMUX_VERSION "\n");
  if (is("status")) return relay({arguments.socket, arguments.json ? "json" : "status"});
  if (is("reload")) return relay({arguments.socket, "reload"});
  if (is("top")) {
    run_top(arguments.socket);
    return 0;
  }
  if (!is("tap", 1)) {
    throw SettingError("give one of status [--json], top, tap NAME, reload; see --help");
  }
  Connection connection(arguments.socket, "tap " + arguments.words[1]);
  log::info("tapping {}; Ctrl-C ends", arguments.words[1]);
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
