// A pipeline that is saved and loaded, or given new settings.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/hash.hpp"
#include "fuzz/targets.hpp"
#include "state/taken_notes.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/files.hpp"
#include "unit/support/layouts.hpp"
#include "unit/support/random_table.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

/// Something of every kind that fifomux reads.
Strings all_kinds_of_text() {
  Strings texts;
  for (const char* folder : {"/test/golden", "/test/fuzz/corpus/parser"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(std::string(FIFOMUX_SOURCE_DIR) + folder)) {
      const std::filesystem::path& path = entry.path();
      if (path.extension() == ".txt") texts.push_back(contents_of(path));
      if (path.parent_path().filename() == "parser") texts.push_back(contents_of(path).substr(2));
    }
  }
  std::ranges::sort(texts);
  for (unsigned seed = 0; seed < 6; ++seed) texts.push_back(RandomTable(seed).text);
  texts.emplace_back(
      "reads\nvalue |-------------------------------------------------- count\n"
      "    0 |@@   2\n    8 |@    1\n      ~\n   64 |@    1\n  >64 |@    4\n\n");
  texts.emplace_back(
      "  read\n  main\n    web [81]\n    7\n\n  write\n  main\n    web [81]\n    9\n\n");
  texts.emplace_back(
      "Reads:\n  a 1\n  b 2\nWrites:\n  c 3\n  a 4\nReads:\n  a 5\nWrites:\n  a 6\n");
  texts.emplace_back("@a[k]: 1\n@b[k]: 4\n@a[k]: 3\n@b[k]: 8\n@a[k]: 9\n@b[k]: 9\n@a[k]: 11\n");
  return texts;
}

const char* const kCutShort = "{source: db7, interval: 1m, sinks: [graphite://carbon]}";

Store notes_in(const std::string& runtime_directory) {
  ::setenv("RUNTIME_DIRECTORY", runtime_directory.c_str(), 1);
  ::setenv("STATE_DIRECTORY", runtime_directory.c_str(), 1);
  return Store::of_daemon(::geteuid());
}

/// The state of the fixtures is that after `before`.
struct Saved {
  const char* name;
  const char* yaml;
  std::string before;
  std::string after;
  Strings points;
};

std::vector<Saved> saved_states() {
  const std::string deep = stack({"m`leaf+0x1", "m`main+0x2"});
  const std::string reads =
      text_key("read") + distribution({{"1", 0}, {"2", 5}, {"4", 3}, {"8", 0}});
  const std::size_t middle = reads.size() - 100;
  return {
      {"stacks",
       "{source: db7, cumulative: true, chunks: 3, sinks: [graphite://carbon], stat: [sum, max, "
       "p50]}",
       "\n" + deep + value(100) + "\n" + deep + value(110) + "\n" + deep.substr(0, 45),
       deep.substr(45) + value(140),
       {"m_leaf 40", "m_leaf.max 30", "m_leaf.p50 10"}},
      {"histogram",
       "{source: db7, interval: 1m, stat: count}",
       "\n" + reads + "\n" + reads.substr(0, middle),
       reads.substr(middle),
       {"read.count 16"}},
      {"maps",
       "{source: db7, stat: [sum, count], ratios: [{name: r, of: a, per: b}], top: 5}",
       "@b[k]: 8\n@a[k]: 2\n@h: \n[2, 4)     3 |@|\n",
       "[4, 8)     4 |@|\n\n@b[k]: 1\n@b[k]: 2\n",
       {"a.k 2", "a.k.count 1", "r.k 0.25", "h.count 7", "b.k 1", "b.k.count 1", "b.k 2",
        "b.k.count 1"}},
      {"repeat",
       "{source: db7}",
       "@n[a]: 1\n@n[b]: 2\n",
       "@n[a]: 4\n",
       {"n.a 1", "n.b 2", "n.a 4"}},
      {"events",
       "{source: db7, interval: 1m, stat: [max, count]}",
       "PID    COMM   LAT(us)\n4242   dd     17.25\n4242   dd     10",
       "03\n",
       {"events[dd] 2", "lat_us.max[dd] 1003", "lat_us.count[dd] 2"}},
  };
}

}  // namespace

