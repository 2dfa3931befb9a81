#include "run/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <system_error>
#include <utility>

#include "base/number.hpp"
#include "base/words.hpp"
#include "os/child.hpp"
#include "os/process.hpp"
#include "run/program.hpp"
#include "run/wrapper.hpp"

namespace fifomux::run {
namespace {

using namespace std::chrono_literals;

std::int64_t most_keys_of_bpftrace(const TracerCommand& command) {
  for (const std::string name : {"BPFTRACE_MAX_MAP_KEYS", "BPFTRACE_MAP_KEYS_MAX"}) {
    const char* value = std::getenv(name.c_str());
    for (std::size_t at = 0; at < command.first_argument; ++at) {
      if (command.words[at].starts_with(name + '=')) value = &command.words[at][name.size() + 1];
    }
    const std::int64_t keys = value != nullptr ? parse_int64(value).value_or(0) : 0;
    if (keys > 0) return keys;
  }
  return 4096;
}

void add_to_script(Plan& plan, const TracerCommand& command, const Settings& settings) {
  const Program program(command, *plan.workspace);
  const Script script(program.text(), command.language);
  Additions additions =
      additions_to(script, {plan.workspace->token(), settings.every, settings.clears, settings.sums,
                            command.is_json, most_keys_of_bpftrace(command)});
  plan.notes = additions.notes;
  plan.prints_by_itself = additions.prints_by_itself;
  if (additions.clauses.empty()) return;
  TracerCommand changed = program.command_with(script, additions);
  // Other DTraces read their buffers once a second, and short ticks would drift across those reads.
  // Oracle's reads them on demand, and spins if it is given a rate.
  if (additions.has_timer && command.language == Language::kD && settings.every < 4s &&
      !is_linux()) {
    const auto rate = std::max<Duration>(settings.every / 4, 10ms).count();
    changed.add_options(
        {"-x", fmt::format("aggrate={}ms", rate), "-x", fmt::format("switchrate={}ms", rate)});
  }
  plan.command = std::move(changed.words);
  plan.kind = Plan::Kind::kAddedTo;
}

Plan plan_of_script(const Settings& settings, const TracerCommand& command,
                    std::shared_ptr<Workspace> workspace) {
  const bool is_periodic = settings.every != Duration::zero();
  if (command.has_own_output && is_periodic) {
    throw SettingError("--every: the tracer's -o would take its output elsewhere; remove it");
  }
  Plan plan{settings.command};
  if (command.has_own_output || command.sources.empty()) return plan;
  const auto unread = [&](const std::exception& why) {
    plan = plan_as_it_is(settings, false);
    plan.notes.insert(plan.notes.begin(), as_it_is_note(settings, why.what()));
  };
  try {
    plan.workspace = workspace ? std::move(workspace) : std::make_shared<Workspace>();
    add_to_script(plan, command, settings);
  } catch (const SettingError& error) {
    if (is_periodic) throw SettingError(fmt::format("--every: {}", error.what()));
    unread(error);
  } catch (const NotUnderstood& error) {
    unread(error);
  } catch (const std::system_error& error) {
    unread(error);
  }
  if (plan.kind == Plan::Kind::kAsItIs) plan.workspace.reset();
  return plan;
}

}  // namespace

const Words& environment() {
  // Tools in the style of top exit if clear(1) fails, as it does with no TERM or a dumb one.
  static const Words values{"LC_ALL=C", "PYTHONUNBUFFERED=1", "TERM=ansi"};
  return values;
}

std::string Plan::text() const {
  Words words = environment();
  std::ranges::transform(command, std::back_inserter(words), shell_word);
  return fmt::format("{}\n{}", fmt::join(words, " "), workspace ? workspace->listing() : "");
}

std::string as_it_is_note(const Settings& settings, std::string_view why) {
  return fmt::format(
      "{} runs as it is, since {}; so its numbers are read as from a plain pipe, where running "
      "totals, maxima, means and several aggregations need rules to be right",
      settings.command.front(), why);
}

Plan plan_as_it_is(const Settings& settings, bool prints_by_itself) {
  Plan plan{settings.command};
  // DTrace and bpftrace flush their output.
  if (!TracerCommand::of(settings.command) && find_program("stdbuf")) {
    plan.command.insert(plan.command.begin(), {"stdbuf", "-oL"});
  }
  if (settings.every == Duration::zero() || prints_by_itself) return plan;
  plan.interrupt_every = settings.every;
  plan.notes.push_back(
      fmt::format("{} is not read as a DTrace or bpftrace script, so it is started again every {}; "
                  "if it is still "
                  "running then, it is interrupted, and misses what happens while it starts",
                  settings.command.front(), duration_text(settings.every)));
  return plan;
}

Plan make_plan(const Settings& settings, std::shared_ptr<Workspace> workspace) {
  const auto tracer = TracerCommand::of(settings.command);
  return tracer ? plan_of_script(settings, *tracer, std::move(workspace))
                : plan_as_it_is(settings, false);
}

Plan make_plan(const Settings& settings, FileId output) {
  if (settings.as_is) return plan_as_it_is(settings, false);
  if (const auto tracer = TracerCommand::of(settings.command)) {
    return plan_of_script(settings, *tracer, nullptr);
  }
  Plan plan = plan_as_it_is(settings, false);
  try {
    const auto wrapper = Wrapper::of(settings.command);
    if (!wrapper) return plan;
    auto workspace = std::make_shared<Workspace>();
    const Words words = wrapper->command_with_stand_ins(settings, output, *workspace);
    plan.command.resize(plan.command.size() - settings.command.size());
    plan.command.insert(plan.command.end(), words.begin(), words.end());
    plan.kind = Plan::Kind::kWrapper;
    plan.workspace = std::move(workspace);
  } catch (const std::runtime_error& error) {
    plan.notes.push_back(as_it_is_note(settings, error.what()));
  }
  return plan;
}

}  // namespace fifomux::run
