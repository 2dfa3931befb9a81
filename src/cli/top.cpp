#include "cli/top.hpp"

#include "base/units.hpp"

#ifdef FIFOMUX_HAVE_CURSES
#include <algorithm>
#include <csignal>
#include <optional>
#include <thread>
#include <utility>

#include "cli/browser.hpp"
#include "cli/connection.hpp"
#include "cli/piped_input.hpp"
#include "cli/terminal.hpp"
#include "cli/views.hpp"
#endif

namespace fifomux {

#ifdef FIFOMUX_HAVE_CURSES

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// Shows a `view` until the user quits. Its update() returns whether it must be drawn again.
template <typename View>
void show(View& view) {
  using Kind = Terminal::Event::Kind;
  Terminal terminal;
  bool has_changed = true;
  for (Instant next_update; !view.is_over();) {
    if (steady_clock::now() >= next_update) {
      has_changed |= view.update();
      next_update = steady_clock::now() + view.update_every();
    }
    if (has_changed) terminal.draw(view.draw(terminal.canvas()));
    const auto event =
        terminal.wait(std::chrono::ceil<Duration>(next_update - steady_clock::now()));
    if (event.kind == Kind::kQuit) return;
    if (event.kind == Kind::kPress) view.press(event.press);
    has_changed = event.kind != Kind::kTimeout;
  }
}

/// The inputs of a daemon, or the one that has been chosen.
class DaemonView {
 public:
  /// It asks before the screen is taken over, so that an error stays visible.
  explicit DaemonView(std::string socket_path) : socket_path_(std::move(socket_path)) {
    ask_for_inputs();
  }

  static bool is_over() { return false; }
  [[nodiscard]] Duration update_every() const { return browser_ ? 500ms : 1s; }

  /// Goes on trying, so that the view outlasts a restart of the daemon.
  bool update() {
    try {
      const bool is_new = browser_ ? browser_->update() : (ask_for_inputs(), true);
      return !std::exchange(error_, {}).empty() || is_new;
    } catch (const std::runtime_error& error) {
      error_ = error.what();
      return true;
    }
  }

  Screen draw(Canvas canvas) {
    const std::size_t count = minus_or_zero(inputs_.size(), 1);
    selected_ = std::min(selected_, minus_or_zero(count, 1));
    height_ = canvas.height;
    Screen screen =
        browser_ ? browser_->draw(canvas)
                 : Screen{count_text(count, "input"), inputs_view(inputs_, selected_, canvas),
                          "Up/Down choose  Enter look at it"};
    screen.keys = error_.empty() ? screen.keys + "  q quit" : error_;
    return screen;
  }

  void press(Press key) {
    const std::size_t step = key == Press::kPageDown || key == Press::kPageUp ? height_ : 1;
    if (browser_) {
      if (!browser_->press(key)) browser_.reset();
    } else if (key == Press::kDown || key == Press::kPageDown) {
      selected_ += step;
    } else if (key == Press::kUp || key == Press::kPageUp) {
      selected_ = minus_or_zero(selected_, step);
    } else if ((key == Press::kEnter || key == Press::kRight) && inputs_.size() > 1) {
      const std::string& name = inputs_[selected_ + 1].front();
      browser_.emplace(name, history_source(socket_path_, name));
      update();
    }
  }

 private:
  void ask_for_inputs() {
    const std::string answer = Connection(socket_path_, "inputs").read_to_end();
    inputs_.clear();
    for (std::string_view rest = answer; !rest.empty();) {
      auto& cells = inputs_.emplace_back();
      for (std::string_view line = take_until(rest, '\n'); !line.empty();) {
        cells.emplace_back(take_until(line, '\t'));
      }
    }
  }

  std::string socket_path_;
  Cells inputs_;
  std::size_t selected_ = 0;
  std::size_t height_ = 0;
  std::optional<Browser> browser_;
  std::string error_;
};

volatile std::sig_atomic_t interrupts = 0;

/// Many one-liners print only at a Ctrl-C, so the first is left to the tracer.
class StdinView {
 public:
  explicit StdinView(PipedInput& input)
      : input_(input),
        browser_(input.name(), [&input](HistoryCursor from) { return input.read(from); }) {}

  [[nodiscard]] bool is_over() const { return interrupts > patience_; }
  static Duration update_every() { return 250ms; }

  bool update() {
    const bool ends_now = !has_ended_ && input_.has_ended();
    if (ends_now) {
      has_ended_ = true;
      patience_ = interrupts;
    }
    const std::size_t warned = std::exchange(warnings_, input_.warnings()).size();
    return browser_.update() || ends_now || warnings_.size() != warned;
  }
  [[nodiscard]] bool has_data() const { return browser_.has_data(); }
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  Screen draw(Canvas canvas) {
    // The tracer's last words may be on the screen.
    if (has_ended_ && !std::exchange(has_drawn_end_, true)) Terminal::spoil();
    if (!warnings_.empty() && canvas.height > 1) --canvas.height;
    Screen screen = browser_.draw(canvas);
    screen.body.resize(canvas.height);
    if (!warnings_.empty()) {
      screen.body.push_back({{fitted(warnings_.back(), canvas.width), Style::kHot}});
    }
    screen.title += has_ended_ ? "  (ended)" : "";
    screen.keys += "  q quit";
    return screen;
  }
  void press(Press key) { browser_.press(key); }

 private:
  PipedInput& input_;
  Browser browser_;
  std::vector<std::string> warnings_;
  int patience_ = 1;
  bool has_ended_ = false;
  bool has_drawn_end_ = false;
};

}  // namespace

void run_top(const std::string& socket_path) {
  DaemonView view(socket_path);
  show(view);
}

void run_top_of_stdin(const std::vector<std::string>& options) {
  PipedInput input(options);
  Terminal::require();
  std::signal(SIGINT, [](int) { interrupts = interrupts + 1; });
  StdinView view(input);
  // Until there is something to draw, the terminal is left to sudo and to the tracer's messages.
  std::size_t logged = 0;
  const auto log_warnings = [&] {
    for (const auto all = input.warnings(); logged < all.size(); ++logged) {
      log::warning("{}", all[logged]);
    }
  };
  log::info("waiting for a block; if the tracer prints only as it ends, press Ctrl-C once");
  for (; !view.has_data() && !view.has_ended() && !view.is_over(); log_warnings()) {
    std::this_thread::sleep_for(50ms);
    view.update();
  }
  if (!view.has_data()) {
    throw std::runtime_error(
        "standard input had nothing to show; fifomux --explain says what each line is taken for");
  }
  show(view);
  log_warnings();
}

#else

void run_top(const std::string& /*socket_path*/) {
  throw SettingError("top needs ncurses; install it and build fifomux again");
}

void run_top_of_stdin(const std::vector<std::string>& /*options*/) { run_top({}); }

#endif

}  // namespace fifomux
