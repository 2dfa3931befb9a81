// What a receiver stores that keeps one point for each series and second.

#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;
using BySecond = std::map<std::int64_t, double>;

std::string with_carbon(const std::string& yaml = {}) {
  return "{sinks: [graphite://carbon], " + yaml + "}";
}

/// By name. Of two points in one `step` of seconds, the later stays.
std::map<std::string, BySecond> stored(Driver& input, std::int64_t step = 1) {
  std::map<std::string, BySecond> series;
  const Strings points = input.finish();
  REQUIRE(points.size() == input.times.size());
  for (std::size_t index = 0; const std::string& point : points) {
    const std::size_t space = point.find(' ');
    series[point.substr(0, space)][input.times[index++] / step * step] =
        std::stod(point.substr(space));
  }
  return series;
}

double total_of(const BySecond& history) {
  return std::accumulate(history.begin(), history.end(), 0.0,
                         [](double sum, const auto& point) { return sum + point.second; });
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace

TEST_CASE("ticks that share a second are sent together, with the next second") {
  Driver input(with_carbon("stat: [sum, max, rate]"));
  for (int tick = 0; tick < 16; ++tick) input.feed("\na 4\n").wait(200ms);
  auto series = stored(input);
  CHECK(series["a"] == BySecond{{0, 4}, {1, 16}, {2, 20}, {3, 20}, {4, 4}});
  CHECK(series["a.max"][2] == 4);
  CHECK(series["a.rate"] == BySecond{{1, 20}, {2, 20}, {3, 20}, {4, 20}});
  CHECK(input.logged.empty());
}

TEST_CASE("a window whose second is free does not wait") {
  Driver input(with_carbon());
  CHECK(input.wait(300ms).feed("\n" + row("a", 1) + "\n").take() == Strings{"a 1"});
  CHECK(input.wait(300ms).feed(row("b", 2) + "\n").take() == Strings{"b 2"});
  CHECK(input.feed(row("a", 3) + "\n").wait(399ms).take().empty());
  CHECK(input.wait(1ms).take() == Strings{"a 3"});
  CHECK(input.times == std::vector<std::int64_t>{0, 0, 1});
}

TEST_CASE("ticks that are read now early and now late each get a second of their own") {
  Driver input(with_carbon());
  input.wait(950ms);
  for (int pair = 0; pair < 5; ++pair) {
    input.feed("\na 1\n").wait(1100ms).feed("\na 1\n").wait(900ms);
  }
  const BySecond history = stored(input)["a"];
  CHECK(history.size() == 10);
  CHECK(total_of(history) == 10);
}

TEST_CASE("without a network sink, each block is still a window") {
  CHECK(points_of("\na 1\n\na 2\n\na 3\n") == Strings{"a 1", "a 2", "a 3"});
}

TEST_CASE("the stored total is the printed one, however the ticks are timed") {
  const std::string yaml = GENERATE("", "chunks: 3", "interval: 300ms", "interval: 2s", "top: 2",
                                    "max_series: 3", "format: dtrace2wf");
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(yaml, seed);
    std::mt19937 random(seed);
    std::string text;
    double printed = 0;
    for (int tick = 0; tick < 60; ++tick) {
      text += '\n';
      for (int key = 0; key < 6; ++key) {
        const auto count = static_cast<std::int64_t>(random() % 50);
        if (random() % 3 == 0) continue;
        text += row(key, count);
        printed += static_cast<double>(count);
      }
    }
    Driver input(with_carbon(yaml));
    for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % (seed % 2 == 0 ? 100 : 900);
      input.feed(text.substr(at, size)).wait(Duration(random() % (2U << random() % 12)));
    }
    double total = 0;
    for (const auto& [name, history] : stored(input)) total += total_of(history);
    REQUIRE(total == printed);
  }
}

TEST_CASE("dtrace2wf merges no windows, but gives each a second") {
  Driver input(with_carbon("format: dtrace2wf"));
  input.feed("\n" + row(7, 1) + "\n" + row(7, 2) + "\n" + row(7, 3) + "\n");
  CHECK(stored(input)["7"] == BySecond{{0, 1}, {1, 2}, {2, 3}});

  Driver burst(with_carbon("format: dtrace2wf"));
  CHECK(burst.feed(repeated("\n" + row(7, 1), 100)).finish().size() == 100);
  CHECK(burst.times.back() == 99);
  CHECK(burst.times_logged("raise --chunks") == 1);
}

