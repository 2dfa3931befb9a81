#include <cstdlib>
#include <exception>
#include <random>
#include <string>

#include "metric/text.hpp"
#include "os/child.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "run/supervisor.hpp"

namespace fifomux::run {
namespace {

int print(std::string_view text) { return write_all(STDOUT_FILENO, text) ? 0 : 1; }

int run_command(const Settings& settings) {
  if (settings.action == Settings::Action::kHelp) return print(help());
  if (settings.action == Settings::Action::kVersion) {
    return print("fifomux-run " FIFOMUX_VERSION "\n");
  }

  std::random_device random;
  const Plan plan = make_plan(settings, fmt::format("fifomux-{:08x}{:08x}", random(), random()));
  if (settings.action == Settings::Action::kRun && !find_program(settings.command.front())) {
    throw SettingError(settings.command.front() +
                       ": there is no such program; give its path, and see that it is executable");
  }
  for (const std::string& note : plan.notes) log::info("{}", note);
  if (settings.action == Settings::Action::kDryRun) return print(plan.text());

  for (std::string_view value : plan.environment) {
    const std::string name(take_until(value, '='));
    ::setenv(name.c_str(), std::string(value).c_str(), 1);
  }
  return supervise(settings, plan);
}

}  // namespace
}  // namespace fifomux::run

int main(int argc, char** argv) {
  using namespace fifomux;
  reserve_standard_descriptors();
  log::set_program("fifomux-run");
  int status = 1;
  try {
    status = run::run_command(run::read_settings(argc, argv));
  } catch (const SettingError& error) {
    log::error("{}", error.what());
    status = 2;
  } catch (const std::exception& error) {
    log::error("{}", error.what());
  }
  log::flush();
  return status;
}