TEST_CASE("saving and loading a pipeline at any byte changes no point") {
  const Strings yamls = {
      "stat: [sum, buckets, p50, rate]",
      "{sinks: [graphite://carbon], cumulative: true, stat: [sum, rate, count], max_series: 5}",
      "{interval: 1s, top: 2, stat: [mean, max, p90], ratios: [{name: r, of: a, per: b}]}",
      "{chunks: 3, sections: [a, b], sinks: ['stdout:folded'], limits: {line: 90}}",
      "{clock: input, sinks: [graphite://carbon], columns: header, sections: auto}",
      "{zero: true, stat: [sum, rate], rules: [{aggregation: '*', columns: [_, tag:t]}]}",
      "{format: dtrace2wf, sinks: [graphite://carbon]}",
  };
  const Strings texts = all_kinds_of_text();
  REQUIRE(texts.size() > 50);
  for (std::size_t choice = 0; choice < yamls.size(); ++choice) {
    const ResolvedInput settings = input_from(yamls[choice]);
    for (std::size_t index = 0; index < texts.size(); ++index) {
      CAPTURE(yamls[choice], texts[index]);
      const bool at_every_byte = index % (yamls.size() - 1) == choice;
      REQUIRE(
          restarts_change_nothing(texts[index].substr(0, 1500), settings, at_every_byte ? 1 : 37));
    }
  }
}

TEST_CASE("nor does it where samples are too many to keep, or series have been forgotten") {
  std::string events = "PID    COMM   LAT(us)\n";
  for (int event = 0; event < 6000; ++event) {
    events += fmt::format("4242   dd     {}\n", event * 7 % 991);
  }
  CHECK(restarts_change_nothing(events, input_from("interval: 1h"), 9001));

  std::string churn;
  for (int tick = 0; tick < 700; ++tick) {
    churn +=
        "\n" + row("a", tick) + row(std::string(tick % 45, 'k') + std::to_string(tick / 3), tick);
  }
  CHECK(restarts_change_nothing(churn, input_from("{chunks: 600, stat: p90}"), 4096));
  CHECK(restarts_change_nothing(churn, input_from("cumulative: true"), 997));
}

TEST_CASE("a restart of some seconds cannot be seen") {
  const ResolvedInput settings = input_from(
      fmt::format("{{sinks: [graphite://carbon], cumulative: true, stat: [sum, rate], {}}}",
                  GENERATE("", "interval: 1s", "interval: 3s", "chunks: 4")));
  const bool is_dtrace = GENERATE(true, false);
  const auto tick = [=](std::int64_t second) {
    return is_dtrace ? "\n" + row("a", second * 10) + row("b", second * 30)
                     : fmt::format("@a: {}\n@b: {}\n", second * 10, second * 30);
  };
  Driver steady(settings);
  auto restarted = std::make_unique<Driver>(settings);
  steady.wait(300ms);
  restarted->wait(300ms);
  for (int second = 0; second < 20; ++second) steady.tick(tick(second));
  for (int second = 0; second < 6; ++second) restarted->tick(tick(second));
  restarted = restarted->feed(tick(6)).wait(Duration(GENERATE(50, 900))).restart(settings, 1ms);
  restarted->now = {Timestamp(Driver::kStart) + 11950ms, Instant(Driver::kStart) + 11950ms};
  restarted->feed(tick(7) + tick(8) + tick(9) + tick(10) + tick(11)).wait(350ms);
  for (int second = 12; second < 20; ++second) restarted->tick(tick(second));
  CHECK(restarted->finish() == steady.finish());
  CHECK(restarted->times == steady.times);
}

