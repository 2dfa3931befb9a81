// From a tracer's bytes, through fifomux-run's marks and its buffer, to the daemon's points.

#include <map>
#include <numeric>
#include <random>
#include <set>

#include "run/marker.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;
using Declared = mark::Aggregation;
using Seconds = std::vector<std::int64_t>;

std::string cue(std::string_view words) { return fmt::format("{}P0 {}\n", '\0', words); }

/// The parts of fifomux-run that have no I/O, with a tracer that has just started.
struct Runner {
  explicit Runner(std::vector<Declared> declared = {}, Bytes size = kMiB)
      : aggregations(std::move(declared)), buffer(size), marker(size, buffer) {
    marker.start({77}, "P0", now);
  }

  [[nodiscard]] std::string cue_of(std::size_t index) const {
    return cue(mark::words_of(aggregations.at(index)));
  }

  Runner& wait(Duration time) {
    now = {now.wall + time, now.steady + time};
    if (marker.deadline().value_or(Instant::max()) <= now.steady) marker.release_lines();
    return *this;
  }
  Runner& print(std::string_view text) {
    marker.feed(text, now);
    return *this;
  }
  /// A second later, what the added clause prints for these aggregations.
  Runner& tick(const Strings& printed) {
    wait(1s);
    for (std::size_t at = 0; at < printed.size(); ++at) {
      print(cue_of(at) + printed[at]);
    }
    return print(cue("tick"));
  }
  Runner& restart(mark::End end) {
    marker.end(end, now);
    marker.start({78}, "P0", wait(1s).now);
    return *this;
  }
  std::string take() {
    std::string all;
    for (std::string bytes; !(bytes = buffer.begin_write()).empty(); all += bytes) {
      buffer.end_write(bytes.size());
    }
    return all;
  }
  /// The daemon has been idle until now, and reads what there is.
  Strings send_to(Driver& daemon) {
    return daemon.wait(now.wall - daemon.now.wall).feed(take()).take();
  }

  Moment now{Timestamp(Driver::kStart), Instant(Driver::kStart)};
  std::vector<Declared> aggregations;
  run::TickBuffer buffer;
  run::Marker marker;
};

Declared running(const char* name, bool names_itself = false) {
  return {name, {.is_running = true}, names_itself};
}

std::string marks_of(std::initializer_list<mark::Mark> marks) {
  std::string text;
  for (const mark::Mark& each : marks) text += mark::line_of(each);
  return text;
}

}  // namespace

