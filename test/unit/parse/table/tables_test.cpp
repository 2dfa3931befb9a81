// Tables that are read by their headers.

#include "parse/table/explanation.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

/// Nothing may be skipped on the way.
Strings clean_points_of(std::string_view text, const std::string& yaml = {}) {
  Driver input(yaml);
  Strings points = input.feed(text).finish();
  CHECK(input.skips().empty());
  return points;
}

/// What --explain says of the columns.
std::string columns_of(const std::string& header, const std::string& row,
                       const std::string& yaml = {}) {
  const ResolvedInput input = input_from(yaml);
  const auto plan = table::plan_under({{.line = header}, std::string(row)}, input.parse);
  return plan ? table::columns_text(*plan) : "no header";
}

}  // namespace

TEST_CASE("a measure is named by its heading") {
  for (const auto& [heading, name] : {std::pair("rkB/s", "rkb_per_s"),
                                      {"%usr", "usr_pct"},
                                      {"TIME (ns)", "time_ns"},
                                      {"READ_HIT%", "read_hit_pct"},
                                      {"# CALLS", "calls"},
                                      {"aqu-sz", "aqu_sz"}}) {
    CHECK(name_of_heading(heading) == name);
  }
}

TEST_CASE("keys and one value keep their names under a header") {
  CHECK(clean_points_of("COMM   SYSCALL  COUNT\nsshd   read         4\n") ==
        Strings{"sshd.read 4"});
  CHECK(clean_points_of("  CPU  %busy\n    1     16\n") == Strings{"1 16"});
  CHECK(clean_points_of("  PID  COUNT\n  412      3\n") == Strings{"412 3"});
  CHECK(clean_points_of("COMM,COUNT\nsshd,4\n") == Strings{"sshd 4"});
  CHECK(clean_points_of("COMM   COUNT\nsshd       4\n", "columns: header") ==
        Strings{"count[sshd] 4"});
}

TEST_CASE("a title is no header, though the row under it has as many words") {
  CHECK(points_of("Bytes by process\nWeb Content   7\n") == Strings{"Web_Content 7"});
  CHECK(points_of("Calls and errors,\nread  ok   7\n") == Strings{"read.ok 7"});
}

TEST_CASE("headings with two meanings are told by their neighbours") {
  CHECK(columns_of("DISK MAJ MIN  COUNT    MIN", "vda  254   0     12    512") ==
        "columns: DISK=tag:disk, MAJ=tag:maj, MIN=tag:min, COUNT=count:count, MIN=minimum:min");
  CHECK(columns_of("TIME     PID COMM  TIME FILE", "1.5      812 sshd     9 /etc/hosts") ==
        "columns of events: TIME=time, PID=_, COMM=tag:comm, TIME=sample:time, FILE=_");
  CHECK(columns_of(" r  b  cache us id", " 1  0  49004  6 94") ==
        "columns: r=level:r, b=level:b, cache=level:cache, us=level:us, id=level:id");
  CHECK(columns_of("  PID HIT NAME  PORT", "  812   Y sshd    22") ==
        "columns of events: PID=_, HIT=tag:hit, NAME=tag:name_, PORT=_");
  CHECK(columns_of("ZONE  READS WRITES", "web       1      2", "tags: {zone: a}") ==
        "columns: ZONE=tag:zone_, READS=value:reads, WRITES=value:writes");
}

TEST_CASE("only the cells show which words make one heading") {
  CHECK(columns_of("   VQ Name  In SGs Out SGs  TIME (ns)",
                   "   input.0  260669       0         12") ==
        "columns: VQ Name=tag:vq_name, In SGs=value:in_sgs, Out SGs=value:out_sgs, TIME "
        "(ns)=value:time_ns");
  CHECK(clean_points_of("avg-cpu:  %user   %idle\n           6.25   93.75\n") ==
        Strings{"user_pct 6.25", "idle_pct 93.75"});
  CHECK(clean_points_of("        total   used\nMem       100     40\n") ==
        Strings{"Mem.total 100", "Mem.used 40"});
}

TEST_CASE("a header can have two lines") {
  CHECK(clean_points_of(
            "---reads--- ---writes--\n  ops    kb   ops    kb\n    1     2     3     4\n") ==
        Strings{"reads_ops 1", "reads_kb 2", "writes_ops 3", "writes_kb 4"});
  CHECK(clean_points_of("DISK ID      COMM    PID\nMAJOR MINOR\n259   0      dd      41\n") ==
        Strings{"events[259][0][dd] 1"});
}

