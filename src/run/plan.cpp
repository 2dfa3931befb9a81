#include "run/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "base/number.hpp"
#include "base/text.hpp"
#include "os/child.hpp"
#include "run/clauses.hpp"
#include "run/tracer_command.hpp"

namespace fifomux::run {
namespace {

using namespace std::chrono_literals;

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char c) {
    return is_alphanumeric(c) || std::string_view("+,-./:=@_").find(c) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

void insert_words(std::vector<std::string>& words, std::size_t at,
                  const std::vector<std::string>& added) {
  words.insert(words.begin() + static_cast<std::ptrdiff_t>(at), added.begin(), added.end());
}

void add_to_dtrace(TracerCommand& command, const Script& script, Timing timing, Cues& cues) {
  const DClauses clauses = d_clauses(script, timing, cues);
  insert_words(command.words, command.sources.back().word + 1, {"-n", clauses.after});
  std::vector<std::string> first;
  // Each program must otherwise refer to the last argument.
  if (command.has_operands) first = {"-x", "argref"};
  // By default DTrace reads its buffers once a second, and short ticks would drift across those
  // reads.
  if (timing.every < 4s) {
    const auto rate = std::max<Duration>(timing.every / 4, 10ms).count();
    insert_words(
        first, first.size(),
        {"-x", fmt::format("aggrate={}ms", rate), "-x", fmt::format("switchrate={}ms", rate)});
  }
  insert_words(first, first.size(), {"-n", clauses.before});
  insert_words(command.words, command.first_argument, first);
}

std::size_t most_keys_of_bpftrace() {
  for (const char* name : {"BPFTRACE_MAX_MAP_KEYS", "BPFTRACE_MAP_KEYS_MAX"}) {
    const char* value = std::getenv(name);
    const std::int64_t keys = value != nullptr ? parse_int64(value).value_or(0) : 0;
    if (keys > 0) return static_cast<std::size_t>(keys);
  }
  return 4096;
}

void add_to_bpftrace(TracerCommand& command, const std::string& text, const Script& script,
                     Timing timing, Cues& cues) {
  constexpr Bytes kLongestArgument = 128 * kKiB;
  const TracerCommand::Source source = command.sources.front();
  std::string& word = command.words[source.word];
  word = word.substr(0, source.offset) + bpftrace_program(text, script, timing, cues);
  if (word.size() >= kLongestArgument) {
    throw SettingError(
        "--every: the script is too long to be an argument; make it print by itself");
  }
  // If the script sets its own limit, we do not know it.
  if (text.find("max_map_keys") == std::string::npos) cues.most_keys = most_keys_of_bpftrace();
  if (!source.is_operand) return;
  const std::string program = word;
  command.words.erase(command.words.begin() + static_cast<std::ptrdiff_t>(source.word));
  insert_words(command.words, command.first_argument, {"-e", program});
}

void add_clause(Plan& plan, TracerCommand command, Timing timing) {
  if (command.has_own_output) {
    throw SettingError("--every: the tracer's -o would take its output elsewhere; remove it");
  }
  const std::string text = command.program();
  const Script script(text);
  if (script.prints_while_running) {
    plan.notes.emplace_back("the script already prints as it runs, so --every leaves it alone");
    return;
  }
  if (!script.scratch.empty()) {
    plan.notes.push_back(fmt::format("not printed, as the script resets it while it runs: @{}",
                                     fmt::join(script.scratch, ", @")));
  }
  if (script.aggregations.empty()) {
    plan.notes.emplace_back("the script has no aggregation to print, so --every leaves it alone");
    return;
  }
  if (command.tool == TracerCommand::Tool::kDtrace) {
    add_to_dtrace(command, script, timing, plan.cues);
  } else {
    add_to_bpftrace(command, text, script, timing, plan.cues);
  }
  plan.command = std::move(command.words);
}

}  // namespace

std::string Plan::text() const {
  std::vector<std::string> words = environment;
  std::ranges::transform(command, std::back_inserter(words), shell_word);
  return fmt::format("{}\n", fmt::join(words, " "));
}

Plan make_plan(const Settings& settings, const std::string& token) {
  // Tools in the style of top exit if clear(1) fails, as it does with no TERM or a dumb one.
  Plan plan{.environment = {"LC_ALL=C", "PYTHONUNBUFFERED=1", "TERM=ansi"},
            .command = settings.command,
            .cues = {.token = token}};
  const bool is_periodic = settings.every != Duration::zero();
  // DTrace and bpftrace flush their output, so they need no stdbuf.
  if (const auto tracer = TracerCommand::of(settings.command)) {
    if (is_periodic) add_clause(plan, *tracer, {settings.every, settings.clears});
    return plan;
  }
  if (find_program("stdbuf")) insert_words(plan.command, 0, {"stdbuf", "-oL"});
  plan.interrupt_every = settings.every;
  if (is_periodic) {
    plan.notes.push_back(fmt::format(
        "{} is not a DTrace or bpftrace script, so it is started again every {}; if it is still "
        "running then, it is interrupted, and misses what happens while it starts",
        settings.command.front(), duration_text(settings.every)));
  }
  return plan;
}

}  // namespace fifomux::run
