#include "cli/top.hpp"

#include "base/units.hpp"

#ifdef FIFOMUX_HAVE_CURSES
#include <fmt/format.h>
#include <langinfo.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdlib>
#include <utility>

#include "cli/connection.hpp"
#include "cli/views.hpp"

#define NCURSES_NOMACROS
#include <curses.h>
#endif

namespace fifomux {

#ifdef FIFOMUX_HAVE_CURSES

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto kAskEvery = 1s;
constexpr auto kDrawEvery = 100ms;
constexpr int kEscape = 27;

class Terminal {
 public:
  Terminal() {
    std::setlocale(LC_CTYPE, "");
    unicode_ = std::string_view(::nl_langinfo(CODESET)) == "UTF-8";
    const bool is_terminal = ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
    screen_ = is_terminal ? ::newterm(nullptr, stdout, stdin) : nullptr;
    if (screen_ == nullptr) {
      throw std::runtime_error("top needs a terminal, with TERM set; in a script, use status");
    }
    ::cbreak();
    ::noecho();
    ::curs_set(0);
    ::keypad(stdscr, true);
    ::nodelay(stdscr, true);
    ::set_escdelay(50);
    const char* no_color = std::getenv("NO_COLOR");
    color_ = ::has_colors() && (no_color == nullptr || *no_color == '\0');
    if (!color_) return;
    ::start_color();
    ::use_default_colors();
    for (const auto& [style, color] :
         std::initializer_list<std::pair<Style, short>>{{Style::kChart, COLOR_GREEN},
                                                        {Style::kCool, COLOR_BLUE},
                                                        {Style::kWarm, COLOR_CYAN},
                                                        {Style::kHot, COLOR_YELLOW},
                                                        {Style::kHottest, COLOR_RED}}) {
      ::init_pair(static_cast<short>(style), color, -1);
    }
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() {
    ::endwin();
    ::delscreen(screen_);
  }

  /// The room between the title and the key help at the bottom.
  [[nodiscard]] Canvas canvas() const {
    return {static_cast<std::size_t>(std::max(COLS, 1)),
            static_cast<std::size_t>(std::max(LINES - 2, 1)), unicode_};
  }

  void draw(const std::string& title, const std::vector<ScreenLine>& body,
            const std::string& keys) const {
    ::erase();
    const auto bar = [&](const std::string& text) {
      return ScreenLine{{fmt::format("{:<{}}", text.substr(0, canvas().width), canvas().width),
                         Style::kSelected}};
    };
    put(0, bar(title));
    for (int row = 0; row < LINES - 2 && std::cmp_less(row, body.size()); ++row) {
      put(row + 1, body[static_cast<std::size_t>(row)]);
    }
    put(LINES - 1, bar(keys));
    ::refresh();
  }

 private:
  void put(int row, const ScreenLine& line) const {
    ::move(row, 0);
    ::clrtoeol();
    for (const auto& [text, style] : line) {
      const attr_t colored = color_ && style >= Style::kChart
                                 ? static_cast<attr_t>(COLOR_PAIR(static_cast<int>(style)))
                                 : A_NORMAL;
      ::attrset(static_cast<int>(style == Style::kHeading    ? A_BOLD
                                 : style == Style::kSelected ? A_REVERSE
                                                             : colored));
      ::addstr(text.c_str());
    }
    ::attrset(A_NORMAL);
  }

  SCREEN* screen_ = nullptr;
  bool unicode_ = false;
  bool color_ = false;
};

Cells ask_for_inputs(const std::string& socket_path) {
  Connection connection(socket_path, "inputs");
  while (connection.read()) continue;
  Cells table;
  while (const auto line = connection.take_line()) table.push_back(split_cells(*line));
  return table;
}

class Top {
 public:
  explicit Top(std::string socket_path)
      : socket_path_(std::move(socket_path)), inputs_(ask_for_inputs(socket_path_)) {}