TEST_CASE("but it merges a pace that it cannot keep, and catches up") {
  Driver input(with_carbon("format: dtrace2wf"));
  const auto lead = [&] {
    return input.times.back() - (input.now.wall.time_since_epoch() - Driver::kStart) / 1s;
  };
  for (int tick = 0; tick < 3000; ++tick) {
    input.feed("\n" + row(7, 1) + "\n").wait(50ms);
    REQUIRE(lead() <= (tick < 2200 ? 100 : 0));
  }
  // Once the pace has been kept, a burst is sent as it is again.
  input.wait(5s).tick("\n" + row(7, 1)).feed(repeated("\n" + row(7, 1), 5));
  const BySecond history = stored(input)["7"];
  CHECK(total_of(history) == 3006);
  CHECK(BySecond(history.lower_bound(155), history.end()).size() == 6);
}

TEST_CASE("the blocks of one printed second are sent with that second") {
  Driver input(with_carbon("clock: input"));
  input.feed("2027-01-15T08:00:05Z\n\na 1\n\na 2\n2027-01-15T08:00:06Z\n\na 4\n\na 8\n");
  input.wait(1100ms);
  CHECK(input.times.size() == 2);
  CHECK(stored(input)["a"] == BySecond{{5, 3}, {6, 12}});
}

TEST_CASE("keys that never come again send a window early, but only by a second") {
  Driver input(with_carbon("max_series: 30000"));
  for (int tick = 0; tick < 60; ++tick) {
    std::string text = "\n" + row(0, 1);
    for (int key = 1; key <= 1000; ++key) text += row(tick * 1000 + key, 1);
    input.feed(text + "\n").wait(60ms);
    REQUIRE(Driver::kStart + input.times.back() * 1s <= input.now.wall.time_since_epoch() + 1s);
  }
  auto series = stored(input);
  CHECK(series.size() == 60001);
  CHECK(total_of(series["0"]) == 60);
}

TEST_CASE("a clock that is set back holds up no window") {
  Driver input(with_carbon());
  input.feed("\na 1\n\na 2\n").wait(200ms);
  input.now.wall -= 1h;
  CHECK(input.tick("\na 3\n").tick("\na 4\n").take() == Strings{"a 1", "a 2", "a 3", "a 4"});
}

TEST_CASE("a block that stops in mid-line is one window") {
  const std::string yaml = GENERATE("top: 1", "{top: 1, interval: 1s}");
  Driver input(yaml);
  input.wait(900ms).feed("\n" + row("a", 1) + row("b", 2) + "  c   ").wait(300ms);
  CHECK(input.tick(row("c", 9).substr(6)).take() == Strings{"c 9", "_other 3"});
}

TEST_CASE("a line that is never finished holds up its block only for a time") {
  Driver input;
  CHECK(input.feed("a 1\nb 2").wait(1999ms).take().empty());
  CHECK(input.wait(1ms).take() == Strings{"a 1"});
}

TEST_CASE("the ticks of a backlog get the times at which they were printed") {
  const std::string yaml = GENERATE("", "interval: 1s");
  Driver input(with_carbon("stat: [sum, rate], " + yaml));
  const std::string tick = "@a: 10\n@b: 30\n";
  input.wait(400ms);
  for (int second = 0; second < 4; ++second) input.tick(tick);
  input.wait(4900ms).feed(repeated(tick, 5)).wait(100ms).tick(tick).tick(tick);
  auto series = stored(input);
  for (const auto& [name, value] :
       {std::pair("a", 10), {"a.rate", 10}, {"b", 30}, {"b.rate", 30}}) {
    CAPTURE(yaml, name);
    const BySecond& history = series[name];
    CHECK(history.size() == (contains(name, "rate") ? 10 : 11));
    CHECK(history.rbegin()->first - history.begin()->first + 1 == std::ssize(history));
    CHECK(std::ranges::all_of(history, [v = value](auto point) { return point.second == v; }));
  }
}

