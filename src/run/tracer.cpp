#include "run/tracer.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "base/words.hpp"
#include "os/fifo.hpp"
#include "os/log.hpp"
#include "parse/table/toolbox.hpp"

namespace fifomux::run {
namespace {

using namespace std::chrono_literals;

// How long the rest of a pipeline gets for its output, once the command itself has exited.
constexpr auto kGraceOfChildren = 2s;
// A tracer that has run this long has compiled its script.
constexpr auto kLongestStart = 1min;
constexpr int kPipeSize = 256 * 1024;
constexpr std::size_t kTailSize = 1024;

/// Nothing that we add is a reason for this, and the probe may be there at the next try.
bool is_of_missing_probe(std::string_view error) {
  return std::ranges::any_of(std::array{"match any probes", "failed to grab", "No probes to attach",
                                        "No matches for", "racepoint not found"},
                             [=](std::string_view words) { return contains(error, words); });
}

}  // namespace

Tracer::Tracer(Loop& loop, Child& child, Marker& marker, const Settings& settings, const Plan& plan,
               Pipe output)
    : loop_(loop),
      child_(child),
      marker_(marker),
      settings_(settings),
      plan_(plan),
      output_{{}, {loop, [this](short) { read(output_); }}},
      errors_{{}, {loop, [this](short) { read(errors_); }}},
      deadline_(loop, [this] { on_deadline(); }),
      stall_(loop, [this] { marker_.release_lines(); }),
      start_up_(loop, [this] { release_errors(); }) {
  const auto open = [](Output& ours, Pipe pipe) {
    set_blocking(pipe.write_end.get());
    ours.pipe = std::move(pipe.read_end);
    ours.watch.set(ours.pipe.get(), POLLIN);
    return std::move(pipe.write_end);
  };
  const Fd out = open(output_, std::move(output));
  const Fd apart = settings.merges_errors ? Fd() : open(errors_, Pipe());
  enlarge_pipe(out.get(), kPipeSize);
  child.start(plan.command, out.get(), settings.merges_errors ? out.get() : apart.get());
  marker.start({child.pid(), table::command_without_first_report(settings.command)},
               plan.workspace ? plan.workspace->token() : "", loop_.moment());
  if (plan.workspace) start_up_.set_after(kLongestStart);
}

bool Tracer::is_starting() const {
  const CueReader::Progress& progress = marker_.cues().progress();
  return start_up_.active() && !progress.has_begun &&
         (plan_.kind == Plan::Kind::kAddedTo || progress.is_added_to);
}

/// A script that has compiled prints a cue at its exit, whatever its status.
bool Tracer::may_be_our_fault(const Child::Exit& exit) const {
  if (cause_ != mark::End::Cause::kItself ||
      std::ranges::any_of(held_errors_, is_of_missing_probe)) {
    return false;
  }
  if (!is_starting()) {
    // A shell's statuses for a command that it cannot run, as a stand-in under a noexec mount.
    return plan_.kind == Plan::Kind::kWrapper && (exit.status == 126 || exit.status == 127) &&
           !marker_.cues().progress().is_read;
  }
  // A wrapper may hide its tracer's status.
  return exit.status != 0 || exit.signal == SIGABRT || exit.signal == SIGSEGV ||
         (exit.signal == 0 && plan_.kind == Plan::Kind::kWrapper && !held_errors_.empty());
}

/// Returns whether more may be waiting.
bool Tracer::read(Output& output) {
  static std::array<char, kPipeSize> buffer;
  if (!output.pipe) return false;
  const ssize_t size = ::read(output.pipe.get(), buffer.data(), buffer.size());
  if (size > 0) {
    const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
    &output == &output_ ? take_output(bytes) : take_errors(bytes);
  } else if (size == 0 || !would_block()) {
    output.watch.stop();
    output.pipe.reset();
    if (exit_ && !output_.pipe && !errors_.pipe) deadline_.set(loop_.now());
  }
  return size > 0;
}

void Tracer::take_output(std::string_view bytes) {
  marker_.feed(bytes, loop_.moment());
  if (!is_starting()) release_errors();
  const auto deadline = marker_.deadline();
  deadline ? stall_.set(*deadline) : stall_.stop();
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kTailSize));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailSize));
}

