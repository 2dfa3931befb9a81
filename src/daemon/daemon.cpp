#include "daemon/daemon.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <utility>

#include "config/resolve.hpp"
#include "daemon/check.hpp"
#include "daemon/control.hpp"
#include "daemon/inputs/abandoned.hpp"
#include "daemon/inputs/inputs.hpp"
#include "daemon/sinks/sinks.hpp"
#include "daemon/status.hpp"
#include "os/loop.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "yaml/messages.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

enum ExitStatus : int { kSuccess = 0, kFailure = 1 };

// How long a stop with no holder waits for the rest of a histogram or a stack that is half read.
constexpr auto kLongestEntry = 250ms;
constexpr auto kLongestExitOutput = 3s;
constexpr auto kLongestPutOff = 3s;
constexpr auto kTrimEvery = 10s;

Config load_config(const CommandLine& command_line) {
  Config config = command_line.load();
  if (!config.inputs.empty()) return config;
  struct stat status {};
  if (!config.daemon.check && (::fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode))) {
    throw SettingError("nothing to read; name a FIFO, a directory, a file or -, and see --help");
  }
  config.inputs.push_back({"-"});
  return config;
}

void set_log_level(const DaemonSettings& settings) {
  log::set_level(settings.verbose ? log::Level::kDebug
                 : settings.quiet ? log::Level::kWarning
                                  : log::Level::kInfo);
}

std::optional<Account> account_of(const DaemonSettings& settings) {
  if (settings.user.empty()) return std::nullopt;
  std::optional<Account> account = find_account(settings.user);
  if (!account) {
    throw SettingError("--user: there is no account \"" + settings.user +
                       "\"; add it, or name another");
  }
  return account;
}

/// A configuration, with the files that its sinks name, and what its paths turned out to be.
struct Setup {
  Setup(Config loaded, const std::optional<Account>& account, const Setup* before)
      : config(std::move(loaded)),
        sinks(prepare_sinks(config.daemon.sinks)),
        paths(config, InputPaths::Purpose::kRun, account,
              before != nullptr ? &before->paths : nullptr) {}

  Config config;
  std::vector<SinkPlan> sinks;
  InputPaths paths;
};

/// The result refers to the arguments, which is safe: it runs in the holder, a fork that never
/// returns from this stack.
HolderLastAct last_act_of_holder(const CommandLine& command_line,
                                 const std::unique_ptr<Setup>& setup) {
  std::error_code unknown;
  return [&, directory = std::filesystem::current_path(unknown)](const Store& store) {
    [[maybe_unused]] const int moved = ::chdir(directory.c_str());
    for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
    // A reload may have changed the sinks.
    const char* file = command_line.file().c_str();
    const bool can_reload = ::access(file, R_OK) == 0 && std::filesystem::is_regular_file(file);
    if (!can_reload) return send_last_windows(store, setup->config.daemon, setup->sinks);
    const DaemonSettings latest = command_line.load().daemon;
    send_last_windows(store, latest, prepare_sinks(latest.sinks));
  };
}

class Daemon {
 public:
  Daemon(const CommandLine& command_line, Config config)
      : command_line_(command_line),
        account_(account_of(config.daemon)),
        setup_(std::make_unique<Setup>(std::move(config), account_, nullptr)),
        hold_(setup_->paths.has_fifos() ? settings().hold : Duration::zero()),
        holder_(hold_, account_, last_act_of_holder(command_line, setup_)),
        loop_(ride_left_in(holder_.store())),
        signals_(loop_, {SIGTERM, SIGINT, SIGHUP}, [this](int number) { on_signal(number); }),
        sinks_(loop_, settings(), setup_->sinks, account_),
        inputs_(loop_, sinks_, holder_, setup_->paths),
        duration_timer_(loop_, [this] { ask_to_stop(); }),
        stop_timer_(loop_, [this] { stop_when_safe(); }),
        self_metrics_timer_(
            loop_, [this] { report_self_metrics(); }, Pace::kBatched),
        trim_timer_(loop_, [this] { trim_heap(); }) {
    if (!settings().control.empty()) {
      control_.emplace(loop_, settings().control, account_, inputs_, sinks_,
                       [this] { return reload(); });
    }
    if (account_) become(*account_);
    check_spool_access(settings());
    apply_settings();
    inputs_.start();
    trim_timer_.set_after(kTrimEvery);
    if (settings().duration != Duration::zero()) duration_timer_.set_after(settings().duration);
    log::info("{}", summary());
    notify_ready();
  }