TEST_CASE("labels hold blanks and digits, and long cells push their neighbours") {
  CHECK(clean_points_of("PID   COMM         D  BYTES COUNT\n"
                        "1     Worker 7     R    512     1\n"
                        "4194301 Web Content  W     64     2\n"
                        "3     a very long name R 8 3\n") ==
        Strings{"bytes[Worker 7][R] 512", "count[Worker 7][R] 1", "bytes[Web Content][W] 64",
                "count[Web Content][W] 2", "bytes[a very long name][R] 8",
                "count[a very long name][R] 3"});
}

TEST_CASE("an empty cell costs that value alone, and a bad one its row") {
  Driver input;
  input.feed(
      "DISK   READS WRITES\nvda        1      2\nvdb        -      4\nvdc               6\nvdd     "
      "oops      8\nvde        9     10\n");
  CHECK(input.finish() == Strings{"reads[vda] 1", "writes[vda] 2", "writes[vdb] 4", "writes[vdc] 6",
                                  "reads[vde] 9", "writes[vde] 10"});
  CHECK(input.skips() == Strings{"header"});
  CHECK(input.times_logged(R"("oops" under "READS" is not a number)") == 1);
}

TEST_CASE("a bad cell in the first row does not cost its column in silence") {
  Driver text;
  CHECK(text.feed("DISK,r/s,WRITES\nvda,#DIV/0!,2\nvdb,3,4\n").finish() ==
        Strings{"r_per_s[vdb] 3", "writes[vdb] 4"});
  CHECK(text.times_logged(R"("#DIV/0!" under "r/s" is not a number)") == 1);

  Driver again;
  again.tick("DISK  r/s WRITES\nvda     1      2\n").take();
  CHECK(again.feed("DISK  r/s WRITES\n---------------\nvda   err      2\n").finish().empty());
  CHECK(again.skips() == Strings{"header"});

  const std::string table = "DISK,READS,WRITES,ERRORS\nvda,4 096,2,0\nvdb,3,4,1\n";
  Driver digits;
  digits.feed("DISK,READS,WRITES,ERRORS\nvda,4 096,2,0\n").finish();
  CHECK(digits.times_logged("--columns 'READS=value'") == 1);
  CHECK(points_of(table) == Strings{"reads[vdb] 3", "writes[vdb] 4", "errors[vdb] 1"});
  Driver told("columns: READS=_");
  told.feed(table).finish();
  CHECK(told.logged.empty());
}

TEST_CASE("a bad row or a stray line is no new header") {
  for (const std::string stray :
       {"vdb    down   down", "Could  not  attach", "Could  not  go  on"}) {
    for (const std::string& rows :
         {"vda       1      2\n" + stray + "\n", stray + "\nvda       1      2\n"}) {
      if (rows.starts_with("Could  not  go")) continue;  // as good as the header's lower line
      CAPTURE(rows);
      Driver input;
      CHECK(input.feed("DISK  READS WRITES\n" + rows + "vdc       3      4\n").finish() ==
            Strings{"reads[vda] 1", "writes[vda] 2", "reads[vdc] 3", "writes[vdc] 4"});
      CHECK(input.skips().size() == 1);
    }
  }
}

TEST_CASE("the rows of a header that cannot be read join no other table") {
  Driver input;
  CHECK(
      input
          .feed(
              "DISK  READS WRITES\nvda       1      2\n\nDISK    50%    99%\nvda     300    400\n")
          .finish() == Strings{"reads[vda] 1", "writes[vda] 2"});
  CHECK(input.skips().size() == 2);
}

TEST_CASE("the only number of a table is its value, unless it is surely an identifier") {
  for (const std::string heading : {"BACKLOG", "UPTIME", "DATA", "IRQ", "CACHE", "LOCK", "ERR"}) {
    CHECK(clean_points_of("NAME   " + heading + "\nfoo    30\n") == Strings{"foo 30"});
  }
  CHECK(clean_points_of("NAME   PORT\nfoo    30\n") == Strings{"events[foo] 1"});
  CHECK(clean_points_of("NAME   SIZE\na      1.5K\nb      300\n") == Strings{"a 1536", "b 300"});
}

TEST_CASE("a level that keeps its plain name is warned of where it is summed") {
  for (const auto& [yaml, warnings] :
       {std::pair("chunks: 2", 1), {"chunks: 1", 0}, {"chunks: 2\nstat: level", 0}}) {
    Driver input(yaml);
    input.tick("COMM   RSS\nsshd   400\n").tick("COMM   RSS\nsshd   400\n").finish();
    CHECK(input.times_logged("RSS is summed over the window") == warnings);
  }
}

TEST_CASE("a heading's form tells what the vocabulary does not") {
  CHECK(columns_of("DISK  rtps  svc_t  waits  Inodes  IUsed  kbbuffers  RX-ERR",
                   "vda      6    1.5   0.25     900     40        512       0") ==
        "columns: DISK=tag:disk, rtps=level:rtps, svc_t=level:svc_t, waits=level:waits, "
        "Inodes=level:inodes, IUsed=level:iused, kbbuffers=level:kbbuffers, RX-ERR=value:rx_err");
  CHECK(columns_of("JOBID  USER  NODES  CPUS", "88123  ann       2     8") ==
        "columns: JOBID=_, USER=tag:user, NODES=value:nodes, CPUS=value:cpus");
  CHECK(clean_points_of("ID   VOLT  FANS\n0      12     1\n1      12     2\n") ==
        Strings{"volt[0] 12", "fans[0] 1", "volt[1] 12", "fans[1] 2"});
  CHECK(clean_points_of("DISK  rkB/s  kbmemfree  REQ/s   IOPS  free\nvda    1.5M       2.0G     1K "
                        "  1.5K   2Ki\n") ==
        Strings{"rkb_per_s[vda] 1536", "kbmemfree[vda] 2097152", "req_per_s[vda] 1000",
                "iops[vda] 1500", "free[vda] 2048"});
}

TEST_CASE("a heading can have signs, an empty cell and a group") {
  CHECK(clean_points_of("Service Name   CPU %    MEM USED / LIMIT   PIDS\nweb            12.50%   "
                        "1MiB / 2GiB        7\n",
                        "columns: MEM USED / LIMIT=_") ==
        Strings{"cpu_pct[web] 12.5", "pids[web] 7"});
  CHECK(clean_points_of("% time  calls errors syscall\n 60.00     10        read\n 40.00      5    "
                        "  2 open\n100.00     15      2 total\n") ==
        Strings{"time_pct[read] 60", "calls[read] 10", "time_pct[open] 40", "calls[open] 5",
                "errors[open] 2"});
  CHECK(clean_points_of("     sd0       sd1\n kps tps   kps tps\n   1   2     3   4\n") ==
        Strings{"sd0_kps 1", "sd0_tps 2", "sd1_kps 3", "sd1_tps 4"});
}

TEST_CASE("a time after a PID marks no tick") {
  CHECK(
      clean_points_of(
          "PID COMMAND  %CPU     TIME\n  1 nginx     8.0 00:00:04\n  2 nginx     5.0 00:00:09\n") ==
      Strings{"cpu_pct[nginx] 13"});
}

TEST_CASE("a total is passed over wherever its label stands") {
  CHECK(clean_points_of("10:00:00  COMM         r/s  w/s\n10:00:01  sshd           1    "
                        "2\n10:00:01  Grand total    1    2\n"
                        "Moyenne:  COMM         r/s  w/s\nMoyenne:  sshd           1    2\n") ==
        Strings{"r_per_s[sshd] 1", "w_per_s[sshd] 2"});
}

TEST_CASE("a summary is passed over even if the first row's time is garbled") {
  CHECK(clean_points_of("10:00:00     CPU    %usr   %idle\n1000::01     all    1.50   98.50\n"
                        "Moyenne:     all    2.00   98.00\n") ==
        Strings{"usr_pct[all] 1.5", "idle_pct[all] 98.5"});
}

TEST_CASE("the column under a clock tells ticks apart, even if a rule leaves it out") {
  CHECK(clean_points_of("10:00:00  COMM   r/s\n10:00:01  sshd     1\n10:00:02  sshd     2\n"
                        "Moyenne:  sshd     5\n",
                        "columns: '10:00:00=_'") == Strings{"r_per_s[sshd] 1", "r_per_s[sshd] 2"});
}

TEST_CASE("the digits of a name tell titles apart, and those of a number do not") {
  CHECK(points_of("Reads on sda1,\n  dd  4\nReads on sda2,\n  dd  9\n", "chunks: 2") ==
        Strings{"dd 4", "reads_on_sda2.dd 9"});
  CHECK(points_of("Reads after 5s,\n  dd  4\nReads after 10s,\n  dd  9\n", "chunks: 2") ==
        Strings{"dd 13"});
}

TEST_CASE("a line without a stamp does not end the removal of stamps") {
  const std::string stamp = "Mar 04 09:15:02 ";
  CHECK(clean_points_of("\n" + stamp + "a  1\n" + stamp + "b  2\n\n" + stamp + "c  3\n") ==
        Strings{"a 1", "b 2", "c 3"});
  CHECK(points_of(stamp + "a  1\n" + stamp + "b  2\nmore\n" + stamp + "c  3\n").back() == "c 3");
}

TEST_CASE("a scalar map that holds a cleared extreme has no value") {
  CHECK(clean_points_of("@least: 9223372036854775807\n@n: 1\n") == Strings{"n 1"});
}

TEST_CASE("one decimal comma shows the mark of its table") {
  Driver input;
  CHECK(input.feed("DISK;r/s;BYTES\nvda;12,50;1\nvdb;1,234;2\n;;;\nvdc;1,5;4.096\n").finish() ==
        Strings{"r_per_s[vda] 12.5", "bytes[vda] 1", "r_per_s[vdb] 1.234", "bytes[vdb] 2"});
  CHECK(input.skips() == Strings{"header"});
  CHECK(input.times_logged(R"("4.096" under "BYTES" is not a number)") == 1);
}

TEST_CASE("a surplus number joins no label") {
  Driver input;
  CHECK(input.feed("DISK   READS WRITES\nvda        1      2\nvdb 3 4 5\n").finish() ==
        Strings{"reads[vda] 1", "writes[vda] 2"});
  CHECK(input.times_logged("4 fields for the 3 columns") == 1);
}

TEST_CASE("cells are numbers where their meaning is certain") {
  const auto read = [](const char* text, const char* heading = "x") {
    const auto number = read_cell(text, table::look_up(heading).unit);
    return number ? number->text() : "none";
  };
  CHECK(read("12,50") == "12.5");
  CHECK(read("0,125") == "0.125");
  CHECK(read("1,234,567") == "1234567");
  CHECK(read("1,234.5") == "1234.5");
  CHECK(read("1.234,5") == "1234.5");
  CHECK(read("1.5e3") == "1500");
  CHECK(read("25E-3") == "0.025");
  CHECK(read("99.5%") == "99.5");
  CHECK(read("85us", "LAT(ms)") == "0.085");
  CHECK(read("1.5M", "FREE(KB)") == "1536");
  for (const char* doubtful : {"1,234", "12e4", "0x1f", "3/128", "1.2g", "85us", "1,2,3"}) {
    CHECK(read(doubtful) == "none");
  }
  CHECK(clean_points_of("OP    CALLS   LAT\nread  2.28K  85us\nsync      1 2.5ms\n") ==
        Strings{"calls[read] 2280", "lat_us[read] 85", "calls[sync] 1", "lat_us[sync] 2500"});
}

TEST_CASE("rows that agree are merged, each measure in its own way") {
  CHECK(clean_points_of("10:00:01\nPID COMM  COUNT  r/s AVGms  MAX  MIN\n"
                        "  1 dd        1  1.5    10   10    3\n"
                        "  2 dd        3  2.5     2    7    1\n") ==
        Strings{"count[dd] 4", "r_per_s[dd] 4", "avgms[dd] 4", "max[dd] 10", "min[dd] 1"});
}

TEST_CASE("a level is the mean over its window, and an amount the sum") {
  const std::string text = "  free  READS    MAX\n   100      1      5\n   300      2      9\n";
  CHECK(clean_points_of(text, "chunks: 2") == Strings{"free 200", "reads 3", "max 9"});
  CHECK(points_of("a 1\na 4\n", "{chunks: 2, stat: level}") == Strings{"a 2.5"});
}

TEST_CASE("totals, averages and summaries are added to no series") {
  CHECK(clean_points_of("09:15:02 loadavg: 0.50 0.40 0.30 2/180 4242\n\n"
                        "COMM  READS WRITES\nsshd      1      2\nTotal     1      2\n\n"
                        "2031 Mar  4 09:15:03,  load: 0.50,  in:  12 KB\n\n"
                        "COMM  READS WRITES\nsshd      3      4\n-     total      4\n") ==
        Strings{"reads[sshd] 1", "writes[sshd] 2", "reads[sshd] 3", "writes[sshd] 4"});
  Driver input("clock: input");
  CHECK(input
            .feed("Linux 6.1.0 (db7) \t03/04/31\n\n01:15:01 PM  CPU  %usr\n01:15:02 PM  all  6.25\n"
                  "01:15:03 PM  all  8.00\n\nAverage:     CPU  %usr\nAverage:     all  7.12\n")
            .finish() == Strings{"usr_pct[all] 6.25", "usr_pct[all] 8"});
  CHECK(input.times[1] == input.times[0] + 1);
  CHECK(input.skips().empty());
}

TEST_CASE("events are counted, and their latencies sampled") {
  std::string text = "TIME(s)  COMM  PID  BYTES LAT(ms) FILE\n";
  for (int n = 1; n <= 1000; ++n) {
    text += fmt::format("{:<8} dd    {:<4} {:5} {:7} a b\n", n, n % 7, 2, n);
  }
  CHECK(clean_points_of(text) == Strings{"events[dd] 1000", "bytes[dd] 2000",
                                         "lat_ms.count[dd] 1000", "lat_ms.p50[dd] 500",
                                         "lat_ms.p90[dd] 900", "lat_ms.p99[dd] 990",
                                         "lat_ms.mean[dd] 500.5", "lat_ms.max[dd] 1000"});
}

TEST_CASE("the percentiles of many events are at most 1% high") {
  std::string text = "COMM  PID  LAT(us)\n";
  for (int n = 1; n <= 10'000; ++n) text += fmt::format("dd    1    {}\n", n * 137);
  const Strings points = points_of(text, "stat: p99");
  REQUIRE(points.size() == 2);
  const double found = std::stod(points[1].substr(points[1].find(' ')));
  CHECK(found >= 9900 * 137);
  CHECK(found <= 9900 * 137 * 1.01);
}

TEST_CASE("the buckets of events end at 1, 2 and 5, however many events there are") {
  const int copies = GENERATE(1, 2000);
  std::string text = "COMM  PID  LAT(ms)\n";
  for (int n = 0; n < copies; ++n) text += "a  1  0\na  1  0.07\na  1  0.1\na  1  2\na  1  2.01\n";
  const auto point = [&](const char* bound, int count) {
    return fmt::format("lat_ms.bucket.le_{}[a] {}", bound, count * copies);
  };
  CHECK(points_of(text, "stat: buckets") == Strings{fmt::format("events[a] {}", 5 * copies),
                                                    point("0", 1), point("0_1", 2), point("2", 1),
                                                    point("5", 1)});
}

TEST_CASE("an event's stack, and a tracer's message, do not end its table") {
  Driver input;
  input.feed(
      "COMM  PID  ARGS\nls    1    ls -l\n\tvfs_read+0x90\n\n\nLost 7 events\nls    2    ls\n");
  CHECK(input.finish() == Strings{"events[ls] 2"});
  CHECK(input.skips().empty());
  CHECK(input.pipeline.health().tracer_drops() == 7);
}

TEST_CASE("rows behind probe lines are events") {
  const std::string open = "  0   5438                     open64:entry ";
  CHECK(clean_points_of(open + "sh /etc/hosts\n" + open + "cat /dev/null\n") ==
        Strings{"events[open64][entry] 2"});
  CHECK(clean_points_of("  0      1                           :BEGIN PID  COMM  FILE\n\n" + open +
                        "12   sh    /a\n\n" + open + "13   sh    /b\n") == Strings{"events[sh] 2"});
}

TEST_CASE("a header that is printed once holds through silence, a flood and a restart") {
  Driver first;
  first.tick("  in_ok  in_dup\n").wait(std::chrono::minutes(1));
  CHECK(first.tick("      5       1\n").take() == Strings{"in_ok 5", "in_dup 1"});
  first.feed("      7   ");
  const auto saved = first.pipeline.bookmark();
  CHECK(saved ==
        "header 1 0\n\n  in_ok  in_dup\n      7   ");  // what any later release must resume
  Driver second;
  second.pipeline.go_on_from(saved);
  CHECK(second.tick("    2\n").take() == Strings{"in_ok 7", "in_dup 2"});
  second.pipeline.go_on_from(std::nullopt);
  CHECK(second.tick("9\n      8       3\n").take() == Strings{"in_ok 8", "in_dup 3"});
  CHECK(first.skips().empty());
  CHECK(second.skips().empty());
}

TEST_CASE("a header with no rows under it is no loss") {
  Driver input;
  for (int tick = 0; tick < 20; ++tick) {
    input.tick("\n10:00:01   UID   PID   %usr %system  Command\n");
  }
  input.finish();
  CHECK(input.skips().empty());
}

TEST_CASE("headings can be overridden") {
  const std::string text = "PID  COMM   D  BYTES  depth\n7    sshd   R    512      3\n";
  CHECK(clean_points_of(text, "columns: 'comm=key,PID=tag:pid,BYTES=value:n,*=_'") ==
        Strings{"sshd.events[7] 1", "sshd.n[7] 512"});
  CHECK(clean_points_of(text, "{columns: 'D=name,depth=sample,*=_', stat: [sum, max]}") ==
        Strings{"R.events 1", "R.depth.sum 3", "R.depth.max 3"});
  CHECK(contains(complaint("columns: 'COMM=key,value'"), "has no heading"));
}

TEST_CASE("numbers after a time are named by their labels") {
  CHECK(clean_points_of("10:00:01 forks/sec: 7\n10:00:02 forks/sec: 12\n") ==
        Strings{"forks_per_s 7", "forks_per_s 12"});
  CHECK(clean_points_of("10:00:01 %CPU  98.5%, unclaimed idle 0.5%\n") ==
        Strings{"cpu_pct 98.5", "unclaimed_idle_pct 0.5"});
  CHECK(clean_points_of("2031 Mar  4 09:15:02,  load: 0.5,  in:  12 KB\n") ==
        Strings{"load 0.5", "in_kb 12"});
  CHECK(clean_points_of("10:00:01 PIDs/sec: @: 7\n10:00:02 PIDs/sec: @: 12\n") ==
        Strings{"7", "12"});
  for (const char* line : {"10:00:01 sshd 5\n", "10:00:01 pid: 42\n", "10:00:01 opened /etc\n"}) {
    Driver input;
    CHECK(input.feed(line).finish().empty());
    CHECK(input.skips().size() == 1);
  }
}

TEST_CASE("a table takes a name of its own once it shares a series") {
  const std::string tick =
      "Calls at 09:15:02,\n  read   4\nWait times (us),\n  stat   7\n  read   900\nErrors:\n  open "
      "  1\n";
  Driver input;
  const Strings points{"read 4", "wait_times_us.stat 7", "wait_times_us.read 900", "open 1"};
  CHECK(input.tick(tick).take() == points);
  CHECK(input.tick(tick).take() == points);
  CHECK(input.times_logged("is now called \"wait_times_us\"") == 1);
  CHECK(input.skips().empty());
  CHECK(points_of(tick, "sections: auto") == Strings{"calls_at.read 4", "wait_times_us.stat 7",
                                                     "wait_times_us.read 900", "errors.open 1"});
  CHECK(points_of("HOST   NUM\na        1\n\nHOST   AVG(ms)\na           65\n") ==
        Strings{"a 1", "avg_ms.a 65"});
}

TEST_CASE("tables that are not quiet are told by their position") {
  Driver input;
  CHECK(input.tick(probe() + "\n" + row("a", 1) + "\n" + row("a", 2) + "\n" + row("a", 3) + "\n")
            .take() == Strings{"a 1", "_2.a 2", "_3.a 3"});
  CHECK(input.tick(probe() + "\n\n\n" + row("a", 30) + "\n").take() == Strings{"_3.a 30"});
  CHECK(input.times_logged("sections in a rule") == 0);
}

TEST_CASE("the dump at exit is not added to the ticks, but what END prints again is") {
  const std::string tick = probe() + "\n" + row(0, 10) + "\n";
  CHECK(points_of(tick + tick + "\n\n" + row(0, 1000) + row(0, 14000)) ==
        Strings{"0 10", "0 10", "_4.0 1000", "_5.0 14000"});
  CHECK(points_of(tick + probe(":END") + "\n\n" + row(0, 5)) == Strings{"0 10", "0 5"});
}

TEST_CASE("a title that comes once, or a tick that was joined midway, renames nothing") {
  Driver once;
  CHECK(once.tick("Calls:\n  a   1\n").tick("  a   2\n").tick("\nNAME   COUNT\n").take() ==
        Strings{"a 1", "a 2"});
  Driver midway;
  CHECK(midway.tick("  a   1\n").tick("Calls:\n  a   2\n").tick("Calls:\n  a   3\n").take() ==
        Strings{"a 1", "a 2", "a 3"});
  Driver repeated;
  CHECK(repeated.tick("a      1\n").tick("NAME   COUNT\na      2\n").tick("a      3\n").take() ==
        Strings{"a 1", "a 2", "a 3"});
}

}  // namespace fifomux::test
