// No one row decides what a table means, and no cell is taken for the tracer's own words.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

/// A heading, and cells that could stand under it.
struct ColumnOfCells {
  std::string heading;
  Strings cells;
};

Strings sorted_points(const std::string& text, const std::string& yaml = {}) {
  Strings points = points_of(text, yaml);
  std::ranges::sort(points);
  return points;
}

const std::string kExecs = "PCOMM            PID     PPID    RET ARGS\n";

std::string exec_row(std::string_view command, std::string_view arguments) {
  return fmt::format("{:<16} 101     1         0 {}\n", command, arguments);
}

}  // namespace

TEST_CASE("the order of a table's rows changes no name and no sum") {
  const std::vector<ColumnOfCells> columns{
      {"READS", {"2", "2.5", "7", "-"}},       {"WCHAN", {"-", "poll", "sleep"}},
      {"RSS", {"100", "1.5K", "-", "300"}},    {"WIDGETS", {"4", "9", "n/a", "many"}},
      {"BUSY", {"5%", "70%", "0", "-"}},       {"WAITED", {"12ms", "900us", "-"}},
      {"STATE", {"R", "S", "?", "no reply"}},  {"PID", {"17", "4242"}},
      {"BYTES", {"0", "4096", "12", "failed"}}};
  const Strings names{"sshd", "cron", "Web Content", "kworker/0:1", "7z", "bash", "dd"};
  std::size_t points = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    std::vector<ColumnOfCells> chosen;
    std::ranges::sample(columns, std::back_inserter(chosen), 1 + static_cast<int>(random() % 4),
                        random);
    std::shuffle(chosen.begin(), chosen.end(), random);
    chosen.push_back({"COUNT", {"1", "20", "300"}});
    const bool is_csv = seed % 4 == 0;
    const auto line = [&](std::string_view name, auto cell_of) {
      std::string text = is_csv ? std::string(name) : fmt::format("{:<12}", name);
      for (const ColumnOfCells& column : chosen) {
        text += is_csv ? ',' + cell_of(column) : fmt::format(" {:>9}", cell_of(column));
      }
      return text + '\n';
    };
    const std::string header = line("COMM", [](auto& column) { return column.heading; });
    Strings rows;
    for (std::size_t index = 2 + random() % 6; index-- > 0;) {
      rows.push_back(line(names[index], [&](auto& column) {
        return column.cells[random() % column.cells.size()];
      }));
    }
    const std::string yaml = seed % 3 == 0 ? "{interval: 1h, top: 1}" : "interval: 1h";
    const auto two_ticks = [&] {
      return fmt::format("{0}{1}\n{0}{1}", header, fmt::join(rows, ""));
    };
    const std::string first = two_ticks();
    const Strings expected = sorted_points(first, yaml);
    points += expected.size();
    for (int order = 0; order < 5; ++order) {
      std::shuffle(rows.begin(), rows.end(), random);
      CAPTURE(seed, first, two_ticks());
      REQUIRE(sorted_points(two_ticks(), yaml) == expected);
    }
  }
  CHECK(points > 2000);
}

TEST_CASE("one fraction makes a column a level, and one word a label") {
  CHECK(sorted_points("DISK READS WRITES\nvda      2      1\nvdb    2.5      1\n\n"
                      "DISK READS WRITES\nvda      3      1\nvdb    2.5      1\n",
                      "interval: 1h") ==
        Strings{"reads[vda] 2.5", "reads[vdb] 2.5", "writes[vda] 2", "writes[vdb] 2"});
  CHECK(sorted_points("COMM  WCHAN  RSS\nbash  -      100\nsshd  poll   200\n",
                      "columns: header") == Strings{"rss[bash][-] 100", "rss[sshd][poll] 200"});
}

TEST_CASE("a stray line among the first rows costs no other") {
  const std::string stray =
      GENERATE("Maximum latency : 430 ms\n", "cron  7\n", "Mar 04 09:15:02            java\n");
  const std::string head = "COMM   CPU   READS  WRITES\nsshd     1      30       2\n";
  CAPTURE(stray);
  Driver input;
  CHECK(input.feed(head + stray).finish() == points_of(head));
  CHECK(input.skips().size() == 1);
  CHECK(points_of("free   buff  us\n8123   4096   3\n8120   4100  9x9\n") ==
        Strings{"free 8123", "buff 4096", "us 3"});
}

