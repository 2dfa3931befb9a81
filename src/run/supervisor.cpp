#include "run/supervisor.hpp"

#include <algorithm>
#include <csignal>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "os/loop.hpp"
#include "os/process.hpp"
#include "run/destination.hpp"
#include "run/sender.hpp"
#include "run/tracer.hpp"

namespace fifomux::run {
namespace {

using namespace std::chrono_literals;
using Cause = mark::End::Cause;

constexpr Duration kFirstDelay = 500ms;
constexpr Duration kLongestDelay = 1min;
// A tracer that ran this long was not failing at every start.
constexpr Duration kSteadyRun = 10s;
// After a signal, a service manager is probably waiting for us to exit.
constexpr Duration kLongestDrainAtStop = 5s;
constexpr int kSignalled = 128;
constexpr std::size_t kMostNotes = 1000;

class Supervisor {
 public:
  explicit Supervisor(const Settings& settings)
      : settings_(settings),
        lock_(settings.destination.path),
        signals_(loop_, {SIGCHLD, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2},
                 [this](int number) { on_signal(number); }),
        buffer_(settings.buffer),
        marker_(settings.buffer, buffer_),
        sender_(loop_, settings.destination, buffer_),
        start_timer_(loop_, [this] { restart(); }),
        period_timer_(loop_, [this] { end_period(); }),
        drain_timer_(loop_, [] {}) {}

  int run() {
    try {
      start();
    } catch (const std::system_error& error) {
      throw SettingError(fmt::format("{}; check the command", error.what()));
    }
    log::stop_blocking();
    for (;;) {
      check_tracer();
      sender_.send();
      if (!tracer_ && !start_timer_.active() && has_drained()) break;
      loop_.turn();
    }
    if (sender_.is_broken()) return 1;
    if (buffer_.unsent_lines() == 0) return status_;
    log::error("{}: nothing has read the last {}; check that fifomux runs, or raise --drain",
               settings_.destination.path, count_text(buffer_.unsent_lines(), "line"));
    return status_ != 0 ? status_ : 1;
  }

 private:
  [[nodiscard]] const std::string& name() const { return settings_.command.front(); }

  void say_once(const std::vector<std::string>& notes) {
    for (const std::string& note : notes) {
      if (said_.size() < kMostNotes && said_.insert(note).second) log::info("{}", note);
    }
  }

  /// The script is read again each time, as the tracer itself would.
  void start() {
    started_ = loop_.now();
    Pipe output;
    struct stat status {};
    ::fstat(output.write_end.get(), &status);
    plan_ = refusal_ ? plan_as_it_is(settings_, plan_.prints_by_itself)
                     : make_plan(settings_, FileId::of(status));
    // A wrapper's note holds only if its script turns out not to be read.
    if (plan_.kind != Plan::Kind::kWrapper && !refusal_) say_once(plan_.notes);
    tracer_.emplace(loop_, child_, marker_, settings_, plan_, std::move(output));
    if (plan_.interrupt_every == Duration::zero()) return;
    // Periods follow on from each other, so that the time lost in each restart does not add up.
    period_ends_ += plan_.interrupt_every;
    if (period_ends_ < started_ + plan_.interrupt_every / 2) {
      period_ends_ = started_ + plan_.interrupt_every;
    }
    period_ends_ = std::min(period_ends_, started_ + plan_.interrupt_every);
    // It has yet to show whether it compiles.
    if (refusal_) period_ends_ += 2 * time_to_refuse_;
    period_timer_.set(period_ends_);
  }

  void restart() {
    try {
      start();
    } catch (const std::runtime_error& error) {
      back_off(error.what());
    }
  }

  void back_off(std::string_view why) {
    if (loop_.now() - started_ >= kSteadyRun) delay_ = kFirstDelay;
    log::warning("{}; it is started again in {}", why, duration_text(delay_));
    start_timer_.set_after(std::exchange(delay_, std::min(2 * delay_, kLongestDelay)));
  }

  void renew() {
    if (tracer_ && !tracer_->is_ending()) tracer_->ask_to_end(SIGINT, Cause::kRenewal);
  }

  /// Whether --every works by restarts, and not by a timer in the script.
  [[nodiscard]] bool is_interrupted() {
    return plan_.interrupt_every != Duration::zero() && !marker_.cues().progress().is_read;
  }

  void end_period() {
    if (!is_interrupted()) return;
    if (!refusal_) say_once(plan_.notes);
    renew();
  }

  void say_why_as_it_is() {
    if (refusal_) {
      say_once({as_it_is_note(
          settings_,
          fmt::format("it does not start with what would be added to it ({})", *refusal_))});
      say_once(plan_.notes);
    } else if (plan_.kind == Plan::Kind::kWrapper && !marker_.cues().progress().is_read) {
      say_once({as_it_is_note(
          settings_,
          "it filters its tracer's output, or runs no tracer by its name or its full path")});
    }
  }

