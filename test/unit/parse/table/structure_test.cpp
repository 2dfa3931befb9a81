// Tables of no known tool, whose structure alone shows how to read them.

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "fuzz/targets.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

/// Draws a table with groups of columns, and says which points it holds.
class DrawnTable {
 public:
  enum class Labels : std::uint8_t { kTree, kCarried, kWrapped, kUnheaded };

  explicit DrawnTable(unsigned seed)
      : random_(seed),
        labels_(static_cast<Labels>(seed % 4)),
        groups_(some({"inbound", "outbound", "local", "sd0", "sd1", "peer"}, 2, 4)),
        headings_(some({"foo", "bar/s", "qux", "zot%"}, 1, 3)),
        width_(9 + below(4)) {
    const std::string header = this->header();
    const Strings roots = some({"alder", "birch", "cedar", "elm2", "fir"}, 2, 4);
    const bool repeats_header = below(2) == 0;
    for (int tick = 0; tick < 3; ++tick) {
      text += tick == 0 || repeats_header ? header : "";
      for (const std::string& root : roots) add_rows(root);
      text += repeats_header && below(2) == 0 ? "\n" : "";
    }
  }

  std::string text;
  Strings points;

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  Strings some(Strings all, std::size_t least, std::size_t most) {
    for (std::size_t left = all.size(); left > 1; --left) {
      std::swap(all[left - 1], all[below(left)]);
    }
    all.resize(least + below(most - least + 1));
    return all;
  }

  [[nodiscard]] std::string label_cells(std::string_view first, std::string_view second) const {
    if (labels_ == Labels::kUnheaded) return "";
    return fmt::format("{:<14}", first) +
           (labels_ == Labels::kCarried ? fmt::format("{:<8}", second) : "");
  }

  std::string header() {
    std::string upper = label_cells("", "");
    std::string lower = label_cells("SITE", "RACK");
    const std::size_t style = below(3);
    for (const std::string& group : groups_) {
      const std::size_t span = width_ * headings_.size() - 1;
      upper += style == 0   ? fmt::format(" {:-^{}}", group, span)
               : style == 1 ? fmt::format(" {:^{}}", group, span)
                            : fmt::format(" {:>{}}", group, span);
      for (const std::string& heading : headings_) lower += fmt::format("{:>{}}", heading, width_);
    }
    return upper + '\n' + lower + '\n' +
           (below(2) == 0 ? std::string(lower.size(), '-') + '\n' : "");
  }