TEST_CASE("the pace outlasts a backlog that fits it, and no other") {
  // A daemon that has just started reads late. A pause leaves fewer ticks, and a burst more.
  const auto [late, waiting] = GENERATE(std::pair(600ms, 10), std::pair(0ms, 2), std::pair(0ms, 9),
                                        std::pair(0ms, 11), std::pair(0ms, 12), std::pair(0ms, 40));
  CAPTURE(late.count(), waiting);
  const PipelineSettings settings = input_from("stat: rate");
  const std::string tick = "@a: 10\n";
  auto input = std::make_unique<Driver>(settings);
  for (int second = 0; second < 10; ++second) input->tick(tick);
  input = input->restart(settings, 9500ms);
  input->feed(repeated(tick, waiting)).wait(500ms + late).feed(tick).wait(1s - late).tick(tick);
  input->take();
  input->times.clear();
  input = input->restart(settings, 9500ms);
  CHECK(input->feed(repeated(tick, 10)).finish() == Strings(10, "a.rate 10"));
  CHECK(input->times == std::vector<std::int64_t>{22, 23, 24, 25, 26, 27, 28, 29, 30, 31});
}

TEST_CASE("a new pace is learnt after a backlog") {
  const PipelineSettings settings = input_from("stat: rate");
  const std::string tick = "@a: 10\n";
  auto input = std::make_unique<Driver>(settings);
  for (int second = 0; second < 10; ++second) input->tick(tick);
  input = input->restart(settings, 9500ms);
  input->feed(repeated(tick, 10)).wait(500ms).tick(tick).tick(tick);
  for (int count = 0; count < 40; ++count) input->tick(tick).wait(1s);
  input->take();
  input = input->restart(settings, 9s);
  CHECK(input->feed(repeated(tick, 5)).finish() == Strings(5, "a.rate 5"));
}

TEST_CASE("a burst after a silence is no backlog unless it keeps the pace") {
  Driver input;
  for (int second = 0; second < 4; ++second) input.tick("\na 1\n");
  input.wait(96s).times.clear();
  input.tick(repeated("\na 1\n", 3));
  CHECK(input.times == std::vector<std::int64_t>(3, 100));
}

TEST_CASE("blocks whose times are not known give no rate") {
  const std::string yaml = GENERATE(std::string("stat: rate"), with_carbon("stat: rate"));
  Driver input(yaml);
  input.feed(repeated("\na 10\n", 5)).wait(200ms);
  for (int second = 0; second < 3; ++second) input.tick("\na 10\n");
  CHECK(input.finish() == Strings(2, "a.rate 10"));
}

TEST_CASE("a tool that buffers is named once, and its ticks are spread out") {
  const std::size_t buffer = GENERATE(4096, 8192);
  std::string tick = "\n";
  for (int key = 0; key < 10; ++key) tick += row(fmt::format("k{}", key), 5);
  Driver input(with_carbon());
  std::string pending;
  for (int second = 0; second < 100; ++second, input.wait(1s)) {
    if ((pending += tick).size() < buffer) continue;
    input.feed(pending.substr(0, buffer));
    pending.erase(0, buffer);
  }
  const BySecond history = stored(input.feed(pending))["k3"];
  const BySecond middle(history.lower_bound(40), history.lower_bound(80));
  CHECK(total_of(history) == 500);
  CHECK(std::abs(total_of(middle) - 200) <= 5);
  CHECK(std::ranges::all_of(middle, [](auto each) { return each.second <= 10; }));
  CHECK(input.times_logged("stdbuf -oL") == 1);
  CHECK(input.logged.size() == 1);
}

TEST_CASE("a large tick is not taken for a full buffer") {
  std::string tick = "\n";
  for (int key = 0; key < 400; ++key) tick += row(key, 1);
  Driver input;
  for (int second = 0; second < 9; ++second) {
    input.feed(tick.substr(0, 4096)).wait(200ms).feed(tick.substr(4096, 4096)).wait(200ms);
    input.feed(tick.substr(8192)).wait(600ms);
  }
  CHECK(input.logged.empty());
}