TEST_CASE("nor can it where the tracer stops meanwhile, or prints some maps seldom") {
  const ResolvedInput settings = input_from("{sinks: [graphite://carbon], stat: [sum, rate]}");
  const int last = GENERATE(9, 13);
  const auto tick = [](int second) { return second % 4 == 3 ? "@a: 10\n@b: 1\n" : "@a: 10\n"; };
  Driver steady(settings);
  auto restarted = std::make_unique<Driver>(settings);
  std::string backlog;
  for (int second = 0; second <= last; ++second) {
    steady.tick(tick(second));
    if (second < 6) restarted->tick(tick(second));
    if (second >= 6) backlog += tick(second);
  }
  restarted = restarted->restart(settings, 7500ms);
  CHECK(restarted->tick(backlog).finish().size() == steady.finish().size());
  if (last == 13) CHECK(restarted->times == steady.times);
  CHECK(restarted->times.back() == steady.times.back());
}

TEST_CASE("the states that version 1 saved still load") {
  for (const auto& [name, yaml, before, after, points] : saved_states()) {
    CAPTURE(name);
    Driver steady(yaml);
    steady.feed(before).take();
    REQUIRE(steady.feed(after).finish() == points);
    Driver successor(yaml);
    successor.pipeline.take_over(
        contents_of(std::string(FIFOMUX_SOURCE_DIR "/test/fixtures/state-v1/") + name), false);
    CHECK(successor.feed(after).finish() == points);
  }
}

TEST_CASE("and so does each version of the note of timestamps") {
  const std::string fixture = GENERATE("taken-v1", "taken-v2");
  std::string runtime = std::filesystem::temp_directory_path() / "fifomux-test-XXXXXX";
  REQUIRE(::mkdtemp(runtime.data()) != nullptr);
  const Store directory = notes_in(runtime);
  REQUIRE(directory.write(Note::Kind::kTaken, "1",
                          contents_of(FIFOMUX_SOURCE_DIR "/test/fixtures/" + fixture)));
  Driver successor(kCutShort);
  TakenNotes(directory, Timestamp(Driver::kStart)).tell(successor.pipeline);
  successor.feed("\na 1\n").finish();
  CHECK(successor.times == std::vector<std::int64_t>{120});
  const TakenNotes later(directory, Timestamp(Driver::kStart + 61s));
  CHECK(std::filesystem::is_empty(directory.path()));
  std::filesystem::remove_all(runtime);
}

TEST_CASE("and the note of a step of the clock") {
  std::string runtime = std::filesystem::temp_directory_path() / "fifomux-test-XXXXXX";
  REQUIRE(::mkdtemp(runtime.data()) != nullptr);
  const Store directory = notes_in(runtime);
  REQUIRE(directory.write(Note::Kind::kStep, "",
                          contents_of(FIFOMUX_SOURCE_DIR "/test/fixtures/step-v1")));
  const WallTime start{Driver::kStart};
  // The clock has been set once more, so that ride is over.
  CHECK(WallClock({start + 1h + 32s, Instant(9s)}, ride_left_in(directory)).now().wall ==
        start + 1h + 32s);
  WallClock clock({start + 1h + 2s, Instant(9s)}, ride_left_in(directory));
  CHECK(clock.now().wall == start + 2s);
  CHECK(!clock.set({start + 1h + 49s, Instant(56s)}));
  CHECK(clock.set({start + 1h + 50s, Instant(57s)}) == 1h);
  std::filesystem::remove_all(runtime);
}

TEST_CASE("write the notes of timestamps and of a step into ./held", "[.write-note]") {
  Driver input(kCutShort);
  input.feed("\na 1\n").finish();
  TakenNotes notes(notes_in(std::filesystem::current_path()), Timestamp(Driver::kStart));
  notes.note(input.pipeline, Timestamp(Driver::kStart));
  notes.save(Timestamp(Driver::kStart));
  leave_ride(notes_in(std::filesystem::current_path()),
             {{WallTime(Driver::kStart) + 1h, WallTime(Driver::kStart) + 1h - 7s, 1h, 10s}});
}

