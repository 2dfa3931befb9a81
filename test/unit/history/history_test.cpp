// From an input's bytes, through its history, to profiles.

#include <map>
#include <random>

#include "cli/profile.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/stacks.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

std::string profile_of(Driver& input, const Profile::Request& request = {}) {
  Timeline timeline;
  timeline.update(input.history());
  try {
    return Profile("x", timeline, request).folded();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

/// Each series as "name value unit", over all the time.
Strings remembered(Driver& input) {
  Timeline timeline;
  timeline.update(input.history());
  std::map<Track, Total> totals;
  timeline.visit({}, {}, [&](const Track& track, WallTime /*time*/, const Total& total) {
    totals[track].add(track.kind, total);
  });
  Strings texts;
  for (const auto& [track, total] : totals) {
    texts.push_back(fmt::format("{} {}{}{}", track.name, total.value().value_or(-1),
                                track.unit.empty() ? "" : " ", track.unit));
  }
  return texts;
}

std::string many_keys(int tick, int count) {
  std::string text = "\n";
  for (int key = 0; key < count; ++key) text += fmt::format("k{}x{} 1\n", tick, key);
  return text;
}

}  // namespace

TEST_CASE("a history has each block at once, and leaves the window alone") {
  Remembering input("chunks: 3");
  input.tick("\na 1\n").tick("\na 2\n");
  CHECK(remembered(input) == Strings{"a 3"});
  CHECK(input.tick("\na 4\n").take() == Strings{"a 7"});
  CHECK(remembered(input) == Strings{"a 7"});
}

TEST_CASE("over time, each kind of value is brought together in its own way") {
  const auto over_two_ticks = [](const std::string& yaml, const char* first, const char* second) {
    Remembering input(yaml);
    return remembered(input.tick(first).tick(second));
  };
  CHECK(over_two_ticks("columns: key,_,level", "\na x 1\na y 2\n", "\na x 5\n") == Strings{"a 4"});
  CHECK(over_two_ticks("stat: last", "\na 1\n", "\na 5\n") == Strings{"a 3"});
  CHECK(over_two_ticks("columns: key,minimum:lo,maximum:hi", "\na 0 7\n", "\na 2 5\n") ==
        Strings{"a.lo 0", "a.hi 7"});
  CHECK(over_two_ticks("columns: key,sample", "\na 0.25\na -7\n", "\na 9000\n") ==
        Strings{"a.events 3 count", "a 3"});
  CHECK(over_two_ticks("cumulative: true", "\na 100\n", "\na 105\n") == Strings{"a 5"});
  CHECK(over_two_ticks("", "@s: count 1, average 10, total 10\n",
                       "@s: count 3, average 2, total 6\n") ==
        Strings{"s.total 16", "s.count 4 count", "s.average 4"});
}

TEST_CASE("a stack's series is named by symbols, never by an address or by the tracer") {
  CHECK(points_of(stack_of("main;libc.so.6`0x7f12ab", 1) + stack_of("main;0x7f12ab", 2) +
                  stack_of("main;0x7f12cd", 3) +
                  stack_of("vfs_read;bpf_trace_run2;bpf_prog_1f", 4) +
                  stack_of("main;ed25519", 5)) ==
        Strings{"libc_so_6 1", "_unknown 5", "vfs_read 4", "ed25519 5"});
  CHECK(points_of("@[\n    401136\n]: 1\n@[\n    f7f12345\n]: 2\n") == Strings{"_unknown 3"});
  CHECK(points_of("@[\n\t7f12 0x7f12 (/lib/libc.so.6)\n, 0xffff88]: 1\n") ==
        Strings{"libc_so_6.0xffff88 1"});
}

TEST_CASE("frames names a series by its callers too") {
  CHECK(points_of(stack_of("main;path_a;do_mask", 600) + stack_of("main;path_b;do_mask", 200) +
                      stack_of("main", 1),
                  "frames: 2") == Strings{"path_a.do_mask 600", "path_b.do_mask 200", "_.main 1"});
  CHECK(points_of("@[\n    k1+1\n    k2+1\n    k3+1\n, \n    u1+1\n, sh]: 1\n", "frames: 2") ==
        Strings{"k2.k1._.u1.sh 1"});
  CHECK(points_of("@[sh, \n    a+1\n    b+1\n]: 1\n",
                  "{frames: 2, columns: 'tag:comm,tag:caller,key,value'}") ==
        Strings{"a[sh][b] 1"});
  CHECK(points_of("a,,3\n", "{frames: 2, separator: ',', columns: 'key,key,value'}") ==
        Strings{"a._ 3"});
  const std::string declared =
      mark::line_of(mark::Aggregation{.names_itself = true, .keys = Strings{"comm", "kstack"}});
  CHECK(points_of(declared + "@[, \n    a+1\n    b+1\n]: 1\n@[sh, ]: 2\n", "frames: 2") ==
        Strings{"_.b.a 1", "sh._._ 2"});
  CHECK(contains(complaint("frames: 13"), "1 to 12"));
}

TEST_CASE("a profile has other keys as roots, a histogram's count, and the tracer's unit") {
  Remembering input("scale: 0.001");
  input.tick(
      "Tracing off-CPU time (us) of all threads by kernel stack... Hit Ctrl-C to end.\n\n"
      "    schedule\n    vfs_read\n    -                sshd (812)\n        44\n\n");
  CHECK(profile_of(input) == "sshd;vfs_read;schedule 44\n");
  CHECK(remembered(input).back() == "sshd;vfs_read;schedule; 44 us");

  Remembering histogram;
  histogram.tick("@h[\n    f+1\n    g+1\n]:\n[2, 4)  3 |@@|\n[4, 8)  4 |@@@|\n\n");
  CHECK(profile_of(histogram) == "g;f 7\n");
}

TEST_CASE("an empty stack is in the profile, and keeps the places of its frames in a name") {
  const std::string yaml =
      GENERATE("frames: 2", "{frames: 2, columns: 'tag:a,tag:b,tag:c,tag:d,tag:e,value'}");
  Remembering input(yaml);
  input.tick("@[, , idle]: 50\n");
  CHECK(contains(profile_of(input), "no stacks"));
  input.tick(
      "@[, \n    u+1\n    v+1\n, sh]: 1\n@[\n    k+1\n, , sh]: 2\n@[\n    k+1\n, \n    u+1\n, ]: "
      "4\n");
  CHECK(profile_of(input) == "idle;[no stack] 50\nsh;k 2\nsh;v;u 1\nu;k 4\n");
  if (yaml != "frames: 2") return;
  CHECK(input.take() ==
        Strings{"_._._._.idle 50", "_._.v.u.sh 1", "_.k._._.sh 2", "_.k._.u._._ 4"});
}

TEST_CASE("one time that is far ahead hides nothing") {
  Remembering input("clock: input");
  for (const int second : {0, 3600, 2, 3}) {
    input.tick(fmt::format("{}\n{}", Driver::kStart.count() + second, stack_of("f", 1)));
  }
  CHECK(profile_of(input, {.last = 10s}) == "f 4\n");
}

TEST_CASE("many busy inputs in little memory each keep their latest ticks") {
  HistoryBudget budget;
  budget.set_limits(15min, kMiB, Driver().now.steady);
  std::vector<std::unique_ptr<Driver>> inputs;
  while (inputs.size() < 20) {
    inputs.push_back(std::make_unique<Driver>(input_from(""), nullptr, Driver().now, &budget));
  }
  for (int tick = 0; tick < 60; ++tick) {
    for (const auto& input : inputs) input->tick(many_keys(tick, 40));
    REQUIRE(remembered(*inputs[static_cast<std::size_t>(tick) % inputs.size()]).size() >=
            (tick == 0 ? 40U : 80U));
  }
  CHECK(inputs[0]->times_logged("raise limits.history") == 1);
}

TEST_CASE("a profile is of one aggregation, and only of its stacks") {
  Remembering input;
  input.tick("@cpu[\n    f+1\n]: 1\n@us[\n    f+1\n]: 900\n@rows[a]: 5\n");
  CHECK(profile_of(input) == "x: it has stacks in @cpu, @us; choose one with --aggregation");
  CHECK(profile_of(input, {"us"}) == "f 900\n");
  CHECK(profile_of(input, {"@cpu"}) == "f 1\n");
  CHECK(contains(profile_of(Remembering().tick("\na 1\n")), "no stacks"));
  CHECK(contains(profile_of(Remembering("stat: last").tick(stack_of("f", 1))), "add up"));
}

TEST_CASE("stacks that there is no room for are still in the total") {
  Remembering input("{max_series: 2, limits: {keys: 2}}");
  input.tick(stack_of("a;f", 1) + stack_of("b;f", 2) + stack_of("c;f", 4) + stack_of("d;f", 8));
  CHECK(profile_of(input) == "_other 12\na;f 1\nb;f 2\n");
}

TEST_CASE("the sum over any span is exact, while keys come and go and readers look on") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  Remembering input(random() % 2 == 0 ? "chunks: 1" : "interval: 1m");
  Timeline follower;
  std::vector<std::map<std::string, int>> ticks(400);
  for (auto& tick : ticks) {
    std::string text;
    for (int row = 0; row < 5; ++row) {
      tick[fmt::format("r{};f{}", random() % 9, random() % 9)] =
          1 + static_cast<int>(random() % 999);
    }
    for (const auto& [stack, count] : tick) text += stack_of(stack, count);
    input.feed(text).wait(200ms);
    if (random() % 3 == 0) follower.update(input.history());
    if (random() % 99 == 0) input.pipeline.configure(input_from("top: 3"), input.now);
    input.wait(800ms);
  }
  follower.update(input.history());
  for (int round = 0; round < 20; ++round) {
    const std::size_t ago = random() % 200;
    const std::size_t last = 1 + random() % 200;
    std::map<std::string, int> sums;
    for (std::size_t at = ticks.size() - ago - last; at < ticks.size() - ago; ++at) {
      for (const auto& [stack, count] : ticks[at]) sums[stack] += count;
    }
    std::string folded;
    for (const auto& [stack, sum] : sums) folded += fmt::format("{} {}\n", stack, sum);
    const Profile::Request request{.last = last * 1s, .ago = ago * 1s + 500ms};
    REQUIRE(profile_of(input, request) == folded);
    REQUIRE(Profile("x", follower, request).folded() == folded);
  }
}