  /// Returns its cells.
  std::string add_points(const std::string& prefix, const std::string& tags) {
    std::string cells;
    for (const std::string& group : groups_) {
      for (const std::string& heading : headings_) {
        const std::string value = std::to_string(below(100'000)) + (below(3) == 0 ? ".5" : "");
        cells += fmt::format("{:>{}}", value, width_);
        points.push_back(
            fmt::format("{}{}_{}{} {}", prefix, group, name_of_heading(heading), tags, value));
      }
    }
    return cells;
  }

  void add_row(const std::string& labels, const std::string& prefix, const std::string& tags) {
    text += labels + add_points(prefix, tags) + '\n';
  }

  void add_rows(const std::string& root) {
    const std::string tag = '[' + root + ']';
    if (labels_ == Labels::kUnheaded) {
      text += add_points(root + '.', "") + ' ' + root + '\n';
    } else if (labels_ == Labels::kWrapped) {
      const std::string name = root.size() > 4 ? "/srv/archive/of/" + root : root;
      add_row(name == root ? label_cells(name, "") : name + '\n' + label_cells("", ""), "",
              '[' + name + ']');
    } else if (labels_ == Labels::kCarried) {
      add_row(label_cells(root, "r1"), "", tag + "[r1]");
      for (const std::string rack : {"r2", "7"}) {
        add_row(label_cells("", rack), "", tag + '[' + rack + ']');
      }
    } else {
      add_row(label_cells(root, ""), "", tag);
      for (const std::string path : {"pair", "pair#2"}) {
        add_row(label_cells("  pair", ""), "member.", tag + '[' + path + ']');
        if (root.size() > 3) {
          add_row(label_cells("    leaf", ""), "member_2.", tag + '[' + path + "/leaf]");
        }
      }
    }
  }

  std::mt19937 random_;
  Labels labels_;
  Strings groups_;
  Strings headings_;
  std::size_t width_;
};

}  // namespace

TEST_CASE("a drawn table gives its numbers back, however it is cut into reads") {
  const ResolvedInput settings = input_from("");
  for (unsigned seed = 0; seed < 200; ++seed) {
    DrawnTable table(seed);
    CAPTURE(seed, table.text);
    Driver input;
    const std::size_t step = 1 + seed * 7 % 150;
    for (std::size_t at = 0; at < table.text.size(); at += step) {
      input.feed(table.text.substr(at, step));
    }
    Strings points = input.finish();
    std::ranges::sort(points);
    std::ranges::sort(table.points);
    REQUIRE(points == table.points);
    REQUIRE(input.skips().empty());
    REQUIRE(scanning_changes_nothing(table.text, settings, step));
    if (seed < 20) REQUIRE(restarts_change_nothing(table.text, settings, 97));
  }
}

TEST_CASE("a line of quantities is no header") {
  CHECK(
      points_of(
          "  LINK   FOO    BAR\n  net0  1.5K  2.50M\n  net1    2K     3M\n  net2     4      5\n") ==
      Strings{"foo[net0] 1536", "bar[net0] 2621440", "foo[net1] 2048", "bar[net1] 3145728",
              "foo[net2] 4", "bar[net2] 5"});
}

TEST_CASE("a cell's unit may stand apart, or be a small letter") {
  CHECK(points_of("QUEUE  Avg Wait  HEAP\nin        12 ms  1.5g\nout       1.5 s  300m\nspare      "
                  "   0     0\n") == Strings{"avg_wait_us[in] 12000", "heap[in] 1610612736",
                                             "avg_wait_us[out] 1500000", "heap[out] 314572800",
                                             "avg_wait_us[spare] 0", "heap[spare] 0"});
  // The plain numbers could be kilobytes.
  Driver mixed;
  CHECK(mixed.feed("QUEUE  FOO  HEAP\nin       1  1.5g\nout      2  9000\n").finish() ==
        Strings{"foo[out] 2", "heap[out] 9000"});
  CHECK(mixed.skips() == Strings{"header"});
}

TEST_CASE("two cells that have run together are never one number") {
  Driver input;
  CHECK(
      input.feed("DISK  READS WRITES\nvda       1      2\nvdb   123451234567\nvdc       3      4\n")
          .finish() == Strings{"reads[vda] 1", "writes[vda] 2", "reads[vdc] 3", "writes[vdc] 4"});
  CHECK(input.skips() == Strings{"header"});
}

TEST_CASE("nor is a number that reaches back under its neighbour") {
  Driver input;
  CHECK(input.feed("IF     RX/s  TX/s\neth0      1     2\neth1 123456123456\n").finish() ==
        Strings{"rx_per_s[eth0] 1", "tx_per_s[eth0] 2"});
  CHECK(input.skips() == Strings{"header"});
}

TEST_CASE("cells of several words go to the headings above them") {
  CHECK(points_of("CLASS    AVAIL  RAW USED\nhdd      1 KiB     2 KiB\n") ==
        Strings{"avail[hdd] 1024", "raw_used[hdd] 2048"});
  Driver input;
  CHECK(input
            .feed("NAME  Span          Speed        Retr  Free\nup    0-1   sec   941 Mbit/sec     "
                  " 3    2 KB\n")
            .finish() == Strings{"retr[up] 3", "free[up] 2048"});
  CHECK(input.times_logged("is left out") == 1);
}

TEST_CASE("a tree may be drawn") {
  const Strings points{"foo[a] 1", "bar[a] 2", "member.foo[a][b] 3", "member.bar[a][b] 4"};
  for (const std::string branch : {"\u2514\u2500", "|-", "`-"}) {
    CHECK(points_of("SITE   FOO  BAR\na        1    2\n" + branch + "b      3    4\n") == points);
  }
  CHECK(points_of("SITE     FOO  BAR\nlongest    1    2\n     sh    3    4\n").back() ==
        "bar[sh] 4");
}

TEST_CASE("a last column of codes stays a tag") {
  CHECK(points_of("COMM  COUNT  STATUS\ncurl      5     200\n") == Strings{"count[curl][200] 5"});
}

TEST_CASE("a frame under an event carries no label") {
  CHECK(points_of("PID    COMM\n12     sh\n        vfs_read+1\n") == Strings{"events[sh] 1"});
}

TEST_CASE("a column that numbers the rows of a report is a key, and a count of ticks is not") {
  const std::string wide = "SHARD  r/s  w/s\n    0   10    1\n    1   20    2\n";
  CHECK(points_of(wide + wide, "interval: 1h") ==
        Strings{"r_per_s[0] 10", "w_per_s[0] 1", "r_per_s[1] 20", "w_per_s[1] 2"});
  CHECK(points_of(wide, "interval: 1h") == Strings{"shard 0.5", "r_per_s 15", "w_per_s 1.5"});
}

TEST_CASE("a time at the end of a header, or a count of rows under a table, renames nothing") {
  CHECK(points_of("ns   foo  bar   2031-03-04T09:15:02Z\na      1    2\n\nns   foo  bar   "
                  "2031-03-04T09:15:03Z\na      3    4\n") ==
        Strings{"foo[a] 1", "bar[a] 2", "foo[a] 3", "bar[a] 4"});
  const std::string query = " db | foo | bar\n----+-----+----\n a  |   1 |   2\n(1 row)\n\n";
  CHECK(points_of(query + query, "interval: 1h") == Strings{"foo[a] 1", "bar[a] 2"});
}

TEST_CASE("bars part columns as blanks do") {
  CHECK(points_of(" foo bar| baz qux\n   1  2k|3000   4\n") ==
        Strings{"foo 1", "bar 2048", "baz 3000", "qux 4"});
}

TEST_CASE("a tool that comes back with another column keeps its names") {
  Driver input;
  input.feed("DISK   r/s   w/s\nvda      1     2\n").pipeline.end_of_writer(input.now);
  CHECK(input.feed("DISK   r/s   d/s   w/s\nvda      3     4     5\n").finish() ==
        Strings{"r_per_s[vda] 1", "w_per_s[vda] 2", "r_per_s[vda] 3", "d_per_s[vda] 4",
                "w_per_s[vda] 5"});
}

TEST_CASE("other words over the same headings are other groups") {
  const std::string rows = "  foo  bar  foo  bar\n    1    2    3    4\n";
  CHECK(points_of("       sd0       sd1\n" + rows + "       sd1       sd2\n" + rows) ==
        Strings{"sd0_foo 1", "sd0_bar 2", "sd1_foo 3", "sd1_bar 4", "sd1_foo 1", "sd1_bar 2",
                "sd2_foo 3", "sd2_bar 4"});
}

TEST_CASE("the guess does not mix sums and means by spelling") {
  CHECK(points_of("  NUM  GET  PUTS\n   40   30    10\n   60   50    10\n", "interval: 1h") ==
        Strings{"num 50", "get 40", "puts 10"});
  CHECK(points_of("CPU  foo  bars\n  0    2     4\n  0    4     8\n", "interval: 1h") ==
        Strings{"foo[0] 3", "bars[0] 6"});
}

TEST_CASE("the guess makes no tag of a changing number or of endless text") {
  CHECK(points_of("CPU  Busy%  IRQ  FOO\n  0   16.0  900    1\n") ==
        Strings{"busy_pct[0] 16", "irq[0] 900", "foo[0] 1"});
  CHECK(points_of("COMM   PID  CALL\nmount  410  mount(\"/dev/vdb\", \"/mnt\") = 0\n") ==
        Strings{"events[mount] 1"});
}

TEST_CASE("the guess says once what it took, and warns of numbers that it leaves out") {
  Driver input;
  const std::string table =
      "TIME      PID  COMM  LAT(ms)  FOO\n09:15:02  410  sshd      2.5    7\n";
  input.feed(table).pipeline.end_of_writer(input.now);
  input.feed(table).finish();
  CHECK(input.times_logged("guessed at its columns of events: TIME=time, PID=_, COMM=tag:comm") ==
        1);
  CHECK(input.times_logged("the numbers under FOO are left out") == 1);
}

TEST_CASE("no row of totals is sent among its parts") {
  for (const std::string label : {"Sum  ", "     "}) {
    CHECK(points_of("SITE   FOO  BAR\ns1       1    2\n---------------\n" + label +
                    "    1    2\n") == Strings{"foo[s1] 1", "bar[s1] 2"});
  }
  CHECK(points_of("FILE   TYPE    COUNT\na.py   func        4\n-      total       4\n") ==
        Strings{"a_py.func 4"});
  CHECK(points_of("   ZONE  FOO  BAR\n[total]    3    4\n    web    1    2\n") ==
        Strings{"foo[web] 1", "bar[web] 2"});
  CHECK(points_of("Core\tCPU\tFOO\tBAR\n-\t-\t3\t4\n0\t0\t1\t2\n0\t1\t2\n") ==
        Strings{"foo[0][0] 1", "bar[0][0] 2", "foo[0][1] 2"});
}

TEST_CASE("a number in a title names a thing, or counts the ticks") {
  const auto titled = [](const Strings& titles) {
    std::string text = "09:15:02\n";
    for (const std::string& title : titles) text += title + ":\n  read   1\n";
    return points_of(text, "interval: 1h");
  };
  CHECK(titled({"Node 1", "Node 2", "Node 1", "Node 2"}) == Strings{"read 2", "node_2.read 2"});
  CHECK(titled({"Errors 0", "Errors 3", "Errors 0", "Errors 1"}) == Strings{"read 4"});
  CHECK(titled({"Round 1", "Round 2", "Round 3"}) == Strings{"read 3"});
  CHECK(titled({"Reads at 10:00:01", "Reads at 10:00:02"}) == Strings{"read 2"});
  CHECK(titled({"Lane 1", "Lane 2", "Lane 1", "Lane 2"}).back() == "lane_2.read 1");
  CHECK(points_of(
            "Read calls, top 10 (count)\na.db     40\n\nRead volume, top 10 (bytes)\na.db    900\n",
            "interval: 1h") == Strings{"a_db 40", "read_volume_top_bytes.a_db 900"});
}

TEST_CASE("a PID or a changing number in a key stays out of the name") {
  const std::string bars =
      "  value  ------------- Distribution ------------- count\n"
      "     16 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@ 3\n\n";
  const std::string yaml = "{stat: count, interval: 1h}";
  CHECK(points_of("  CMD: sh   PID: 81\n" + bars + "  CMD: sh   PID: 82\n" + bars, yaml) ==
        Strings{"sh.count 6"});
  CHECK(points_of("  grow, total bytes = 5200\n" + bars, yaml) == Strings{"grow.count 3"});
  CHECK(points_of("  PID  CMD\n   81  sh\n\n" + bars + "   82  tar\n\n" + bars, yaml) ==
        Strings{"sh.count 3", "tar.count 3"});
  CHECK(points_of("pid = 405 sshd\n usecs : count distribution\n 2 -> 3 : 9 |*|\n", yaml) ==
        Strings{"sshd.count 9"});
  CHECK(points_of("@[pid=81 sh]: 2\n@[pid=82 sh]: 3\n@[rapid 7]: 1\n") ==
        Strings{"sh 5", "rapid_7 1"});
  // With nothing else, it is what tells the rows apart.
  CHECK(points_of("@[pid=81]: 2\n") == Strings{"pid_81 2"});
}

TEST_CASE("a stack's leaf is not the tracer's own program") {
  CHECK(points_of(
            "    bpf_prog_8831d4a4_sched_switch\n    bpf_trace_run4\n    __schedule\n    kthread\n"
            "    -                sshd (30)\n        55\n") == Strings{"sshd.__schedule 55"});
  CHECK(points_of("\ttarget:          sshd\n\tffffffffa06e16c8 try_to_wake_up\n\t          waker: "
                  "cron\n\t102\n") == Strings{"sshd.cron.try_to_wake_up 102"});
}

}  // namespace fifomux::test