TEST_CASE("a backlog gives the points and the times that it would have given at once") {
  const std::string yaml =
      GENERATE("{stat: [sum, rate]}", "{sinks: [graphite://carbon], interval: 5s}",
               "{sinks: [graphite://carbon], chunks: 2, stat: [max, rate]}");
  std::mt19937 random(15);
  Runner watched;
  Runner alone;
  Driver live(yaml);
  Strings expected;
  for (int tick = 0; tick < 60; ++tick) {
    const Duration gap(150 + random() % 2000);
    // Nothing but the silence ends such a block.
    const std::string text = fmt::format("k{} {}\nsame 1\n", tick % 3, random() % 100);
    std::ranges::copy(watched.wait(gap).print(text).send_to(live), std::back_inserter(expected));
    alone.wait(gap).print(text);
  }
  std::ranges::copy(live.wait(1min).take(), std::back_inserter(expected));

  Driver late(input_from(yaml), nullptr, alone.wait(30s).now);
  const std::string backlog = alone.take();
  const std::size_t step = GENERATE(1, 61, 100'000);
  for (std::size_t at = 0; at < backlog.size(); at += step) late.feed(backlog.substr(at, step));
  CHECK(late.wait(2s).take() == expected);
  CHECK(late.times == live.times);
  CHECK(expected.size() > 20);
  CHECK(late.logged == Strings{"x: its tracer has started, as process 77"});
}

TEST_CASE("a flood of messages stays within the buffer") {
  Runner runner({}, 16 * kKiB);
  runner.print("a 1\n");
  for (int line = 0; line < 10'000; ++line) runner.marker.message("failed to get syms", runner.now);
  CHECK(runner.take().size() < 20 * kKiB);
}

TEST_CASE("a stall in mid-line does not split a block") {
  Runner runner;
  Driver daemon("stat: count");
  CHECK(runner.print("\n" + row("a", 1) + "  b   ").send_to(daemon).empty());
  CHECK(runner.wait(200ms).send_to(daemon).empty());
  runner.print("2\n").send_to(daemon);
  CHECK(daemon.wait(1s).take() == Strings{"a.count 1", "b.count 1"});
  CHECK(daemon.pipeline.blocks() == 1);
}

TEST_CASE("declared aggregations get their names and their arithmetic, from the first tick") {
  Runner runner({running("calls"),
                 running("lat"),
                 {"slowest", {mark::Meaning::Kind::kMax}},
                 {"least", {mark::Meaning::Kind::kMin}},
                 running("")});
  const auto lat = [](int fast, int slow) {
    return "\n" + text_key("read") + distribution({{"1", 0}, {"2", fast}, {"4", slow}, {"8", 0}});
  };
  runner.tick(
      {"\n" + row("sh", 5), lat(3, 0), "\n" + row(1, 70), "\n" + row(1, 4), "\n" + value(-2)});
  runner.tick({"\n" + row("vi", 1) + row("sh", 5), lat(3, 2), "\n", "\n", "\n" + value(-5)});
  runner.tick({"\n" + row("vi", 3) + row("sh", 9), lat(4, 2), "\n" + row(1, 30), "\n" + row(1, 9),
               "\n" + value(1)});
  const std::string text = runner.take();
  const auto points = [&](const std::string& yaml) {
    return Driver(input_from(yaml), nullptr, runner.now).feed(text).take();
  };
  CHECK(points("{chunks: 3, stat: [sum, count], rules: [{aggregation: '*', stat: sum}, "
               "{aggregation: lat, stat: count}]}") ==
        Strings{"calls.sh 9", "calls.vi 3", "lat.read.count 6", "slowest.1 70", "least.1 4", "1"});
  CHECK(points("rules: [{aggregation: '*', drop: true}, {aggregation: calls, drop: false}]") ==
        Strings{"calls.sh 5", "calls.vi 1", "calls.vi 2", "calls.sh 4"});
  // No difference is taken twice.
  CHECK(points("{cumulative: true, rules: [{aggregation: '*', drop: true}, {aggregation: calls, "
               "drop: false}]}") ==
        Strings{"calls.sh 5", "calls.vi 1", "calls.vi 2", "calls.sh 4"});
}

TEST_CASE("the mean of a window is weighted by its events") {
  Runner runner({{"a", {mark::Meaning::Kind::kMean, true}, true}});
  Driver daemon("chunks: 2");
  runner.tick({"@a[k]: count 1, average 10, total 10\n\n"});
  runner.tick({"@a[k]: count 10, average 91, total 910\n\n"});
  CHECK(runner.send_to(daemon) == Strings{"a.k 91"});
}

TEST_CASE("the parts of a key that is printed twice add up, whatever stands between them") {
  const char* between = GENERATE("1", "1.5", "9223372036854775813");
  Runner runner({running("c")});
  Driver daemon;
  for (int tick = 1; tick <= 3; ++tick) {
    std::string rows = fmt::format("twice {}\n", 10 * tick);
    for (int key = 0; key < 600; ++key) rows += fmt::format("k{} 1\n", key);
    runner.tick({fmt::format("{}twice {}\nodd {}\nz 1\n", rows, 1000 * tick, between)});
  }
  CHECK(std::ranges::count(runner.send_to(daemon), "c.twice 1010") == 3);
}

TEST_CASE("nothing is counted again at exit, and a new tracer counts from zero") {
  Runner runner({running("c", true)});
  Driver daemon;
  runner.tick({"@c[a]: 5\n"})
      .print(runner.cue_of(0) + "@c[a]: 7\n" + cue("exit") +
             "Top 10:\n@c[a]: 7\n\n@start[1]: 9\nLost 3 events\n");
  runner.restart({.cause = mark::End::Cause::kRenewal}).tick({"own 4\n@c[a]: 2\n"});
  CHECK(runner.send_to(daemon) == Strings{"c.a 5", "c.a 2", "own 4", "c.a 2"});
  CHECK(daemon.pipeline.health().tracer_drops() == 3);
  CHECK(daemon.skips().empty());
}

TEST_CASE("a total whose mark was lost, or whose key was renamed, is no amount") {
  Runner runner({running("c", true)});
  Driver daemon;
  runner.tick({"@c[a]: 500\n"}).wait(1s).print("@c[a]: 600\n" + cue("tick")).tick({"@c[a]: 700\n"});
  runner.tick({"@c[0x1f]: 700\n"}).tick({"@c[0x1f]: 703\n"});
  CHECK(runner.send_to(daemon) == Strings{"c.a 500", "c.a 200", "c.0x1f 3"});
  CHECK(daemon.warnings("undeclared") == 1);

  CHECK(runner.tick({"@c[0x1f]: 703\n@c[two\nlines]: 9\n"}).send_to(daemon).empty());

  Driver joined;
  joined.pipeline.joined_midway();
  CHECK(joined.feed("@c[a]: 500\n" + marks_of({mark::Tick{}})).finish().empty());
}

TEST_CASE("after a loss of bytes, rows count again from the next time mark") {
  Driver daemon;
  daemon.feed(marks_of({mark::Baseline{}, mark::Time{daemon.now.wall, 1}}))
      .pipeline.lose_bytes(false);
  daemon.feed("@c: 500\n" + marks_of({mark::Time{daemon.now.wall, 1, 1}}) + "a 1\n");
  CHECK(daemon.finish() == Strings{"a 1"});
  CHECK(daemon.warnings("undeclared") == 1);
}

TEST_CASE("a reader that knows nothing goes on from the last tick that another had") {
  Runner runner({running("c")});
  Driver first;
  CHECK(runner.tick({"\n" + row("a", 5)}).send_to(first) == Strings{"c.a 5"});
  runner.tick({"\n" + row("a", 7) + row("b", 1)}).buffer.change_reader();
  Driver second;
  CHECK(runner.send_to(second) == Strings{"c.a 2", "c.b 1"});
  CHECK(second.times == Seconds{2, 2});
}

TEST_CASE("and under the header, even if that was dropped") {
  Runner runner({}, 4 * kKiB);
  runner.print("Tracing...\n").wait(1s).print("COMM  COUNT  BYTES\nsh    1      20\n");
  const bool was_read = GENERATE(false, true);
  if (was_read) runner.take();
  runner.buffer.change_reader();
  for (int tick = 0; tick < (was_read ? 1 : 99); ++tick) runner.wait(1s).print("vi    3      40\n");
  Driver daemon(input_from("chunks: 1"), nullptr, runner.now);
  const Strings points = daemon.feed(runner.take()).wait(3s).take();
  CHECK(std::set(points.begin(), points.end()) ==
        std::set<std::string>{"count[vi] 3", "bytes[vi] 40"});
  CHECK(points.size() / 2 + daemon.pipeline.health().lost_ticks() == (was_read ? 1 : 101));
  CHECK(daemon.skips().empty());
}

TEST_CASE("ticks that vanish on the way are counted, and make no spike") {
  Runner runner({running("c", true)});
  Driver daemon;
  CHECK(runner.tick({"@c: 10\n"}).send_to(daemon) == Strings{"c 10"});
  runner.tick({"@c: 20\n"}).tick({"@c: 30\n"}).take();
  CHECK(runner.tick({"@c: 40\n"}).tick({"@c: 50\n"}).send_to(daemon) == Strings{"c 10"});
  CHECK(daemon.warnings("missing_ticks") == 2);

  daemon.feed(marks_of({mark::Time{daemon.now.wall, 7}}));
  CHECK(daemon.warnings("two_writers") == 1);
}

TEST_CASE("a full buffer drops whole ticks, oldest first, and the daemon counts them") {
  const bool is_declared = GENERATE(false, true);
  Runner runner(is_declared ? std::vector{running("")} : std::vector<Declared>(), 4 * kKiB);
  for (int tick = 1; tick <= 100; ++tick) {
    const std::int64_t total = is_declared ? tick : 1;
    if (is_declared) {
      runner.tick({"\n" + row("a", total) + row("b", 2 * total)});
    } else {
      const Duration stall(tick == 1 ? 0 : 20);
      runner.wait(1s - stall).print("\n" + row("a", 1)).wait(stall).print(row("b", 2));
    }
  }
  Driver daemon(input_from("stat: [sum, rate]"), nullptr, runner.now);
  std::map<std::string, std::size_t> counts;
  for (const std::string& point : daemon.feed(runner.take()).wait(3s).take()) ++counts[point];
  const std::size_t kept = counts["a 1"];
  CHECK(kept > 10);
  CHECK(counts ==
        decltype(counts){
            {"a 1", kept}, {"b 2", kept}, {"a.rate 1", kept - 1}, {"b.rate 2", kept - 1}});
  CHECK(daemon.times.back() == 100);
  CHECK(daemon.times.back() - daemon.times.front() + 1 == static_cast<std::int64_t>(kept));
  CHECK(daemon.pipeline.health().lost_ticks() == 100 - kept);
  CHECK(daemon.times_logged("raise its --buffer") == 1);
}

TEST_CASE("however the writes are cut and refused, each tick arrives whole or is counted") {
  std::mt19937 random(1215);
  Runner runner({}, 2 * kKiB);
  Driver daemon;
  constexpr int kTicks = 2000;
  std::string lent;
  for (int tick = 0; tick < kTicks; ++tick) {
    runner.wait(1s).print("\n" + row("a", tick)).print(row("b", tick));
    if (random() % 8 != 0) continue;
    const std::size_t written = random() % 2 == 0 ? lent.size() : random() % (lent.size() + 1);
    runner.buffer.end_write(written);
    if (written > 0) daemon.sleep(runner.now.wall - daemon.now.wall).feed(lent.substr(0, written));
    lent = runner.buffer.begin_write();
  }
  runner.buffer.end_write(0);
  const Strings points =
      daemon.sleep(runner.now.wall - daemon.now.wall).feed(runner.take()).finish();
  for (std::size_t at = 0; at < points.size(); at += 2) {
    REQUIRE("b" + points[at].substr(1) == points.at(at + 1));
  }
  CHECK(points.size() / 2 + daemon.pipeline.health().lost_ticks() == kTicks);
  CHECK(daemon.pipeline.health().lost_ticks() > 100);
  CHECK(daemon.skips().empty());
}

TEST_CASE("a torn last line does not join the next tracer's first") {
  Runner runner;
  Driver daemon;
  runner.print("a 1\nb 12").restart({.signal = 9}).print("34\n").send_to(daemon);
  CHECK(daemon.skips() == Strings{"unfinished"});

  // Nor if it is fifomux-run that was killed.
  Driver other;
  CHECK(other.feed("a 1\nb 12" + Runner().print("c 3\n").take()).finish() == Strings{"a 1", "c 3"});
  CHECK(other.skips() == Strings{"unfinished"});
}

TEST_CASE("a key that holds the token is no cue") {
  const bool is_map = GENERATE(false, true);
  Runner runner({running("c", is_map)});
  Driver daemon;
  runner.tick({is_map ? "@c[aP0 tick]: 1\n@c[z]: 2\n" : "\n" + row("aP0 tick", 1) + row("z", 2)});
  CHECK(runner.send_to(daemon) == Strings{"c.a_tick 1", "c.z 2"});
}

TEST_CASE("each printing that has its own pace is a baseline for a new reader") {
  Runner runner({running("fast", true), running("slow", true)});
  const auto print = [&](std::size_t index, const char* rows) {
    runner.wait(1s).print(runner.cue_of(index) + rows + cue("tick"));
  };
  print(1, "@slow: 100\n");
  print(0, "@fast: 1\n");
  runner.take();
  runner.buffer.change_reader();
  print(0, "@fast: 3\n");
  print(1, "@slow: 150\n");
  Driver daemon;
  CHECK(runner.send_to(daemon) == Strings{"fast 2", "slow 50"});
}

TEST_CASE("a wrapper's second tracer counts from zero") {
  Runner runner({running("c", true)});
  Driver daemon;
  runner.print(cue("added")).tick({"@c: 9\n"}).print(cue("exit") + "@c: 9\n" + cue("added"));
  CHECK(runner.tick({"@c: 4\n"}).send_to(daemon) == Strings{"c 9", "c 4"});
}

TEST_CASE("a key that was trimmed away begins again at zero") {
  Runner runner(
      {{.name = "c", .meaning = {.is_running = true}, .keys = Strings{""}, .is_trimmed = true}});
  Driver daemon;
  runner.tick({"\n" + row("a", 5)}).tick({"\n" + row("b", 7)}).tick({"\n" + row("a", 8)});
  CHECK(runner.tick({"\n" + row("a", 9)}).send_to(daemon) ==
        Strings{"c.a 5", "c.b 7", "c.a 8", "c.a 1"});
}

TEST_CASE("the totals that a script prints are sent as they are only if a rule asks for that") {
  Runner runner({{.name = "c",
                  .meaning = {.is_running = true},
                  .keys = Strings{"cpu"},
                  .printer = Declared::Printer::kScript,
                  .is_alone = true}});
  const std::string text = runner.tick({"\n" + row(0, 5)}).tick({"\n" + row(0, 5)}).take();
  const auto points = [&](const std::string& yaml) {
    return Driver(input_from(yaml), nullptr, runner.now).feed(text).finish();
  };
  CHECK(points("chunks: 1") == Strings{"0 5", "0 0"});
  CHECK(points("cumulative: true") == Strings{"0 5", "0 0"});
  CHECK(points("columns: ['tag:cpu', value]") == Strings{"[0] 5", "[0] 0"});
  CHECK(points("cumulative: false") == Strings{"0 5", "0 5"});
  CHECK(points("columns: [key, level]") == Strings{"0 5", "0 5"});
  CHECK(points("stat: last") == Strings{"0.last 5", "0.last 5"});
  CHECK(points("sections: [named]") == Strings{"named.0 0"});
}

TEST_CASE("a process ID is merged away, unless a rule has a use for it", "[regex]") {
  Runner runner({{.name = "m",
                  .meaning = {mark::Meaning::Kind::kMax},
                  .names_itself = true,
                  .keys = Strings{"pid", "comm"}}});
  const std::string text = runner.tick({"@m[1, sh]: 5\n@m[2, sh]: 3\n"}).take();
  const auto points = [&](const std::string& yaml) {
    return Driver(input_from(yaml), nullptr, runner.now).feed(text).finish();
  };
  CHECK(points("chunks: 1") == Strings{"m.sh 5"});
  CHECK(points("columns: [key, key, value]") == Strings{"m.1.sh 5", "m.2.sh 3"});
  for (const char* column : {"2", "key2", "comm"}) {
    CHECK(points(fmt::format("rewrite: [{{column: {}, match: s, to: z}}]", column)) ==
          Strings{"m.zh 5"});
  }
  CHECK(points("rewrite: [{column: key, match: '2', to: x}]") == Strings{"m.1.sh 5", "m.x.sh 3"});
}

TEST_CASE("a declared string is one key, even if it is empty or has a gap") {
  Runner runner({{.name = "c", .keys = Strings{"a", "b"}}});
  Driver daemon;
  const auto line = [](const char* a, const char* b) {
    return fmt::format("  {:<50}  {:<50} {:16}\n", a, b, 1);
  };
  runner.tick({"\n" + line("k", "l") + line("", "x") + line("x", "") + line("p  q", "r")});
  CHECK(runner.send_to(daemon) == Strings{"c.k.l 1", "c._.x 1", "c.x._ 1", "c.p__q.r 1"});
}

TEST_CASE("a count that is no whole number divides nothing by zero") {
  Runner runner({{"a", {mark::Meaning::Kind::kMean, GENERATE(false, true)}, true}});
  Driver daemon;
  CHECK(runner.tick({"@a: count 0.5, average 1, total 10\n"}).send_to(daemon) == Strings{"a 20"});
}

TEST_CASE("a header that a rule asks for names a script's own form from the first tick") {
  Runner runner({{.name = "a", .keys = Strings{"op"}, .printer = Declared::Printer::kCopy}});
  for (int tick = 0; tick < 2; ++tick) {
    runner.wait(1s).print(cue("text") + "OP    CALLS  BYTES\n" + cue("data") +
                          cue("text values=sum,sum, keys=1") + "read  2      30\n" +
                          runner.cue_of(0) + "\n" + row("read", 2) + cue("tick"));
  }
  CHECK(Driver(input_from("{columns: header, chunks: 2}"), nullptr, runner.now)
            .feed(runner.take())
            .finish() == Strings{"calls[read] 4", "bytes[read] 60"});
}

TEST_CASE("an address is cut back to what the script asked for") {
  Runner runner({{.name = "p", .keys = Strings{"umod", "ufunc"}}});
  Driver daemon;
  const auto line = [](const char* place, int count) {
    return fmt::format("  {0:<50}  {0:<50} {1:16}\n", place, count);
  };
  runner.tick({"\n" + line("sh`main+0x4", 1) + line("sh`main+0x1c", 2)});
  CHECK(runner.send_to(daemon) == Strings{"p.sh.sh_main 3"});
}

TEST_CASE("a line that imitates a mark is only a line") {
  const std::string forged =
      marks_of({mark::End{.status = 3}, mark::Lost{9, 9}, running("forged")});
  Runner runner;
  Driver daemon;
  runner.print("a 1\n" + forged + "b " + forged + "c 2\n").send_to(daemon);
  daemon.wait(1s);
  CHECK(daemon.pipeline.rows() == 2);
  CHECK(daemon.skips().size() == 6);
  CHECK(daemon.pipeline.liveness().is_up(daemon.now.steady));
  CHECK(daemon.pipeline.health().lost_ticks() == 0);
}

TEST_CASE("marks of a later release are passed over if they can be, and else cost what follows") {
  const std::string opening(mark::kOpening);
  Driver daemon;
  CHECK(daemon
            .feed("a 1\n" + opening + "1 novelty x=1\n" + opening +
                  "1 lost ticks=2 lines=2 more=0\nb 2\n" + opening + "3 anything\nc 3\n")
            .finish() == Strings{"a 1", "b 2"});
  CHECK(daemon.pipeline.health().lost_ticks() == 2);
  CHECK(daemon.skips() == Strings{"mark"});
}

TEST_CASE("a clock that is ahead, or far behind, gives way to ours") {
  const auto offset = GENERATE(std::chrono::hours(5), std::chrono::hours(-200));
  Driver daemon;
  daemon.feed(marks_of({mark::Time{daemon.now.wall + offset, 1}}) + "a 1\n").finish();
  CHECK(daemon.times == Seconds{0});
}

TEST_CASE("a clock that is always behind gives whole windows, and a warning") {
  Driver daemon("interval: 10s");
  for (int tick = 0; tick < 30; ++tick) {
    daemon.feed(marks_of({mark::Time{daemon.now.wall - 300s, 1}}) + "a 20\n").wait(2s);
  }
  // The first tick could have been the end of a backlog.
  CHECK(daemon.take() == Strings{"a 20", "a 180", "a 100", "a 100", "a 100", "a 100"});
  CHECK(daemon.times == Seconds{-290, -280, -270, -260, -250, -240});
  CHECK(daemon.times_logged("always 5m old") == 1);
}

TEST_CASE("the daemon knows how a tracer ended, and when it is well again") {
  Runner runner;
  Driver daemon;
  const Liveness& liveness = daemon.pipeline.liveness();
  CHECK(!liveness.is_up(daemon.now.steady));
  runner.send_to(daemon);
  CHECK(liveness.is_up(daemon.now.steady));

  runner.marker.end({.signal = 11}, runner.now);
  runner.send_to(daemon);
  CHECK(!liveness.is_up(daemon.now.steady));
  CHECK(daemon.times_logged("was killed by signal 11") == 1);
  runner.marker.start({78}, "P0", runner.now);
  runner.send_to(daemon);
  CHECK(liveness.is_failing(daemon.now.steady));
  runner.print("a 1\n").send_to(daemon);
  daemon.wait(1s);
  CHECK(!liveness.is_failing(daemon.now.steady));

  daemon.finish();
  CHECK(liveness.failures() == 2);
  CHECK(contains(liveness.last_end(), "fifomux-run"));
}

TEST_CASE("an input with no block for long is stale, until the next") {
  Driver daemon("stale_after: 30s");
  const Liveness& liveness = daemon.pipeline.liveness();
  daemon.feed("a 1\n").wait(20s).feed("no row here\n").wait(9s);
  CHECK(liveness.is_up(daemon.now.steady));
  CHECK(daemon.wait(1s).times_logged("it is stale") == 1);
  CHECK(!liveness.is_up(daemon.now.steady));
  daemon.tick("a 2\n");
  CHECK(liveness.is_up(daemon.now.steady));
}

TEST_CASE("a restart of the daemon at any byte changes no declared total") {
  Runner runner({running("c"), running("h")});
  for (std::int64_t tick = 1; tick <= 2; ++tick) {
    runner.tick(
        {"\n" + row("a", 5 * tick), "\n" + distribution({{"1", 0}, {"2", tick}, {"4", 0}})});
  }
  const ResolvedInput settings = input_from("stat: [sum, buckets]");
  auto daemon = std::make_unique<Driver>(settings, nullptr, runner.now);
  Driver steady(settings, nullptr, runner.now);
  const std::string text = runner.take();
  for (const char byte : text) daemon = daemon->feed({&byte, 1}).restart(settings);
  CHECK(daemon->finish() == steady.feed(text).finish());
  CHECK(daemon->times == steady.times);
  CHECK(steady.times.size() == 8);
}

}  // namespace fifomux::test
