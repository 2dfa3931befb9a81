#include "cli/terminal.hpp"

#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <stdexcept>
#include <tuple>
#include <utility>

#define NCURSES_NOMACROS
#include <curses.h>

namespace fifomux {
namespace {

constexpr const char* kNoTerminal =
    "top needs a terminal, with TERM set; in a script, use status or profile";

std::optional<Press> press_of(int key) {
  constexpr int kEscape = 27;
  switch (key) {
    case KEY_UP:
    case 'k': return Press::kUp;
    case KEY_DOWN:
    case 'j': return Press::kDown;
    case KEY_LEFT:
    case 'h': return Press::kLeft;
    case KEY_RIGHT:
    case 'l': return Press::kRight;
    case KEY_PPAGE: return Press::kPageUp;
    case KEY_NPAGE: return Press::kPageDown;
    case KEY_ENTER:
    case '\n':
    case '\r': return Press::kEnter;
    case KEY_BACKSPACE:
    case kEscape: return Press::kBack;
    case '\t': return Press::kNextView;
    case '<':
    case ',': return Press::kEarlier;
    case '>':
    case '.': return Press::kLater;
    case KEY_END:
    case 'n': return Press::kNow;
    case '-': return Press::kShorter;
    case '+':
    case '=': return Press::kLonger;
    case 'c': return Press::kCompare;
    default: return std::nullopt;
  }
}

}  // namespace

void Terminal::require() {
  if (::isatty(STDOUT_FILENO) == 0) throw std::runtime_error(kNoTerminal);
}

Terminal::Terminal()
    : keyboard_(::isatty(STDIN_FILENO) != 0 ? ::fdopen(::dup(STDIN_FILENO), "r")
                                            : std::fopen("/dev/tty", "r"),
                std::fclose) {
  require();
  std::setlocale(LC_CTYPE, "");
  unicode_ = std::string_view(::nl_langinfo(CODESET)) == "UTF-8";
  screen_ = keyboard_ ? ::newterm(nullptr, stdout, keyboard_.get()) : nullptr;
  if (screen_ == nullptr) throw std::runtime_error(kNoTerminal);
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  ::set_escdelay(50);
  const char* no_color = std::getenv("NO_COLOR");
  color_ = ::has_colors() && (no_color == nullptr || *no_color == '\0');
  if (!color_) return;
  ::start_color();
  ::use_default_colors();
  for (const auto& [style, text, ground] : std::initializer_list<std::tuple<Style, short, short>>{
           {Style::kChart, COLOR_GREEN, -1},
           {Style::kCool, COLOR_BLUE, -1},
           {Style::kWarm, COLOR_CYAN, -1},
           {Style::kHot, COLOR_YELLOW, -1},
           {Style::kHottest, COLOR_RED, -1},
           {Style::kFrame, COLOR_BLACK, COLOR_YELLOW},
           {Style::kOtherFrame, COLOR_BLACK, COLOR_GREEN},
           {Style::kFellMuch, COLOR_WHITE, COLOR_BLUE},
           {Style::kFell, COLOR_BLACK, COLOR_CYAN},
           {Style::kGrew, COLOR_BLACK, COLOR_YELLOW},
           {Style::kGrewMuch, COLOR_WHITE, COLOR_RED},
           {Style::kSame, -1, -1}}) {
    ::init_pair(static_cast<short>(style), text, ground);
  }
}

Terminal::~Terminal() {
  ::endwin();
  ::delscreen(screen_);
}

Canvas Terminal::canvas() const {
  return {static_cast<std::size_t>(std::max(COLS, 1)),
          static_cast<std::size_t>(std::max(LINES - 2, 1)), unicode_};
}

void Terminal::draw(const Screen& screen) const {
  ::erase();
  put(0, {{fitted(" fifomux  " + screen.title, canvas().width), Style::kSelected}});
  for (int row = 0; row < LINES - 2; ++row) {
    const auto index = static_cast<std::size_t>(row);
    put(row + 1, index < screen.body.size() ? screen.body[index] : ScreenLine());
  }
  put(LINES - 1, {{fitted(' ' + screen.keys, canvas().width), Style::kSelected}});
  ::refresh();
}

void Terminal::spoil() { ::clearok(curscr, true); }

void Terminal::put(int row, const ScreenLine& line) const {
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

Terminal::Event Terminal::wait(Duration timeout) {
  constexpr int kControlL = 12;
  ::wtimeout(stdscr, static_cast<int>(std::max(timeout, Duration::zero()).count()));
  const int key = ::getch();
  pollfd keyboard{::fileno(keyboard_.get()), 0, 0};
  const bool has_hung_up =
      key == ERR && ::poll(&keyboard, 1, 0) > 0 && (keyboard.revents & (POLLHUP | POLLERR)) != 0;
  if (has_hung_up || key == 'q' || key == 'Q') return {Event::Kind::kQuit};
  if (key == kControlL) spoil();
  if (const auto press = press_of(key)) return {Event::Kind::kPress, *press};
  return {key == ERR ? Event::Kind::kTimeout : Event::Kind::kOther};
}

}  // namespace fifomux
