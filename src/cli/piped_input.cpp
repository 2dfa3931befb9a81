#include "cli/piped_input.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "config/command_line.hpp"
#include "config/resolve.hpp"

namespace fifomux {
namespace {

Moment moment() {
  return {std::chrono::floor<Duration>(std::chrono::system_clock::now()),
          std::chrono::steady_clock::now()};
}

}  // namespace

PipedInput::PipedInput(const std::vector<std::string>& options) {
  const CommandLine command_line({.name = "fifomuxctl"}, options);
  struct stat status {};
  if (!command_line.paths().empty() || ::fstat(STDIN_FILENO, &status) != 0 ||
      ::isatty(STDIN_FILENO) != 0) {
    throw SettingError(
        "top - reads only standard input; pipe a tracer into it, or redirect a file");
  }
  const Config config = command_line.load();
  ResolvedInput settings = resolve_input(config, {}, "stdin", {});
  if (!settings.fault.empty()) throw SettingError(settings.fault);
  if (config.daemon.history == Duration::zero()) {
    throw SettingError("top needs a history; set history to a duration, such as 15m");
  }
  last_read_ = moment();
  budget_.set_limits(config.daemon.history, config.daemon.history_limit, last_read_.steady);
  const InputKind kind = S_ISREG(status.st_mode) ? InputKind::kFile : InputKind::kPipe;
  pipeline_.emplace(Pipeline::Identity{kind, "stdin", {}, &budget_}, std::move(settings), scratch_,
                    static_cast<PipelineOutput&>(*this), last_read_);
  thread_ = std::thread([this] { read_to_end(); });
}

PipedInput::~PipedInput() {
  has_ended_ = true;
  thread_.join();
}

void PipedInput::read_to_end() {
  constexpr int kWakeEvery = 20;  // milliseconds
  std::string buffer(64 * kKiB, '\0');
  while (!has_ended_) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    const bool is_ready = ::poll(&input, 1, kWakeEvery) > 0;
    const ssize_t size = is_ready ? ::read(STDIN_FILENO, buffer.data(), buffer.size()) : -1;
    const bool is_over = is_ready && (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN));
    const std::lock_guard lock(mutex_);
    last_read_ = moment();
    if (size > 0) pipeline_->receive({buffer.data(), static_cast<std::size_t>(size)}, last_read_);
    if (!is_ready) pipeline_->advance(last_read_);
    if (!is_over) continue;
    pipeline_->end_of_writer(last_read_);
    pipeline_->close(last_read_);
    has_ended_ = true;
  }
}

HistoryPiece PipedInput::read(HistoryCursor from) {
  const std::lock_guard lock(mutex_);
  // Time stands still at the end, so that nothing more is forgotten.
  return pipeline_->read_history(from, last_read_).value_or(HistoryPiece{.next = from});
}

void PipedInput::log(log::Level level, std::string_view message) {
  constexpr std::size_t kMostKept = 100;
  if (level > log::Level::kWarning) return;
  if (warnings_.size() == kMostKept) warnings_.pop_back();
  warnings_.emplace_back(message);
}

std::vector<std::string> PipedInput::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

}  // namespace fifomux
