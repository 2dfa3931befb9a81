#include "cli/browser.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/stacks.hpp"

namespace fifomux::test {
namespace {

/// The body of the screen after these keys.
Strings screen_after(Driver& input, Canvas canvas, std::initializer_list<Press> keys = {}) {
  Browser browser("x", input.history());
  browser.update();
  for (const Press key : keys) {
    browser.draw(canvas);
    browser.press(key);
  }
  Strings texts;
  for (const ScreenLine& line : browser.draw(canvas).body) {
    std::string& text = texts.emplace_back();
    for (const Span& span : line) text += span.text;
    text.erase(text.find_last_not_of(' ') + 1);
  }
  return texts;
}

void print_slow_path(Driver& input) {
  for (int tick = 0; tick < 20; ++tick) {
    input.tick(stack_of("main;fast;io", 10) +
               (tick < 10 ? stack_of("main;old", 10) : stack_of("main;slow;io", 20)));
  }
}

}  // namespace

TEST_CASE("series are shown largest first, with a glyph for each tick") {
  Remembering input;
  input.tick("\nread 0\nwrite 5\n").tick("\nread 7000\n").tick("\nread 12345\n");
  const Strings lines = screen_after(input, {28, 10, false});
  REQUIRE(lines.size() == 4);
  CHECK(lines[0] == "SERIES      LAST  EACH 1s");
  CHECK(lines[1] == "read       12.3k        _-#");
  CHECK(lines[2] == "write          -        #");
  CHECK(lines[3].ends_with(clock_text(input.now.wall - std::chrono::seconds(1)) + '^'));
}

TEST_CASE("a column is one tick or several, and the view can go back") {
  Remembering input;
  for (int tick = 1; tick <= 12; ++tick) {
    input.feed(fmt::format("\na {}\n", tick)).wait(Duration(tick % 2 == 0 ? 9'980 : 10'020));
  }
  const auto last_after = [&](std::initializer_list<Press> keys) {
    const Strings lines = screen_after(input, {40, 10, false}, keys);
    return lines[1].substr(14, 2) + lines[0].substr(17);
  };
  CHECK(last_after({}) == "12 EACH 10s");
  CHECK(last_after({Press::kLonger}) == "33 EACH 30s");
  CHECK(last_after({Press::kEarlier}) == " 7 EACH 10s");
  CHECK(last_after({Press::kEarlier, Press::kEarlier, Press::kEarlier}) == " 1 EACH 10s");
  CHECK(last_after({Press::kEarlier, Press::kLater}) == "12 EACH 10s");
}

TEST_CASE("a heat map has the slowest bucket on top, in the tool's unit or the rule's") {
  const auto heat_map = [](const std::string& yaml) {
    Remembering input(yaml);
    input.tick("usecs : count distribution\n 4 -> 7 : 100 |*|\n\n");
    input.tick(
        "usecs : count distribution\n 4 -> 7 : 90 |*|\n 8 -> 15 : 0 | |\n 16 -> 31 : 2 | |\n\n");
    return screen_after(input, {23, 10, false});
  };
  const Strings lines = heat_map("");
  REQUIRE(lines.size() == 7);
  CHECK(lines[1] == "    16us |  . p99");
  CHECK(lines[2] == "     8us |");
  CHECK(lines[3] == "     4us | ## p50");
  CHECK(heat_map("scale: 0.001")[1].starts_with("     16m |"));
  CHECK(heat_map("{scale: 0.001, unit: ms}")[1].starts_with("    16us |"));
}

TEST_CASE("the keys move in a flame graph, and zoom") {
  Remembering input;
  print_slow_path(input);
  const auto after = [&](std::initializer_list<Press> keys) {
    const Strings lines = screen_after(input, {30, 8, false}, keys);
    return Strings(lines.begin(), lines.begin() + 5);
  };
  CHECK(after({}) ==
        Strings{"main  300, 100.0%", "|io       |io", "|fast     |slow", "|main", "|all"});
  CHECK(after({Press::kUp})[0] == "slow  200, 66.7%");
  CHECK(after({Press::kUp, Press::kLeft, Press::kEnter}) ==
        Strings{"fast  100, 33.3%", "|io", "|fast", "|main", "|all"});
  CHECK(after({Press::kUp, Press::kEnter, Press::kBack})[2] == "|fast     |slow");
  CHECK(after({Press::kEarlier, Press::kEarlier})[2] == "|fast          |old");
}

TEST_CASE("a comparison marks what has changed, and selects where the growth begins") {
  Remembering input;
  print_slow_path(input);
  const Strings lines = screen_after(input, {50, 8, false}, {Press::kCompare});
  CHECK(lines[0] == "slow  200, was 0 (new)");
  CHECK(lines[2] == "|fast               |--old    |++slow");
  CHECK(lines[3] == "|+main");
}

TEST_CASE("a short history is compared in equal halves") {
  Remembering input;
  input.tick(stack_of("f", 10));
  CHECK(contains(screen_after(input, {80, 8, false}, {Press::kCompare})[0], "no period before"));
  for (int tick = 0; tick < 6; ++tick) input.tick(stack_of("f", 10));
  CHECK(screen_after(input, {80, 8, false}, {Press::kCompare})[0] == "all  30, was 30 (+0%)");
}

TEST_CASE("any size of screen is enough, and no key can draw on it") {
  Remembering input;
  input.tick("@h:\n[4, 8)  3 |@@|\n\n@s[\n    \x1b[2J\xc3\xa9+1\n    g+1\n]: 1\n@r[a]: 1\n");
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  for (std::size_t size = 1; size < 30; ++size) {
    for (const Strings& lines :
         {screen_after(input, {size, size, false}, {Press::kUp, Press::kEnter}),
          screen_after(input, {size, size, false}, {Press::kNextView}),
          screen_after(input, {size, size, false}, {Press::kNextView, Press::kNextView})}) {
      REQUIRE_FALSE(lines.empty());
      for (const std::string& line : lines) REQUIRE(std::ranges::all_of(line, is_plain));
    }
  }
}

}  // namespace fifomux::test