TEST_CASE("a row with no values is no header, wherever it stands") {
  struct Table {
    std::string header;
    Strings rows, points;
  };
  Table table = GENERATE(
      Table{"COMM    COUNT\n",
            {"bash        7\n", "cron        -\n", "sshd        5\n"},
            {"bash 7", "sshd 5"}},
      Table{"Device   r/s    w/s\n",
            {"sda        -      -\n", "sdb        2      1\n"},
            {"r_per_s[sdb] 2", "w_per_s[sdb] 1"}},
      Table{"COMM    COUNT\n", {"cron        ?\n", "sshd        5\n"}, {"sshd 5"}},
      Table{"pool;alloc;free\n", {"logs;-;-\n", "tank;2;1\n"}, {"alloc[tank] 2", "free[tank] 1"}},
      Table{"pool,alloc,free\n", {"logs,,\n", "tank,2,1\n"}, {"alloc[tank] 2", "free[tank] 1"}});
  do {
    CAPTURE(table.rows);
    CHECK(sorted_points(fmt::format("{}{}", table.header, fmt::join(table.rows, ""))) ==
          table.points);
  } while (std::ranges::next_permutation(table.rows).found);
}

TEST_CASE("a live table that never pauses is not held for long") {
  Driver input("interval: 1s");
  input.feed("READS  WRITES\n");
  for (int row = 0; row < 70; ++row) {
    input.feed("    1       2\n").wait(std::chrono::milliseconds(50));
  }
  CHECK(input.take().size() >= 4);
}

TEST_CASE("the rest of a broken row does not name the events after it") {
  CHECK(points_of(kExecs + exec_row("ls", "/t") + "mp\n" + exec_row("ls", "x") +
                      exec_row("Tracing... Hit", "x"),
                  "interval: 1h") == Strings{"events[ls] 2", "events[Tracing... Hit] 1"});
}

TEST_CASE("nor does it cost rows of another kind") {
  CHECK(points_of(kExecs + exec_row("ls", "x") + "other\n" + row("a", 5), "interval: 1h") ==
        Strings{"events[ls] 1", "a 5"});
}

TEST_CASE("the key of a histogram is no message") {
  CHECK(points_of("comm = Lost 9 events\n" + bcc_header() + bcc_bucket(2, 3, 9), "stat: count") ==
        Strings{"Lost_9_events.count 9"});
}

TEST_CASE("the widest row shows which words are one heading") {
  const std::string yaml = "columns: 'Mounted on=tag:at,Used=level,*=_'";
  CHECK(points_of("Filesystem  Used Mounted on\n/dev/a        16 /\n/dev/b        20 /var/tmp/x\n",
                  yaml) == Strings{"used[/] 16", "used[/var/tmp/x] 20"});
}

TEST_CASE("the time of the next tick is none of the first rows") {
  CHECK(points_of("   THREADS   TIME (ns)\n    KERNEL    10795499\n2031 Apr 27 23:37:58,\n") ==
        Strings{"KERNEL 10795499"});
}

TEST_CASE("a column of undefined quotients is no label") {
  CHECK(points_of("Device   r/s  r_await\nsdb      0.5     -nan\nsdc      1.5      inf\n") ==
        Strings{"r_per_s[sdb] 0.5", "r_per_s[sdc] 1.5"});
}

TEST_CASE("a banner under a header is no row, though it has a number") {
  CHECK(points_of("COMM      PID    RET ARGS\nSampling 10 stacks at 101 Hz... Hit Ctrl-C to end.\n")
            .empty());
}

TEST_CASE("top ranks by the first value, though the first row lacks it") {
  CHECK(
      points_of("COMM  COUNT  BYTES\na         -    900\nb         5      1\nc         2      7\n",
                "top: 1") ==
      Strings{"count[b] 5", "bytes[b] 1", "bytes[_other] 907", "count[_other] 2"});
}

