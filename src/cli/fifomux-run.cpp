#include <cstdlib>
#include <random>
#include <string>

#include "base/text.hpp"
#include "os/child.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "run/supervisor.hpp"

namespace fifomux::run {
namespace {

int run_command(const Settings& settings) {
  if (settings.action == Settings::Action::kHelp) return print_text(help());
  if (settings.action == Settings::Action::kVersion) {
    return print_text("fifomux-run " FIFOMUX_VERSION "\n");
  }

  std::random_device random;
  const Plan plan = make_plan(settings, fmt::format("fifomux-{:08x}{:08x}", random(), random()));
  if (settings.action == Settings::Action::kRun && !find_program(settings.command.front())) {
    throw SettingError(settings.command.front() +
                       ": there is no such program; give its path, and see that it is executable");
  }
  for (const std::string& note : plan.notes) log::info("{}", note);
  if (settings.action == Settings::Action::kDryRun) return print_text(plan.text());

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
  return run_main("fifomux-run", [&] { return run::run_command(run::read_settings(argc, argv)); });
}
