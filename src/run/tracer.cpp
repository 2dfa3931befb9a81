#include "run/tracer.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "base/text.hpp"
#include "os/fifo.hpp"
#include "os/log.hpp"

namespace fifomux::run {
namespace {

using namespace std::chrono_literals;

// How long the command gets for its final output after a signal. DTrace takes seconds to resolve
// many stacks.
constexpr auto kGrace = 10s;
// The same for the rest of a pipeline, once the command itself has exited.
constexpr auto kGraceOfChildren = 2s;
constexpr int kPipeSize = 256 * 1024;
constexpr std::size_t kTailSize = 1024;

}  // namespace

Tracer::Tracer(Loop& loop, Child& child, Marker& marker, const std::vector<std::string>& command,
               bool merges_errors)
    : loop_(loop),
      child_(child),
      marker_(marker),
      merges_errors_(merges_errors),
      output_{{}, {loop, [this](short) { read(output_); }}},
      errors_{{}, {loop, [this](short) { read(errors_); }}},
      deadline_(loop, [this] { on_deadline(); }),
      stall_(loop, [this] { marker_.release_lines(); }) {
  const auto open = [](Output& output) {
    Pipe pipe;
    set_blocking(pipe.write_end.get());
    output.pipe = std::move(pipe.read_end);
    output.watch.set(output.pipe.get(), POLLIN);
    return std::move(pipe.write_end);
  };
  const Fd out = open(output_);
  const Fd apart = merges_errors ? Fd() : open(errors_);
  enlarge_pipe(out.get(), kPipeSize);
  child.start(command, out.get(), merges_errors ? out.get() : apart.get());
  marker.start(child.pid(), loop_.moment());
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
  const auto deadline = marker_.deadline();
  deadline ? stall_.set(*deadline) : stall_.stop();
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kTailSize));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailSize));
}

void Tracer::take_errors(std::string_view bytes) {
  constexpr std::size_t kLongestLine = 4096;
  while (!bytes.empty()) {
    const bool ends = bytes.find('\n') != std::string_view::npos;
    error_line_ += take_until(bytes, '\n').substr(0, kLongestLine - error_line_.size());
    if (!ends) return;
    log::write_line(error_line_);
    marker_.message(std::exchange(error_line_, {}), loop_.moment());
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
  is_killed_ ? deadline_.set_after(kGraceOfChildren)
             : deadline_.set_no_later_than(loop_.now() + kGrace);
}

void Tracer::check() {
  if (exit_ || !(exit_ = child_.check())) return;
  deadline_.set_after(output_.pipe || errors_.pipe ? kGraceOfChildren : 0s);
}

void Tracer::on_deadline() {
  if (exit_) return finish();
  if (is_killed_) {
    log::error("process {} cannot be killed, and is left; run fifomux-run with its privileges",
               child_.pid());
    child_.abandon();
    exit_ = {0, SIGKILL};
    return finish();
  }
  log::warning("the command has not ended within {} of the signal, and is killed",
               duration_text(kGrace));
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
  marker_.end(end_.emplace(mark::End{exit.status, exit.signal, cause_}), loop_.moment());
}

std::vector<std::string> Tracer::last_lines() const {
  constexpr std::size_t kShown = 3;
  std::vector<std::string> lines;
  for (std::string_view rest = tail_; merges_errors_ && !rest.empty();) {
    if (const std::string_view line = take_until(rest, '\n');
        !line.empty() && !marker_.cues().has_cue(line)) {
      lines.emplace_back(line);
    }
    if (lines.size() > kShown) lines.erase(lines.begin());
  }
  return lines;
}

}  // namespace fifomux::run
