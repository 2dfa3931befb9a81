// Lines that are easily taken for something else, and what the log says of those that are skipped.

#include <cstdlib>
#include <ctime>

#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

/// The first option that the log offers for `text`, as YAML.
std::string advised_for(const std::string& text, const std::string& yaml = {}) {
  Driver input(yaml);
  input.feed(text).finish();
  const std::string said = input.logged.empty() ? "" : input.logged.front();
  constexpr std::string_view kTry = "try --columns ";
  std::string_view rest = std::string_view(said).substr(std::min(said.find(kTry), said.size()));
  take(rest, kTry);
  std::string_view list = take_word(rest);
  if (list.ends_with(',')) list.remove_suffix(1);
  return fmt::format("columns: '{}'", list);
}

std::int64_t seconds_of(const char* line, std::optional<std::int64_t> last = {}) {
  const auto stamp = [](std::int64_t time) { return Timestamp(std::chrono::seconds(time)); };
  const auto time = read_time_cell(line);
  if (!time || !time->rest.empty()) return 0;
  const auto before = last ? std::optional(stamp(*last)) : std::nullopt;
  return time->resolve(stamp(1'800'000'000), before).time_since_epoch().count();
}

class TimeZone {
 public:
  explicit TimeZone(const char* rule) {
    if (const char* old = std::getenv("TZ")) old_ = old;
    ::setenv("TZ", rule, 1);
    ::tzset();
  }
  TimeZone(const TimeZone&) = delete;
  TimeZone& operator=(const TimeZone&) = delete;
  ~TimeZone() {
    old_ ? ::setenv("TZ", old_->c_str(), 1) : ::unsetenv("TZ");
    ::tzset();
  }

 private:
  std::optional<std::string> old_;
};

}  // namespace

TEST_CASE("times are read in the forms that tools print") {
  const TimeZone zone("UTC0");
  for (const char* line : {"Wed Mar  4 21:15:02 UTC 2026", "Wed Mar  4 21:15:02 2026",
                           "Wed Mar  4 09:15:02 PM UTC 2026", "Wed 04 Mar 2026 10:15:02 PM CET",
                           "03/04/2026 09:15:02 PM", "[03/04/26 21:15:02]", "Mar  4 21:15:02",
                           "1772658902", "1772658902.25", "1772658902123456789"}) {
    CAPTURE(line);
    CHECK(seconds_of(line) == 1772658902);
  }
  CHECK(seconds_of("03/04/26 12:00:00 AM") == seconds_of("2026-03-04 00:00:00"));
  CHECK(seconds_of("Fri, 01 Jan 2026 00:00:05 UTC") == seconds_of("2027-01-01T00:00:05Z"));
  CHECK(seconds_of("Mon, 31 Dec 2030 00:00:05 UTC") == seconds_of("2029-12-31T00:00:05Z"));
  CHECK(seconds_of("8812345") == 0);
}

TEST_CASE("time goes on through the hour that autumn repeats") {
  const TimeZone zone("EST5EDT,M3.2.0,M11.1.0");
  const std::int64_t first = seconds_of("2026 Nov  1 01:59:00");
  CHECK(first == 1793512740);
  CHECK(seconds_of("2026 Nov  1 01:59:30", first) == first + 30);
  CHECK(seconds_of("2026 Nov  1 01:00:00", first) == first + 60);
  CHECK(seconds_of("2026 Nov  1 01:59:00", first + 3590) == first + 3600);
}

TEST_CASE("what a terminal or a log added to a line is taken off") {
  const Strings both{"a 45", "b 52"};
  CHECK(points_of("\x1B[H\x1B[2J\x1B[3J\x1B[32;22ma   \x1B[0m  45\x1B(B\nb     52\n") == both);
  CHECK(points_of("^C@[a]: 45\n@[b]: 52\n") == both);
  for (const std::string stamp :
       {"Mar 04 09:15:02 ", "Mar 04 09:15:02 db7 trace[81]: ", "2026-03-04T09:15:02.123456789Z ",
        "2026-03-04T09:15:02+0000 db7 trace[81]: "}) {
    CAPTURE(stamp);
    const TimeZone zone("UTC0");
    Driver input("clock: input");
    CHECK(input.feed(stamp + "\n" + stamp + row("a", 45) + stamp + row("b", 52)).finish() == both);
    CHECK(input.times == std::vector<std::int64_t>(2, 1772615702 - Driver::kStart.count()));
  }
  CHECK(points_of("TIME             READS WRITES\nMar 04 09:15:02      1      2\n") ==
        Strings{"reads 1", "writes 2"});
}

TEST_CASE("a PID, a year, a time and an average are no values and no names") {
  for (const char* line : {"PID: 4242\n", "Listening on port 8080\n", "Started 4 March 2031\n",
                           "up at 09:15:02 on db7  5\n"}) {
    CAPTURE(line);
    Driver input;
    CHECK(input.feed(line).finish().empty());
    CHECK(input.skips().size() == 1);
  }
  CHECK(points_of("Peer = 192.0.2.7 [AVG 171]\n" + bcc_header() + bcc_bucket(2, 3, 9),
                  "stat: count") == Strings{"192_0_2_7.count 9"});
}

TEST_CASE("a cleared min() or max() is no value") {
  CHECK(points_of("\n" + text_key("read") + fmt::format(" {:16} {} {}\n", 0, INT64_MAX, INT64_MIN),
                  "columns: [key, value:n, value:min, value:max]") == Strings{"read.n 0"});
  CHECK(points_of("\n" + row(0, 30) + "\n" + row(0, INT64_MIN) + "\n" + row(0, 20),
                  "{chunks: 3, stat: [min, count]}") == Strings{"0.min 20", "0.count 2"});
}

TEST_CASE("a line that fits the columns is a row, whatever else it looks like") {
  CHECK(points_of("(sd-pam)\nsshd\n", "columns: [key]") == Strings{"_sd-pam_ 1", "sshd 1"});
  CHECK(points_of("PUT FILE\nGET FILE\n", "columns: [key, key]") ==
        Strings{"PUT.FILE 1", "GET.FILE 1"});
  CHECK(points_of("WARNING: fan,6\n", "{columns: [key, value], separator: ','}") ==
        Strings{"WARNING__fan 6"});
  CHECK(points_of("Sampling rate 6\n", "columns: [key, value]") == Strings{"Sampling_rate 6"});
}

TEST_CASE("words are shared out among the columns as the padding shows") {
  CHECK(points_of("sshd 5 some file 7\n", "columns: [key, value, _]") == Strings{"sshd 5"});
  CHECK(points_of("ls ls -l /tmp\n", "columns: [key, _]") == Strings{"ls 1"});
  CHECK(points_of("Web Content    812    5 a file\n", "columns: [key, _, value, _]") ==
        Strings{"Web_Content 5"});
  CHECK(points_of("Web Content    812 R 5\n", "columns: [key, _, key, value]") ==
        Strings{"Web_Content.R 5"});
  CHECK(points_of("worker 3 41\nvda  12,50\n", "columns: [key, value]") ==
        Strings{"worker_3 41", "vda 12.5"});
  Driver input("columns: [key, value:a, value:b]");
  CHECK(input.feed("vda     1.50   2.00  3.00\nvdb 1 2 3 4\n").finish().empty());
  CHECK(input.times_logged("4 fields for 3 columns") == 1);
}

TEST_CASE("the roles time, level and sample") {
  Driver timed("{columns: [time, value], clock: input}");
  CHECK(timed.feed("1800000002 41\n1800000003 39\n").finish() == Strings{"41", "39"});
  CHECK(timed.times == std::vector<std::int64_t>{2, 3});
  CHECK(points_of("01:15:02 PM  all  6\n01:15:03 PM  all  8\nAverage:  all  7\n",
                  "{columns: [time, key, level], chunks: 9}") == Strings{"all 7"});
  const std::string events = "dd  1  40\ndd  2  25\n";
  CHECK(points_of(events, "{columns: [key, _, sample:lat], stat: [sum, max]}") ==
        Strings{"dd.events 2", "dd.lat.sum 65", "dd.lat.max 40"});
  Driver old("{columns: [key, _, value:lat], stat: max}");
  CHECK(old.feed(events).finish() == Strings{"dd.lat.max 65"});
  CHECK(old.times_logged("sample:lat") == 1);
}

TEST_CASE("a warning quotes the row, and its option reads that") {
  Driver input;
  input.feed("starting up\nload  40 ms\n").finish();
  CHECK(input.times_logged(R"("load  40 ms": it does not end in a number, but in "ms")") == 1);
  for (const auto& [text, point] : {std::pair("load  40 ms\n", "load 40"),
                                    {"bash   9   10\n", "bash.9 10"},
                                    {"10:00:01 sshd 5\n", "sshd 5"},
                                    {"     12 sshd\n", "sshd 12"},
                                    {"18:30:56 229  vim   DELETE a\n", "vim 1"}}) {
    CAPTURE(text, advised_for(text));
    CHECK(points_of(text, advised_for(text)) == Strings{point});
  }
}

TEST_CASE("a histogram with one bad line is not sent in part") {
  for (const std::string bad : {"[4, 8)   x |@@ |\n", "oops\n", "  4 -> 7 : x |** |\n"}) {
    CAPTURE(bad);
    const std::string next = "@g:\n" + map_buckets({{"[2, 4)", 1}});
    Driver map("stat: count");
    CHECK(map.feed("@h:\n[2, 4)   3 |@@ |\n" + bad + "[8, 16)   5 |@@ |\n\n" + next).finish() ==
          Strings{"g.count 1"});
    CHECK(map.skips().size() == 2);
    CHECK(points_of(bcc_header() + bcc_bucket(2, 3, 3) + bad + bcc_bucket(8, 15, 5), "stat: count")
              .empty());
  }
  CHECK(points_of(bcc_header() + bcc_bucket(2, 3, 3) + "misses   4\n", "stat: [sum, count]") ==
        Strings{"count 3", "misses 4", "misses.count 1"});
}

TEST_CASE("histograms of SystemTap, and those whose ranges are half open") {
  CHECK(points_of("value |-------------------------------------------------- count\n   <0 |   1\n  "
                  "  0 |@  2\n   10 |   0\n      ~\n"
                  "   90 |   0\n  100 |@  3\n >100 |@  4\n\n",
                  "stat: buckets") == Strings{"bucket.le_-1 1", "bucket.le_9 2", "bucket.le_89 0",
                                              "bucket.le_99 0", "bucket.le_109 3",
                                              "bucket.le_inf 4"});
  CHECK(points_of("  >=(ms) .. <(ms)   : I/O      |Distribution   |\n  0 -> 1 : 4381 |###|\n  1 -> "
                  "2 : 9 |#  |\n  2 -> 4 : 5 |#  |\n",
                  "stat: buckets") ==
        Strings{"bucket.le_0 4381", "bucket.le_1 9", "bucket.le_3 5"});
}

TEST_CASE("the stacks of bcc") {
  const std::string twice =
      "\n    func_a\n    --\n    main\n    -                web (81)\n        2\n";
  CHECK(points_of(twice + twice) == Strings{"web.func_a 4"});
  CHECK(points_of("\n    target:    vmstat\n    ffffffff810df082 wake_up\n    waker:     "
                  "swapper/1\n        40\n") == Strings{"vmstat.swapper_1.wake_up 40"});
  CHECK(points_of("  b'read+0x90'\n  b'main'\n    web [81]\n    7\n") == Strings{"web.read 7"});
}

TEST_CASE("what current bpftrace prints") {
  CHECK(points_of("@[\nffffffff81a0\nffffffff81b4\n]: 4\n@[\n, sshd]: 5\n") ==
        Strings{"_unknown 4", "_.sshd 5"});
  CHECK(points_of("@[1, (2, a)]: 3\n@[(sd-pam), x]: 4\n") == Strings{"1.2.a 3", "_sd-pam_.x 4"});
  Driver input;
  CHECK(input
            .feed("stdin:1:30-42: WARNING: Map full; can't update element.\n@ts:\n     2       "
                  "8\n09:15:01  *   | 2\n\n@n: 1\n")
            .finish() == Strings{"n 1"});
  CHECK(input.pipeline.health().tracer_drops() == 1);
  CHECK(input.skips() == Strings(2, "tseries"));
}

TEST_CASE("what current bpftrace prints as JSON", "[json]") {
  const auto map = [](const std::string& rows) {
    return R"({"type": "map", "data": {"@m": {)" + rows + "}}}\n";
  };
  CHECK(points_of(map(R"("\nread+4\nmain+9\n,sshd": 3)")) == Strings{"m.read.sshd 3"});
  Driver input("{columns: [tag:t, value], stat: [sum, count]}");
  input.feed(map(R"("caf\uffffffc3\uffffffa9": 3)") +
             R"({"type": "hist", "data": {"@h": [{"min": 2, "max": 3, "count": 64}]}})"
             "\n");
  CHECK(input.finish() == Strings{"m[caf\xc3\xa9] 3", "m.count[caf\xc3\xa9] 1"});
  CHECK(input.skips() == Strings{"hex_json"});

  std::string frames;
  for (int depth = 0; depth < 60; ++depth) frames += "some_function_name+1234\\n";
  std::string stacks = R"("\nidle\n": 1)";
  for (int n = 1; n < 2048; ++n) stacks += fmt::format(R"(, "\nidle+{}\n{}": 1)", n, frames);
  Driver deep;
  for (std::string text = map(stacks); !text.empty(); text.erase(0, 65536)) {
    deep.feed(text.substr(0, 65536));
  }
  CHECK(deep.finish() == Strings{"m.idle 2048"});
}

TEST_CASE("an entry or a map of JSON is ignored as its line of text would be", "[json][regex]") {
  const std::string map = R"({"type": "map", "data": {"@m": {"sshd": 1, "java": 2}}})"
                          "\n";
  CHECK(points_of(map, "ignore: sshd") == Strings{"m.java 2"});
  CHECK(points_of(map, "ignore: '@m'").empty());
}

TEST_CASE("what DTrace prints beside its rows passes for none") {
  CHECK(points_of(probe() + fmt::format(" {:10} {:20}\n", 0, 1491147563610) + row(0, 41)) ==
        Strings{"0 41"});
  CHECK(points_of(probe() + "tick 0\n" + row(0, 41) + "\n" + probe() + "tick 1\n\n") ==
        Strings{"0 41"});
  const std::string buckets = distribution({{"1", 0}, {"2", 5}, {"4", 0}});
  CHECK(points_of("\n" + text_key("a") + buckets + "    [CPU 0]" + buckets, "stat: count") ==
        Strings{"a.count 5"});
  CHECK(points_of("\nm`leaf\nm`main+0x18\n 4\n") == Strings{"m_leaf 4"});
}

TEST_CASE("the labels of idle ticks are no rows, even if they are read together") {
  const std::string text = "tick 1\n" + row("a", 1) + "\ntick 2\ntick 3\ntick 4\n";
  CHECK(points_of(text + row("a", 2)) == Strings{"a 1", "a 2"});
  CHECK(points_of(text + "b 5\nc 6\n") == Strings{"a 1", "b 5", "c 6"});
}

TEST_CASE("a known label is no row, even right under the last tick's rows") {
  const std::string first = "tick 1\n" + row("a", 1);
  CHECK(points_of(first + "tick 2\n" + row("a", 2)) == Strings{"a 1", "a 2"});
  CHECK(points_of(first + "tick 2\ntick 3\n" + row("a", 3)) == Strings{"a 1", "a 3"});
  CHECK(points_of(first + "total 9\n") == Strings{"a 1", "total 9"});
  CHECK(points_of(first + "\nread 4\ntick 5\n") == Strings{"a 1", "read 4", "tick 5"});
}

TEST_CASE("a number that could be a key or a value, by a stack or a histogram, is warned of") {
  const std::string stacks = "\n" + stack({"m`a"}) + fmt::format(" {:16}", 1000) + value(2) +
                             stack({"m`b"}) + fmt::format(" {:16}", 10) + value(3);
  CHECK(points_of(stacks).empty());
  CHECK(points_of(stacks, advised_for(stacks)) == Strings{"m_a.1000 2", "m_b.10 3"});

  const std::string joined =
      "\n" + text_key("vda") + fmt::format(" {:16}", 41) + distribution({{"64", 5}});
  Driver plain;
  plain.feed(joined).finish();
  CHECK(plain.times_logged("--columns key,value:sum,value:hist") == 1);
  CHECK(points_of(joined, "{columns: [key, value:sum, value:hist], stat: [sum, p50]}").front() ==
        "vda.sum 41");
  Driver tagged("columns: [tag:a, tag:b, tag:c, value]");
  tagged.feed("\n" + text_key("web") + int_key(0) + distribution({{"2", 3}})).finish();
  CHECK(tagged.times_logged("2 keys for the 3 tags") == 1);
}

}  // namespace fifomux::test