  ExitStatus run() {
    for (;;) {
      if (phase_ != Phase::kDraining) {
        inputs_.after_turn();
        // A filter ends when its stdout is closed. A daemon goes on, or its tracers would die.
        if (inputs_.all_ended() || (!setup_->paths.has_fifos() && sinks_.all_closed())) {
          stop(Ending::kEndOfInput);
        }
      }
      sinks_.after_turn();
      if (sinks_.finished()) return sinks_.failed() || inputs_.failed() ? kFailure : kSuccess;
      inputs_.keep_pace_with_sinks();
      loop_.turn();
    }
  }

 private:
  enum class Phase : std::uint8_t { kRunning, kStopping, kDraining };

  [[nodiscard]] const DaemonSettings& settings() const { return setup_->config.daemon; }

  [[nodiscard]] std::string summary() const {
    constexpr std::size_t kMostNamed = 3;
    const Config& config = setup_->config;
    std::vector<std::string> inputs;
    std::vector<std::string> sinks;
    for (const InputEntry& entry : config.inputs) {
      inputs.push_back(entry.path == "-" ? "stdin" : entry.path);
    }
    if (inputs.size() > kMostNamed + 1) {
      inputs[kMostNamed] = fmt::format("and {} more", inputs.size() - kMostNamed);
      inputs.resize(kMostNamed + 1);
    }
    for (const SinkPlan& plan : settings().sinks) sinks.push_back(plan.name);
    const WindowSettings window = resolve_top_level(config).window;
    const std::size_t fifos = inputs_.fifo_count();
    return fmt::format(
        "{} {}{}; sending to {} {}{}", setup_->paths.has_fifos() ? "watching" : "reading",
        fmt::join(inputs, ", "),
        setup_->paths.has_fifos() ? fmt::format(" ({})", count_text(fifos, "FIFO")) : "",
        fmt::join(sinks, ", "),
        window.interval != Duration::zero() ? "every " + duration_text(window.interval)
        : window.chunks == 1                ? "after every block"
                                            : fmt::format("after every {} blocks", window.chunks),
        config.rules.empty() ? "" : ", or as the rules say");
  }

  void apply_settings() {
    set_log_level(settings());
    if (setup_->paths.has_fifos()) log::stop_blocking();
    sinks_.set_lossless(!setup_->paths.has_fifos());
    sinks_.after_turn();
    schedule_self_metrics();
  }

  /// Otherwise the daemon would stay as large as it has ever been, and creep as keys come and go.
  void trim_heap() {
    return_free_memory();
    trim_timer_.set_after(kTrimEvery);
  }

  void schedule_self_metrics() {
    const Duration period = settings().self_metrics;
    if (period == Duration::zero()) return self_metrics_timer_.stop();
    self_metrics_timer_.set_after(period - loop_.this_millisecond().time_since_epoch() % period);
  }

  void report_self_metrics() {
    if (settings().self_metrics != Duration::zero()) {
      if (phase_ != Phase::kDraining) inputs_.look_for_writers();
      send_self_metrics(setup_->config, inputs_, sinks_, loop_);
    }
    schedule_self_metrics();
  }