  void check_tracer() {
    if (!tracer_) return;
    say_once(marker_.cues().take_notes());
    // Only now is it known that the script itself is sound.
    if (tracer_->has_printed() &&
        (tracer_->end() ? !tracer_->end()->is_failure() : loop_.now() - started_ > kSteadyRun)) {
      say_why_as_it_is();
    }
    if (sender_.is_broken() && !is_stopping_) stop(SIGTERM);
    if (const auto end = tracer_->end()) return after_end(*end);
    const CueReader::Progress& progress = marker_.cues().progress();
    // Oracle's DTrace never frees the room of a key.
    const bool is_blind = is_linux() && tracer_->has_dropped_keys() && progress.has_begun &&
                          loop_.now() - started_ >= kSteadyRun;
    if ((!progress.nearly_full && !is_blind) || tracer_->is_ending()) return;
    if (restarts_for_size_.add(1, loop_.now())) {
      log::warning("{}, so the tracer is started again ({} so far), which leaves a gap; {}",
                   is_blind ? "DTrace has no room for new keys"
                            : fmt::format("@{} is about to have too many keys, or has",
                                          progress.nearly_full.value_or("")),
                   restarts_for_size_.total(),
                   is_blind ? "raise its option aggsize"
                            : "use --clear, and if one period fills it, a shorter one");
    }
    renew();
  }

  void after_end(const mark::End& end) {
    if (!tracer_) return;
    if (end.is_failure()) {
      for (const std::string& line : tracer_->last_lines()) log::info("{} said: {}", name(), line);
    }
    if (end.cause == Cause::kRenewal && end.signal != 0 && !tracer_->has_printed() &&
        !tracer_->refusal() && silent_runs_.add(1, loop_.now())) {
      log::warning(
          "{} printed nothing when it was interrupted; if it is slow to start, raise --every",
          name());
    }
    // Each restart but that after a refusal tries the additions again.
    if (end.cause != Cause::kRenewal || tracer_->refusal()) refusal_ = tracer_->refusal();
    if (tracer_->refusal()) time_to_refuse_ = loop_.now() - started_;
    tracer_.reset();
    period_timer_.stop();
    ended_ = loop_.now();
    if (end.cause == Cause::kRenewal && !is_stopping_) return restart();
    if (settings_.once) {
      status_ = static_cast<int>(end.signal != 0 ? kSignalled + end.signal : end.status);
    }
    if (is_stopping_) return;
    const std::string what = fmt::format("{} {}", name(), end.text());
    if (settings_.once) {
      if (end.is_failure()) log::warning("{}", what);
    } else if (!end.is_failure() && is_interrupted()) {
      say_once(plan_.notes);
      start_timer_.set(period_ends_);
    } else if (!end.is_failure() && marker_.cues().progress().is_exiting &&
               ended_ - started_ >= 2 * kFirstDelay) {
      // The script has called exit() after its period.
      restart();
    } else {
      back_off(what);
    }
  }

  void stop(int signal) {
    start_timer_.stop();
    ended_ = loop_.now();
    is_stopped_twice_ = std::exchange(is_stopping_, true);
    // A tool that has to be interrupted prints only on SIGINT.
    if (is_interrupted() && signal == SIGTERM) signal = SIGINT;
    if (tracer_) tracer_->ask_to_end(is_stopped_twice_ ? SIGKILL : signal, Cause::kStop);
  }

  void on_signal(int number) {
    if (number == SIGCHLD) {
      if (tracer_) tracer_->check();
    } else if (number == SIGTERM || number == SIGINT || number == SIGQUIT) {
      stop(number);
    } else {
      child_.signal_leader(number);
    }
  }

  /// Whether there is no more to wait for.
  bool has_drained() {
    if (buffer_.empty() || sender_.is_broken()) return true;
    Duration timeout = settings_.drain;
    if (is_stopping_) timeout = std::min(timeout, kLongestDrainAtStop);
    if (is_stopped_twice_ || buffer_.unsent_lines() == 0) {
      timeout = std::min<Duration>(timeout, 500ms);
    }
    const Instant deadline = std::max(ended_, sender_.last_progress()) + timeout;
    drain_timer_.set(deadline);
    return loop_.now() >= deadline;
  }

  const Settings& settings_;
  Child child_;  // first, as it forks
  WriterLock lock_;
  Loop loop_;
  Signals signals_;
  TickBuffer buffer_;
  Marker marker_;
  Sender sender_;
  Plan plan_;
  std::optional<Tracer> tracer_;
  Timer start_timer_;
  Timer period_timer_;
  Timer drain_timer_;

  Instant started_;
  Instant period_ends_;
  Instant ended_;
  Duration delay_ = kFirstDelay;
  bool is_stopping_ = false;
  bool is_stopped_twice_ = false;  // a second signal kills the tracer
  int status_ = 0;
  std::optional<std::string> refusal_;  // of our additions, so it now runs without them
  Instant::duration time_to_refuse_{};
  std::set<std::string> said_;
  Tally restarts_for_size_;
  Tally silent_runs_;
};

}  // namespace

int supervise(const Settings& settings) { return Supervisor(settings).run(); }

}  // namespace fifomux::run