void Tracer::take_errors(std::string_view bytes) {
  constexpr std::size_t kLongestLine = 4096;
  constexpr std::size_t kMostHeld = 1000;
  while (!bytes.empty()) {
    const bool ends = bytes.find('\n') != std::string_view::npos;
    error_line_ += take_until(bytes, '\n').substr(0, kLongestLine - error_line_.size());
    if (!ends) return;
    std::string line = std::exchange(error_line_, {});
    held_errors_.push_back(plan_.workspace ? plan_.workspace->as_of_user(std::move(line))
                                           : std::move(line));
    if (!is_starting() || held_errors_.size() > kMostHeld) release_errors();
  }
}

void Tracer::release_errors() {
  for (const std::string& line : std::exchange(held_errors_, {})) {
    has_dropped_keys_ |= contains(line, " aggregation drop");
    log::write_line(line);
    marker_.message(line, loop_.moment());
  }
}

void Tracer::ask_to_end(int signal, mark::End::Cause cause) {
  // A command that has already exited by itself keeps that as its cause.
  if (exit_ && cause_ != mark::End::Cause::kItself) cause_ = cause;
  if (exit_) return;
  // A second signal would make DTrace skip its final output.
  if (!is_ending() || signal == SIGKILL) child_.signal_group(signal);
  cause_ = cause;
  is_killed_ |= signal == SIGKILL;
  // The kernel may still have to take its probes out.
  is_killed_
      ? deadline_.set_after(child_.may_signal() ? std::max<Duration>(settings_.stop_timeout, 1min)
                                                : kGraceOfChildren)
      : deadline_.set_no_later_than(loop_.now() + settings_.stop_timeout);
}

void Tracer::check() {
  if (exit_ || !(exit_ = child_.check())) return;
  const bool is_open = output_.pipe || errors_.pipe;
  // A wrapper dies of the signal at once, while its tracer has yet to print.
  if (is_open && is_ending() && !is_killed_ && marker_.cues().progress().is_read) return;
  deadline_.set_after(is_open ? kGraceOfChildren : 0s);
}

void Tracer::on_deadline() {
  if (exit_) return finish();
  if (is_killed_) {
    log::error("process {} cannot be killed, and is left{}", child_.pid(),
               child_.may_signal() ? "" : "; run fifomux-run with its privileges");
    child_.abandon();
    exit_ = {0, SIGKILL};
    return finish();
  }
  log::warning(
      "the command has not ended within {} of the signal, and is killed; if it needs longer, raise "
      "--stop-timeout",
      duration_text(settings_.stop_timeout));
  ask_to_end(SIGKILL, cause_);
}

void Tracer::finish() {
  child_.kill_all();
  // A writer that has escaped us could keep the pipe full for ever.
  for (Output* output : {&output_, &errors_}) {
    for (int reads = 0; reads < 4 && read(*output);) ++reads;
    output->watch.stop();
  }
  if (!error_line_.empty()) take_errors("\n");
  stall_.stop();
  deadline_.stop();
  const Child::Exit exit = exit_.value_or(Child::Exit());
  marker_.release_lines();
  if (may_be_our_fault(exit)) {
    const auto error = std::ranges::find_if(held_errors_, [](const std::string& line) {
      return contains(line, "failed") || contains(line, ": ERROR");
    });
    refusal_ = error != held_errors_.end() ? *error : mark::End{exit.status, exit.signal}.text();
    cause_ = mark::End::Cause::kRenewal;
  } else {
    release_errors();
  }
  start_up_.stop();
  marker_.end(end_.emplace(mark::End{exit.status, exit.signal, cause_}), loop_.moment());
}

std::vector<std::string> Tracer::last_lines() const {
  constexpr std::size_t kShown = 3;
  std::vector<std::string> lines;
  for (std::string_view rest = tail_; settings_.merges_errors && !rest.empty();) {
    if (const std::string_view line = take_until(rest, '\n');
        !line.empty() && !marker_.cues().has_cue(line)) {
      lines.push_back(plan_.workspace ? plan_.workspace->as_of_user(std::string(line))
                                      : std::string(line));
    }
    if (lines.size() > kShown) lines.erase(lines.begin());
  }
  return lines;
}

}  // namespace fifomux::run