TEST_CASE("what a traced command line holds is no message and no banner") {
  const std::string arguments = GENERATE("/bin/echo Lost 99999 events", "x Possibly lost 5 samples",
                                         "grep dtrace: failed to log", "x dtrace: 7 drops on CPU 1",
                                         "press Ctrl-C", "Hit Ctrl+C to end...");
  const std::string yaml = GENERATE("", "columns: ['tag:pcomm', _, _, _, _]");
  const bool is_first = GENERATE(false, true);
  CAPTURE(arguments, yaml, is_first);
  const std::string plain = exec_row("ls", "/bin/ls");
  Driver input(yaml);
  input.feed(kExecs + (is_first && yaml.empty() ? "" : plain) + exec_row("Xterm", arguments) +
             (is_first && yaml.empty() ? plain : "") + exec_row("sed", "/bin/sed x"));
  CHECK(input.finish().size() == 3);
  CHECK(input.pipeline.health().tracer_drops() == 0);
  CHECK(input.pipeline.health().tracer_errors() == 0);
  CHECK(input.skips().empty());
}

TEST_CASE("nor, under a header, the start of a histogram") {
  const std::string arguments = GENERATE("x usecs : count     distribution",
                                         "x value  ------------- Distribution ------------- count");
  const std::string plain = exec_row("ls", "x");
  CHECK(points_of(kExecs + plain + exec_row("ls", arguments) + plain) == Strings{"events[ls] 3"});
}

TEST_CASE("nor is a key, in any layout") {
  CHECK(points_of("a  1\nPress Ctrl-C     2\nx dtrace: 5 drops      3\nb  4\n") ==
        Strings{"a 1", "Press_Ctrl-C 2", "x_dtrace__5_drops 3", "b 4"});
  Driver input;
  input.feed(kExecs + exec_row("ls", "/bin/ls") + exec_row("dtrace: 9 drops", "x") +
             "Lost 3 events\n");
  CHECK(input.finish().size() == 2);
  CHECK(input.pipeline.health().tracer_drops() == 3);
}

TEST_CASE("a list of columns reads cells as a header does") {
  const std::string time = GENERATE("", "09:15:02,");
  const std::string yaml =
      fmt::format("{{separator: ',', columns: [{}'tag:link', 'value:a', 'value:b']}}",
                  time.empty() ? "" : "time, ");
  CHECK(points_of(time + "net0,2.5K,1\n" + time + "\"net,1\",\"3\",-\n" + time + "\"net2\",4,5\n",
                  yaml) ==
        Strings{"a[net0] 2560", "b[net0] 1", "a[net,1] 3", "a[net2] 4", "b[net2] 5"});
  CHECK(points_of("b'sh'  1K\nb'vi'  2\n", "columns: [key, value]") == Strings{"sh 1024", "vi 2"});
}

TEST_CASE("a histogram may have the time before each of its lines") {
  const auto timed = [](const Strings& lines) {
    return fmt::format("09:15:02 {}", fmt::join(lines, "09:15:02 "));
  };
  const Strings disk{"disk = sda\n", bcc_header(), bcc_bucket(2, 3, 9), bcc_bucket(4, 7, 1), "\n"};
  Driver input("stat: count");
  input.feed(timed(disk) + timed({bcc_header(), bcc_bucket(0, 1, 4)}));
  CHECK(input.finish() == Strings{"sda.count 10", "count 4"});
  CHECK(input.skips().empty());
  CHECK(points_of(timed({"@h:\n", "[2, 4)   3 |@@|\n", "[4, 8)   2 |@ |\n", "\n"}),
                  "stat: count") == Strings{"h.count 5"});
}

TEST_CASE("what trace() prints is no row, in Oracle's widths either") {
  const std::string name = "  1   4151                         :tick-1s ";
  CHECK(points_of(name + fmt::format("  {:<33} {:10}\n", "ticks", 7) + row(0, 100)) ==
        Strings{"0 100"});
}

TEST_CASE("a line of seconds since 1970 is a time, unless it is far from the clock") {
  const auto tick = [](std::int64_t time) { return fmt::format("{}\n\n{}", time, row("sshd", 5)); };
  const std::int64_t now = Driver::kStart.count();
  CHECK(points_of(tick(now) + tick(now + 1)) == Strings(2, "sshd 5"));
  CHECK(points_of(tick(1'234'567'890)) == Strings{"1234567890", "sshd 5"});
  Driver capture("clock: input");
  CHECK(capture.feed(tick(now - 900'000) + tick(now - 899'990)).finish() == Strings(2, "sshd 5"));
  CHECK(capture.times == std::vector<std::int64_t>{-900'000, -899'990});
}

}  // namespace fifomux::test