  [[nodiscard]] Config reload_config() const {
    // A pipe, such as a shell's <(...), would now read as empty.
    struct stat status {};
    if (::stat(command_line_.file().c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
      throw SettingError(command_line_.file() + ": only a regular file can be read again");
    }
    Config config = command_line_.load();
    if (!config.inputs.empty()) return config;
    if (setup_->paths.entry("-") == nullptr) {
      throw SettingError(command_line_.file() + ": it has no inputs");
    }
    config.inputs.push_back({"-"});
    return config;
  }

  /// Returns why the old configuration stays, if it does.
  std::string reload() {
    if (phase_ != Phase::kRunning) return "the daemon is stopping";
    // All that can fail comes first, so that a failure changes nothing.
    std::unique_ptr<Setup> next;
    Sinks::Opened opened;
    std::unique_ptr<Discovery> discovery;
    try {
      next = std::make_unique<Setup>(reload_config(), account_, setup_.get());
      opened = sinks_.open_new(next->sinks);
      discovery = inputs_.discovery_for(next->paths);
    } catch (const std::runtime_error& error) {
      if (next) next->paths.remove_created();
      std::string reason = with_short_quotes(error.what());
      log::error("{}; the old configuration stays", reason);
      return reason;
    }

    const DaemonSettings& wanted = next->config.daemon;
    if (wanted.spool_directory != settings().spool_directory || wanted.hold != settings().hold ||
        wanted.control != settings().control || wanted.user != settings().user ||
        wanted.duration != settings().duration) {
      log::warning(
          "a change to spool, hold, control, user or duration takes effect only at a restart");
    }
    sinks_.configure(wanted, next->sinks, std::move(opened));
    inputs_.configure(next->paths, std::move(discovery));
    setup_.swap(next);
    apply_settings();
    log::info("reloaded: {}", summary());
    return {};
  }

  void on_signal(int number) {
    if (number == SIGHUP) {
      reload();
    } else if (std::exchange(signalled_, true)) {
      stop(Ending::kAtOnce);
    } else if (phase_ == Phase::kDraining) {
      stop(Ending::kStop);
    } else {
      ask_to_stop();
    }
  }

  void ask_to_stop() {
    if (phase_ != Phase::kRunning) return;
    phase_ = Phase::kStopping;
    asked_to_stop_ = loop_.now();
    stop_timer_.set(loop_.now());
  }

  void stop_when_safe() {
    const auto waited = loop_.now() - asked_to_stop_;
    const auto is_worth_waiting_for = [&](const NamedStream& input) {
      const Pipeline& pipeline = input.stream->pipeline();
      if (pipeline.put_off()) input.stream->advance();
      // No successor may ever come for a window that is put off.
      const auto put_off = pipeline.put_off();
      return (put_off && waited + put_off->until_cut <= kLongestPutOff) ||
             (pipeline.is_inside_entry() && holder_.socket() < 0 && waited < kLongestEntry) ||
             (pipeline.may_print_at_exit() && waited < kLongestExitOutput);
    };
    if (std::ranges::any_of(inputs_.streams(), is_worth_waiting_for)) {
      return stop_timer_.set_after(10ms);
    }
    stop(Ending::kStop);
  }

  void report_handover(std::size_t inputs) const {
    if (inputs == 0) return;
    const std::string text =
        fmt::format("open windows are left to a successor, in {}; if none comes within {}",
                    count_text(inputs, "input"), duration_text(hold_));
    if (std::ranges::any_of(settings().sinks, &SinkPlan::over_network)) {
      log::info("{}, the holder sends them, but only to the network sinks", text);
    } else {
      log::warning("{}, they are lost, as the holder can send only over the network", text);
    }
  }

  void stop(Ending ending) {
    if (std::exchange(phase_, Phase::kDraining) != Phase::kDraining) {
      control_.reset();
      leave_ride(holder_.store(), loop_.ride());
      report_handover(inputs_.close([this] { report_self_metrics(); }));
      for (Timer* timer : {&duration_timer_, &stop_timer_, &self_metrics_timer_}) timer->stop();
    }
    sinks_.finish(ending);
  }

  const CommandLine& command_line_;
  std::optional<Account> account_;
  std::unique_ptr<Setup> setup_;
  Duration hold_;
  Holder holder_;
  Loop loop_;
  Signals signals_;
  Sinks sinks_;
  Inputs inputs_;
  std::optional<Control> control_;
  Timer duration_timer_;
  Timer stop_timer_;
  Timer self_metrics_timer_;
  Timer trim_timer_;
  Phase phase_ = Phase::kRunning;
  Instant asked_to_stop_;
  bool signalled_ = false;
};

ExitStatus run_command_line(const CommandLine& command_line) {
  Config config = load_config(command_line);
  set_log_level(config.daemon);
  if (!config.daemon.check) return Daemon(command_line, std::move(config)).run();
  check_configuration(config, account_of(config.daemon));
  return kSuccess;
}

}  // namespace

int run_program(const Program& program, const std::vector<std::string>& arguments,
                bool (*accepts)(const CommandLine&)) {
  reserve_standard_descriptors();
  raise_descriptor_limit();
  return run_main(program.name, [&]() -> int {
    try {
      const CommandLine command_line(program, arguments);
      if (command_line.wants_help()) return print_text(command_line.help());
      if (command_line.wants_version()) {
        return print_text(fmt::format("{} {}\n", program.name, FIFOMUX_VERSION));
      }
      return accepts == nullptr || accepts(command_line) ? run_command_line(command_line)
                                                         : kFailure;
    } catch (const SettingError& error) {
      throw SettingError(with_short_quotes(error.what()));
    }
  });
}

}  // namespace fifomux