TEST_CASE("old time is forgotten, and asking for it is an error") {
  Remembering input;
  for (int minute = 0; minute < 30; ++minute) input.feed(stack_of("f", 1)).wait(1min);
  CHECK(profile_of(input, {.last = 15min + 1s}) == "f 15\n");
  CHECK(contains(profile_of(input, {.ago = 20min}), "forgotten"));
  CHECK(contains(profile_of(input.wait(1h)), "forgotten"));
  CHECK(input.budget.used() < kKiB);
}

TEST_CASE(
    "floods in zones stay within the limit, and cost neither the host's history nor a point") {
  HistoryBudget budget;
  Driver host(input_from(""), {}, Driver().now, &budget);
  budget.set_limits(15min, 256 * kKiB, host.now.steady);
  std::vector<std::unique_ptr<Driver>> floods;
  for (const char* name : {"a", "b", "c"}) {
    const auto zone = std::make_shared<Zone>(name);
    zone->set_limits(100'000, kGiB, kGiB);
    floods.push_back(std::make_unique<Driver>(input_from(""), zone, host.now, &budget));
  }
  for (int tick = 0; tick < 40; ++tick) {
    host.tick(stack_of("f", 1));
    for (const auto& flood : floods) {
      REQUIRE(flood->tick(many_keys(tick, 300)).take().size() == 300);
      REQUIRE(budget.used() <= 256 * kKiB);
    }
  }
  CHECK(profile_of(host) == "f 40\n");
  // What is left of a flood is whole ticks.
  const std::size_t left = remembered(*floods[0]).size();
  CHECK(left % 300 == 0);
  CHECK(left < 12'000);
}

}  // namespace fifomux::test