TEST_CASE("a state that is damaged, or of a later release, is dropped with a warning") {
  Driver input("chunks: 9");
  const std::string saved = input.tick("\na 1\n").pipeline.save(input.now);
  for (std::size_t at = 0; at < saved.size(); ++at) {
    std::string damaged = at % 2 == 0 ? saved : saved.substr(0, at);
    if (at % 2 == 0) damaged[at] ^= 4;
    Driver successor("chunks: 9");
    REQUIRE(!successor.pipeline.take_over(damaged, false));
    REQUIRE(successor.times_logged("is damaged") == 1);
    REQUIRE(successor.tick("\na 2\n").finish() == Strings{"a 2"});
  }
  Driver successor;
  CHECK(!successor.pipeline.take_over(Archive({"fifomux-state", 99}).take(), false));
  CHECK(successor.times_logged("version 99") == 1);
}

TEST_CASE("so is one with bytes left over, though its checksum is right") {
  Driver input;
  std::string saved = input.tick("\na 1\n").pipeline.save(input.now);
  const auto with_checksum = [](const std::string& bytes) {
    return fmt::format("{}{:08x}", bytes, crc32_of(bytes));
  };
  saved.resize(saved.size() - 8);
  CHECK(Driver().pipeline.take_over(with_checksum(saved), false));
  CHECK(!Driver().pipeline.take_over(with_checksum(saved + '\0'), false));
}

TEST_CASE("a saved number must be within its enum or its type") {
  const auto loads = [](int number, auto value) {
    Archive saving({"test", 1});
    saving(number);
    const std::string saved = saving.take();
    try {
      Archive({"test", 1}, saved)(value);
    } catch (const ArchiveError&) {
      return false;
    }
    return true;
  };
  CHECK(loads(1, Clock()));
  CHECK(loads(255, std::uint8_t()));
  for (const int number : {-1, 2, 256}) CHECK((!loads(number, Clock()) && !loads(number, false)));
  CHECK(!loads(256, std::uint8_t()));
}

TEST_CASE("a loaded state is charged to its zone") {
  const auto zone = std::make_shared<Zone>();
  zone->set_limits(10, kGiB, kMiB);
  Driver input;
  const std::string saved = input.tick("\na 1\nb 1\n").pipeline.save(input.now);
  {
    Driver successor(input_from({}), zone);
    successor.pipeline.take_over(saved, false);
    CHECK(zone->quota()->used().series == 2);
  }
  CHECK(zone->quota()->used().series == 0);
}

TEST_CASE("a reload that changes only what is sent keeps the baselines, in mid-block too") {
  const std::string text = "\n" + row("a", 130) + row("b", 250) + row("c", 5);
  const std::size_t cut = GENERATE(0, 80, 150);
  const auto points_under = [&](const std::string& yaml) {
    Driver input("cumulative: true");
    input.tick("\n" + row("a", 100) + row("b", 200)).feed(text.substr(0, cut));
    input.pipeline.configure(input_from(yaml), input.now);
    return input.tick(text.substr(cut)).take();
  };
  CHECK(points_under("{cumulative: true, stat: max}") ==
        Strings{"a.max 30", "b.max 50", "c.max 5"});
  CHECK(points_under("{cumulative: true, sinks: [graphite://carbon, 'stdout:folded']}") ==
        Strings{"a 30", "b 50", "c 5"});
  if (cut == 0) CHECK(points_under("{cumulative: true, max_series: 9}").empty());
}

TEST_CASE("the end of an entry whose start was lost is skipped, and not sent under another name") {
  const std::string next = "\n" + row("next", 1);
  const std::string histogram = distribution({{"1", 0}, {"2", 5}, {"4", 0}});
  for (const std::string& end : {
           stack({"m`main+0x2", "m`start+0x9"}).substr(1) + value(3),
           value(3),
           histogram.substr(1),
           stack({"m`main+0x2"}).substr(1) + histogram,
           bcc_header() + bcc_bucket(0, 1, 4) + bcc_bucket(2, 3, 5),
           std::string("    vfs_read+12\n    ksys_read+3\n]: 7\n"),
           std::string("  read\n  main\n    7\n"),
       }) {
    CAPTURE(end);
    Driver input;
    input.pipeline.go_on_from("");
    CHECK(input.feed(end + next).finish() == Strings{"next 1"});
    CHECK(!input.skips().empty());
  }
}

}  // namespace fifomux::test