  void run() {
    for (;;) {
      if (steady_clock::now() >= next_ask_) ask();
      if (steady_clock::now() >= next_draw_) draw();
      std::array<pollfd, 2> ready{
          {{STDIN_FILENO, POLLIN, 0}, {watching_ ? watching_->fd() : -1, POLLIN, 0}}};
      ::poll(ready.data(), ready.size(), static_cast<int>(Duration(kDrawEvery).count()));
      if ((ready[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return;
      if (ready[1].revents != 0) read_blocks();
      for (int key = ::getch(); key != ERR; key = ::getch()) {
        if (key == 'q' || key == 'Q') return;
        press(key);
        next_draw_ = {};
      }
    }
  }

 private:
  /// Goes on trying, so that the view outlasts a restart of the daemon.
  void ask() {
    next_ask_ = steady_clock::now() + kAskEvery;
    error_.clear();
    try {
      if (chosen_.empty()) inputs_ = ask_for_inputs(socket_path_);
      if (!chosen_.empty() && !watching_) watching_.emplace(socket_path_, "watch " + chosen_);
    } catch (const std::runtime_error& error) {
      error_ = error.what();
    }
  }

  void read_blocks() {
    if (!watching_) return;
    const bool is_open = watching_->read();
    while (const auto line = watching_->take_line()) history_.read(*line);
    if (!is_open) watching_.reset();
  }

  void choose(std::string name) {
    chosen_ = std::move(name);
    watching_.reset();
    history_ = {};
    page_ = scrolled_ = 0;
    ask();
  }

  void press(int key) {
    std::size_t& position = chosen_.empty() ? selected_ : scrolled_;
    const std::size_t step = key == KEY_NPAGE || key == KEY_PPAGE ? terminal_.canvas().height : 1;
    switch (key) {
      case KEY_DOWN:
      case KEY_NPAGE:
      case 'j': position += step; break;
      case KEY_UP:
      case KEY_PPAGE:
      case 'k': position -= std::min(position, step); break;
      case '\t': ++page_; break;
      case '\n':
      case '\r':
      case KEY_ENTER:
      case KEY_RIGHT:
        if (chosen_.empty() && inputs_.size() > 1) {
          choose(inputs_[std::min(selected_ + 1, inputs_.size() - 1)].front());
        }
        break;
      case kEscape:
      case KEY_LEFT:
      case KEY_BACKSPACE: choose({}); break;
      default: break;
    }
  }

  static void keep_below(std::size_t& position, std::size_t count) {
    position = std::min(position, std::max<std::size_t>(count, 1) - 1);
  }

  void draw() {
    next_draw_ = steady_clock::now() + kDrawEvery;
    const Canvas canvas = terminal_.canvas();
    const auto show = [&](const std::string& title, const std::vector<ScreenLine>& body,
                          const std::string& keys) {
      terminal_.draw(" fifomux  " + title, body,
                     " " + (error_.empty() ? keys + "   q quit" : error_));
    };
    if (chosen_.empty()) {
      const std::size_t count = std::max<std::size_t>(inputs_.size(), 1) - 1;
      keep_below(selected_, count);
      return show(count_text(count, "input"), inputs_view(inputs_, selected_, canvas),
                  "Up/Down choose   Enter look at it");
    }
    const std::vector<std::string> rows = history_.ranking(false);
    std::vector<std::string> histograms = history_.ranking(true);
    if (rows.empty() && histograms.empty()) {
      return show(chosen_, {{{"Waiting for a block..."}}}, "Esc back");
    }
    const bool has_both = !rows.empty() && !histograms.empty();
    const std::string back = has_both ? "   Tab rows/histograms   Esc back" : "   Esc back";
    if (histograms.empty() || (has_both && page_ % 2 == 1)) {
      keep_below(scrolled_, rows.size());
      return show(fmt::format("{}  {} series", chosen_, rows.size()),
                  series_view(history_, scrolled_, canvas), "Up/Down scroll" + back);
    }
    std::ranges::sort(histograms);
    keep_below(scrolled_, histograms.size());
    show(fmt::format("{}  histogram {} of {}", chosen_, scrolled_ + 1, histograms.size()),
         heat_map_view(history_, histograms[scrolled_], canvas), "Up/Down other histograms" + back);
  }

  std::string socket_path_;
  Cells inputs_;  // asked for before the screen is taken over, so that an error stays visible
  Terminal terminal_;
  std::size_t selected_ = 0;
  std::string chosen_;
  std::optional<Connection> watching_;
  History history_;
  std::size_t page_ = 0;
  std::size_t scrolled_ = 0;
  std::string error_;
  steady_clock::time_point next_ask_;
  steady_clock::time_point next_draw_;
};

}  // namespace

void run_top(const std::string& socket_path) { Top(socket_path).run(); }

#else

void run_top(const std::string& /*socket_path*/) {
  throw SettingError("top needs ncurses; install it and build fifomux again");
}

#endif

}  // namespace fifomux
