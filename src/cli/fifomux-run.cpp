#include <fcntl.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "base/text.hpp"
#include "os/child.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "run/plan.hpp"
#include "run/script/cues.hpp"
#include "run/supervisor.hpp"
#include "run/wrapper.hpp"

namespace fifomux::run {
namespace {

/// Reads the script that a wrapper gives its tracer, and becomes that tracer.
[[noreturn]] void stand_in(Settings settings, const StandIn& given) {
  const auto command = TracerCommand::of(settings.command);
  if (!given.has_our_output || !command || command->sources.empty() || command->has_own_output) {
    replace_process(settings.command);
  }
  const auto workspace = std::make_shared<Workspace>(given.token, given.directory);
  const auto say = [&](std::string_view words) {
    print_text(fmt::format("{}{} {}\n", '\0', given.token, words));
  };
  // The program may be a here-document, which can be read only once.
  const std::string path =
      command->sources[0].given == "-" ? "/dev/stdin" : command->sources[0].given;
  const bool is_descriptor = command->sources.size() == 1 && command->sources[0].is_file() &&
                             (path.starts_with("/dev/") || path.starts_with("/proc/"));
  const Fd file(is_descriptor ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
  if (std::string text; file && read_all(file.get(), text)) {
    TracerCommand regular = *command;
    regular.replace_sources({workspace->write("stdin", text)});
    settings.command = regular.words;
  }
  Plan plan;
  try {
    plan = make_plan(settings, workspace);
  } catch (const SettingError& error) {
    plan = {.command = settings.command,
            .interrupt_every = settings.every,
            .notes = {as_it_is_note(settings, error.what())}};
  }
  if (plan.interrupt_every == Duration::zero()) {
    say(plan.kind == Plan::Kind::kAddedTo ? cue::kAddedTo : cue::kRead);
  }
  for (const std::string& note : plan.notes) say(std::string(cue::kNote) + note);
  replace_process(plan.command);
}

int run_command(const Settings& settings) {
  if (settings.action == Settings::Action::kHelp) return print_text(help());
  if (settings.action == Settings::Action::kVersion) {
    return print_text("fifomux-run " FIFOMUX_VERSION "\n");
  }
  if (const auto given = StandIn::take_from_environment()) stand_in(settings, *given);

  for (std::string_view value : environment()) {
    const std::string name(take_until(value, '='));
    ::setenv(name.c_str(), std::string(value).c_str(), 1);
  }
  if (settings.action == Settings::Action::kDryRun) {
    const Plan plan = make_plan(settings, FileId());
    for (const std::string& note : plan.notes) log::info("{}", note);
    return print_text(plan.text());
  }
  if (!find_program(settings.command.front())) {
    throw SettingError(settings.command.front() +
                       ": there is no such program; give its path, and see that it is executable");
  }
  return supervise(settings);
}

}  // namespace
}  // namespace fifomux::run

int main(int argc, char** argv) {
  using namespace fifomux;
  reserve_standard_descriptors();
  return run_main("fifomux-run", [&] { return run::run_command(run::read_settings(argc, argv)); });
}
