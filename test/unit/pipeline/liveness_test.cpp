// What a tracer's own messages mean for its points and its health.

#include "fuzz/targets.hpp"
#include "metric/mark.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

const std::string kCannotAttach = "WARNING: could not attach probe kprobe:absent, skipping.";

bool is_up(const Driver& input) { return input.pipeline.liveness().is_up(input.now.steady); }
std::string started() { return mark::line_of(mark::Start{77}); }
std::string said(const std::string& words) { return mark::line_of(mark::Message{words}); }

}  // namespace

TEST_CASE("a tracer that cannot attach or load gives no point, and is failing in its own words") {
  const std::string words = GENERATE(
      kCannotAttach.c_str(), "cannot attach kprobe, probe entry may not exist",
      "libbpf: prog 'x': failed to prepare load attributes: -3", "failed to load BPF object: -3",
      "failed to load BPF object: 13", "failed to load BPF object -3",
      "stdin:1:18-21: ERROR: Unknown function: cuont", "Failed to attach BPF programs: -2",
      "failed to open and/or load BPF object", "failed to load attach blk_account_io_start",
      "stdin:1:1-24: ERROR: tracepoint not found: sched:absent",
      "stdin:1:1-24: ERROR: No matches for tracepoint sched:absent.",
      "dtrace: failed to initialize dtrace: DTrace requires additional privileges",
      "dtrace: invalid probe specifier fbt::x: probe description fbt::x: does not match any "
      "probes");
  Driver input;
  input.tick(GENERATE(true, false) ? words + '\n' : started() + said(words));
  for (int tick = 0; tick < 20; ++tick) input.tick("\n");
  CHECK(input.pipeline.liveness().complaint() == words);
  CHECK(!is_up(input));
  CHECK(input.times_logged("may trace nothing") == 1);
  CHECK(input.skips().empty());
  CHECK(input.tick("@n: 1\n").take() == Strings{"n 1"});
  CHECK(is_up(input));
}

TEST_CASE("a tracer that has given a row has no complaint") {
  Driver input;
  input.feed(started() + "a 1\n").wait(Duration(GENERATE(0, 20, 600)));
  CHECK(is_up(input.tick(said(kCannotAttach))));
  CHECK(is_up(input.restart(input_from({}))->tick(said(kCannotAttach))));
}

TEST_CASE("rows with no marks after a tracer's end are another writer's") {
  Driver input;
  CHECK(!is_up(input.tick(started() + "a 1\n" + mark::line_of(mark::End{.status = 3}))));
  CHECK(is_up(input.tick("a 2\n")));
}

TEST_CASE("a tool that prints only to standard error is pointed to --stderr merge") {
  const bool has_row = GENERATE(true, false);
  Driver input;
  input.tick(started() + (has_row ? "a 1\n" : ""));
  for (int tick = 0; tick < 30; ++tick) input.tick(said("b 1"));
  CHECK(input.times_logged("--stderr merge") == (has_row ? 0 : 1));
}

TEST_CASE("the 0 of an empty map answers no complaint, nor does an earlier error hide it") {
  Driver input;
  CHECK(!is_up(input.tick("error polling perf buffer: -4\n" + kCannotAttach + '\n')));
  CHECK(input.times_logged("may trace nothing") == 1);
  CHECK(!is_up(input.tick("@n: 0\n")));
  CHECK(is_up(input.tick("@h: \n[2, 4)     3 |@|\n\n")));
}

TEST_CASE("on standard error, words that could be a row are a complaint too") {
  Driver input;
  CHECK(is_up(input.tick(started() + said("retry in 5"))));
  CHECK(!is_up(input.tick(said("Exception: Failed to attach BPF program to kprobe 5"))));
  CHECK(!is_up(Driver().tick(started() + said("x.h:2:10: fatal error: 'sock.h' file not found"))));
}

TEST_CASE("a complaint outlasts its tracer, until the next has shown that it works") {
  Driver input;
  input.tick(started() + said(kCannotAttach) + mark::line_of(mark::End{}));
  CHECK(input.pipeline.liveness().is_failing(input.wait(1h).now.steady));
  CHECK(!is_up(input.tick(started())));
  CHECK(is_up(input.wait(10s)));

  input.tick(said(kCannotAttach) + mark::line_of(mark::End{.cause = mark::End::Cause::kStop}));
  CHECK(!input.pipeline.liveness().is_failing(input.now.steady));
}

TEST_CASE("a restart changes no tracer's health") {
  const std::string failed = started() + mark::line_of(mark::End{.status = 3});
  const std::vector<std::pair<std::string, bool>> cases{
      {started(), true},
      {kCannotAttach + '\n', false},
      {started() + said(kCannotAttach), false},
      {started() + mark::line_of(mark::End{}), false},
      {failed, false},
      {failed + started(), false},
      {failed + started() + "@n: 1\n", true},
  };
  for (const auto& [text, is_well] : cases) {
    Driver input;
    REQUIRE(is_up(input.tick(text)) == is_well);
    const auto successor = input.restart(input_from({}), 1s);
    successor->pipeline.writer_seen(successor->now);
    CHECK(is_up(*successor) == is_well);
    CHECK(successor->pipeline.liveness().last_end() == input.pipeline.liveness().last_end());
  }
}

TEST_CASE("libbpf's lost events are drops, but no file's name is") {
  const std::string row = "4242   dd      512  /x\n";
  const std::string text =
      "PID    COMM  BYTES  FILE\n" + row + row + "lost 3810 events on CPU #0\n" + row +
      "4242   dd      512  /lost 99 events on CPU #0\n" + "Lost 831 events on CPU #12!\n" + row;
  Driver input;
  input.feed(text).finish();
  CHECK(input.pipeline.rows() == 5);
  CHECK(input.pipeline.health().tracer_drops() == 4641);
  CHECK(input.skips().empty());
  CHECK(scanning_changes_nothing(text, input_from({}), 7));
}

TEST_CASE("libbpf's messages break no stack") {
  Driver input;
  input.feed("    read\n    main\nfailed to get syms\nmissed kernel stack: -2\n");
  CHECK(input.feed("    -                web (81)\n        125\n").finish() ==
        Strings{"web.read 125"});
  CHECK(input.skips().empty());
}

TEST_CASE("nor is one taken for a row among rows") {
  const std::string text = "a b c d e 1\na b c d f 2\nfailed to load BPF object -3\na b c d g 3\n";
  CHECK(points_of(text).size() == 3);
  CHECK(scanning_changes_nothing(text, input_from({}), 7));
}

TEST_CASE("a script may count its own failures in the same words") {
  CHECK(points_of("failed to load 3\nfailed to open: 4\n") ==
        Strings{"failed_to_load 3", "failed_to_open_ 4"});
  for (const char* row :
       {"error drift: -2\n", "failed to sync -3\n", "failed to attach disk: EIO 4\n"}) {
    CHECK(points_of(row).size() == 1);
  }
  CHECK(points_of("failed to read: -EIO 3\n") == Strings{"failed_to_read__-EIO 3"});
  CHECK(points_of("REASON               COUNT  STATE\nfailed to load page      5  down\n") ==
        Strings{"count[failed to load page][down] 5"});
}

}  // namespace fifomux::test