TEST_CASE("one fast printa is not taken for several") {
  const auto warnings = [](const std::vector<std::int64_t>& values, Duration every) {
    Driver input;
    for (int burst = 0; burst < 6; ++burst) {
      for (const std::int64_t each : values) input.feed("\n" + row("a", each));
      input.wait(every);
    }
    return input.times_logged("--sections");
  };
  CHECK(warnings({10, 200, 3000}, 1s) == 1);
  CHECK(warnings({50, 0, 0, 0, 0}, 1s) == 0);
  CHECK(warnings({5, 5}, 1s) == 0);
  CHECK(warnings({9, 2, 8, 3, 7, 4, 6, 5, 1, 3}, 1s) == 0);
  CHECK(warnings({9, 2}, 150ms) == 0);
}

TEST_CASE("a window that is cut short stays out of the last one's slot") {
  const std::string yaml = GENERATE("interval: 5s", "chunks: 5");
  Driver input(with_carbon(yaml));
  input.wait(yaml == "chunks: 5" ? 1100ms : 100ms);
  for (int second = 0; second < 16; ++second) input.tick("\na 10\n");
  CHECK(stored(input, 5)["a"] == BySecond{{5, 50}, {10, 50}, {15, 50}, {20, 10}});
}

TEST_CASE("nor do successors that come and go overwrite a slot") {
  const std::string yaml = with_carbon(GENERATE("interval: 5s", "chunks: 5"));
  BySecond slots;
  std::optional<TakenSeconds> taken;
  Moment now = Driver().wait(1100ms).now;
  for (const int ticks : {7, 2, 1, 1, 2, 1, 3, 40, 12}) {
    Driver input(input_from(yaml), nullptr, now);
    if (taken) input.pipeline.keep_clear_of(*taken);
    for (int tick = 0; tick < ticks; ++tick) input.tick("\na 1\n");
    for (auto series = stored(input, 5); const auto& [slot, sum] : series["a"]) slots[slot] = sum;
    taken = input.pipeline.taken_seconds();
    now = input.now;
  }
  CHECK(total_of(slots) == 69);
}

TEST_CASE("after a reload that cut a window, the next reloads wait for the end of one") {
  Driver input(with_carbon("interval: 10s"));
  for (int second = 0; second < 40; ++second) {
    input.tick("\na 1\n");
    const std::string yaml =
        with_carbon(fmt::format("interval: 10s, scale: {}", second < 7 ? 1 : 100) +
                    fmt::format(", top: {}", second + 1));
    if (second < 8) input.pipeline.configure(input_from(yaml), input.now);
  }
  CHECK(stored(input, 10)["a"] == BySecond{{10, 1}, {20, 19}, {30, 1000}, {40, 1000}});
}

TEST_CASE("shorter windows pass over the time of a long one that was cut") {
  Driver input(with_carbon("interval: 30s"));
  input.tick("\na 500\n")
      .pipeline.configure(input_from(with_carbon(GENERATE("interval: 2s", ""))), input.now);
  for (int second = 1; second < 40; ++second) input.tick("\na 1\n");
  const BySecond history = stored(input)["a"];
  CHECK(total_of(history) == 539);
  CHECK(history.begin()->first <= 2);
}

TEST_CASE("keys that a sink may give one name do not share a second") {
  Driver input(with_carbon("columns: [tag:t, value]"));
  input.feed("a/b 5\n\n").wait(300ms).tick("a:b 7\n\n");
  CHECK(input.times == std::vector<std::int64_t>{0, 1});
}

TEST_CASE("and the next window stays out of its slot, after a reload or in a successor") {
  Driver input(with_carbon("interval: 5s"));
  input.tick("\na 1\n").pipeline.configure(input_from(with_carbon("interval: 5s, top: 9")),
                                           input.now);
  CHECK(stored(input.tick("\na 2\n"), 5)["a"] == BySecond{{5, 1}, {10, 2}});

  Driver successor(with_carbon("interval: 5s"));
  successor.wait(3s).pipeline.keep_clear_of(
      input.pipeline.taken_seconds().value_or(TakenSeconds()));
  for (int second = 3; second < 17; ++second) successor.tick("\na 1\n");
  CHECK(stored(successor, 5)["a"] == BySecond{{15, 12}, {20, 2}});
}

}  // namespace fifomux::test
