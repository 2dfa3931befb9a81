#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {

using namespace std::chrono_literals;

TEST_CASE("keys and values of every kind are read") {
  CHECK(points_of("\n" + row(3, 41) + row(-1, -7)) == Strings{"3 41", "-1 -7"});
  CHECK(points_of("\n" + row("Web Content", 5) + row("genunix`read+0x1f", 6)) ==
        Strings{"Web_Content 5", "genunix_read_0x1f 6"});
  CHECK(points_of("\n" + value(905)) == Strings{"905"});
  CHECK(points_of("read 1\nwrite\t2\r\n\topen \t 3  \n") == Strings{"read 1", "write 2", "open 3"});
  CHECK(points_of("\xEF\xBB\xBFread 1\n") == Strings{"read 1"});
  CHECK(points_of("a 18446744073709551615\nb -9223372036854775807\n") ==
        Strings{"a 18446744073709551615", "b -9223372036854775807"});
  CHECK(points_of("\n" + row(std::string(60, 'k'), 1)) == Strings{std::string(60, 'k') + " 1"});
  CHECK(points_of("worker 3       41\n") == Strings{"worker_3 41"});
  CHECK(points_of("caf\xC3\xA9 1\n\xFF 2\n_other 3\n") == Strings{"caf_ 1", "_ 2", "__other 3"});
}

TEST_CASE("several keys are read where the widths show them to be keys") {
  CHECK(points_of("\n" + int_key(3) + row("kiwi", 12)) == Strings{"3.kiwi 12"});
  CHECK(points_of("\n" + text_key("kiwi") + row(12345678, 1)) == Strings{"kiwi.12345678 1"});
  CHECK(points_of("\n" + int_key(1) + int_key(1234567890) + row(7, 2)) ==
        Strings{"1.1234567890.7 2"});
  CHECK(points_of("\n" + text_key("a") + fmt::format(" {:16}", 9) + row("b", 2)) ==
        Strings{"a.9.b 2"});
  CHECK(points_of("sshd  read  4\n") == Strings{"sshd.read 4"});
}

TEST_CASE("a number that could be a value is never guessed to be a key") {
  const std::string line =
      GENERATE(as<std::string>(), int_key(3) + fmt::format(" {:16}", 41) + value(0), "3 41 0\n",
               "kiwi 3 41\n", "kiwi   17   8\n", "disk  1.5%  3\n", "09:15:02 kiwi 5\n",
               "2031 Mar  4 09:15:02 kiwi 5\n");
  Driver input;
  CHECK(input.feed(line).finish().empty());
  CHECK(input.skips() == Strings{"ambiguous"});
}

TEST_CASE("what is not a row gives no point, and no complaint") {
  const std::string line =
      GENERATE(as<std::string>(), "CPU     ID                    FUNCTION:NAME", probe(),
               "2031 Mar  4 09:15:02", "Tue, 04 Mar 2031 09:15:02 UTC", "09:15:02", "[09:15:02]",
               "2031 Mar  4 09:15:02, load: 0.31  calls: 740", "dtrace: 12 drops on CPU 3",
               "dtrace: script 'x.d' matched 2 probes", "Tracing... Hit Ctrl-C to end.",
               "Tracing pid 77", "Attaching 2 probes...", "Lost 7 events",
               "  2  -> peel                                    88", "FUNC      COUNT",
               "avg = 31 usecs, total: 620 usecs, count: 20", "By value:", "-------- -----");
  CAPTURE(line);
  Driver input;
  CHECK(input.feed(line + "\na 1\n").finish() == Strings{"a 1"});
  CHECK(input.skips().empty());
}

TEST_CASE("a line that is not understood is counted") {
  Driver input;
  input.feed("a 1\n  kiwi   N/A\nb 0x10\n" + probe() + value(88) + "   4 |@@@     3\nc 2\nd 12");
  CHECK(input.finish() == Strings{"a 1", "c 2"});
  CHECK(input.skips() == Strings{"no_value", "no_value", "unfinished", "stray", "trace_data"});
}

TEST_CASE("a line over the limit costs only itself") {
  const std::size_t step = GENERATE(as<std::size_t>(), 1, 7, 1000);
  const std::string text = "a 1\n" + std::string(100, 'x') + " 2\nb 3\n";
  Driver input("limits: {line: 64}");
  for (std::size_t at = 0; at < text.size(); at += step) input.feed(text.substr(at, step));
  CHECK(input.finish() == Strings{"a 1", "b 3"});
  CHECK(input.skips() == Strings{"too_long"});
}

TEST_CASE("a row that is glued to a probe line is read") {
  CHECK(points_of(probe() + "kiwi 41\nlime 2\n\n" + probe() + "kiwi 1\n\n", "chunks: 2") ==
        Strings{"kiwi 42", "lime 2"});
  CHECK(points_of(probe() + "\n" + row(1, 17) + "\n" + probe() + "\n" + row(1, 3) + "\n") ==
        Strings{"1 17", "1 3"});
}

TEST_CASE("a diagnostic ends nothing, even in the middle of a number") {
  Driver input("chunks: 2");
  input.feed(
      "\n  a  1\ndtrace: 2 aggregation drops on CPU 1\n  b  12dtrace: 3 drops on CPU 0\n34\n");
  input.feed(
      "dtrace: error on enabled probe ID 1 (ID 2: a:b:c:d): invalid address (0x0) in action #1 at "
      "DIF offset 28\n");
  input.feed("Possibly lost 4 samples\nx.bt:1:2-3: ERROR: no\n\n  a  1\n\n");
  CHECK(input.take() == Strings{"a 2", "b 1234"});
  CHECK(input.pipeline.health().tracer_drops() == 9);
  CHECK(input.pipeline.health().tracer_errors() == 2);
}

TEST_CASE("the lines under a bpftrace warning are part of it") {
  Driver input;
  input.feed(
      "x.bt:1:1-20: WARNING: Bad address\nAdditional Info - helper: probe_read, retcode: -14\n  "
      "@m[pid] = 5\n  ~~~~~~~\n@a: 1\n");
  CHECK(input.finish() == Strings{"a 1"});
  CHECK(input.skips().empty());
}

TEST_CASE("a row is not taken for a banner or a header") {
  CHECK(points_of("SamplingThread 7\nTracing 5\n") == Strings{"SamplingThread 7", "Tracing 5"});
  CHECK(points_of("file  open\nfile  time\n", "columns: [key, key]") ==
        Strings{"file.open 1", "file.time 1"});
}

TEST_CASE("a row's parts for each CPU are not counted again") {
  CHECK(points_of("\n" + row("a", 3) + "    [CPU 0]" + value(1) + "    [CPU 1]" + value(2)) ==
        Strings{"a 3"});
}

TEST_CASE("a key cannot pass for a diagnostic") {
  Driver input;
  CHECK(input.feed("\n" + row("dtrace: 9 drops on CPU", 1) + "@m[dtrace: 9 drops]: 2\n").finish() ==
        Strings{"dtrace__9_drops_on_CPU 1", "m.dtrace__9_drops 2"});
  CHECK(input.pipeline.health().tracer_drops() == 0);
  CHECK(points_of("\n" + row(R"({"dtrace":)", 1) + row("a", 2)) == Strings{"__dtrace__ 1", "a 2"});
}

TEST_CASE("a quiet block is sent when it settles, not at the next tick") {
  Driver input;
  CHECK(input.feed("\n" + row(0, 5) + row(1, 6)).take().empty());
  CHECK(input.wait(100ms).take() == Strings{"0 5", "1 6"});
}

TEST_CASE("rows after a pause continue their block") {
  SECTION("at one chunk, as the rest of their window") {
    Driver input;
    input.feed("\n" + row(0, 5)).wait(3s).feed(row(1, 6)).wait(1s).tick("\n" + row(0, 7));
    CHECK(input.take() == Strings{"0 5", "1 6", "0 7"});
    CHECK(input.times == std::vector<std::int64_t>{0, 0, 4});
  }
  SECTION("otherwise, without counting as a chunk") {
    Driver input("chunks: 2");
    CHECK(input.tick("\n" + row(0, 5)).tick(row(1, 6)).take().empty());
    CHECK(input.tick("\n" + row(0, 1)).take() == Strings{"0 6", "1 6"});
  }
  SECTION("and a torn line waits for its end") {
    Driver input;
    CHECK(input.tick("\n  a  1\n  b  12").take().empty());
    CHECK(input.tick("34\n").take() == Strings{"a 1", "b 1234"});
  }
}

TEST_CASE("a repeated key ends a block only where nothing else does") {
  CHECK(points_of("a 1\nb 2\na 3\nb 4\n") == Strings{"a 1", "b 2", "a 3", "b 4"});
  CHECK(points_of("\na  1\na  3\n") == Strings{"a 1", "a 3"});
  CHECK(points_of("Tracing...\n\na 1\na 3\n") == Strings{"a 1", "a 3"});
  CHECK(points_of("\n" + row("f", 1) + row("f", 2) + "\n" + row("f", 4)) == Strings{"f 3", "f 4"});
  CHECK(points_of("\n" + value(1) + value(2)) == Strings{"1", "2"});
}

TEST_CASE("with no separators, new keys after a long silence are a new block") {
  Driver input;
  input.tick("a 1\n").tick("b 2\n");
  CHECK(input.times == std::vector<std::int64_t>{0, 1});
}

TEST_CASE("empty blocks do not count") {
  CHECK(Driver("chunks: 2").tick("\n" + row(0, 1)).tick("\n").tick("\n").take().empty());
}

TEST_CASE("a departed writer's torn line is not glued to the next writer's first") {
  Driver input;
  input.feed("  a  1\n  b  2").pipeline.end_of_writer(input.now);
  CHECK(input.feed("3\n").finish() == Strings{"a 1", "3"});
}

TEST_CASE("columns describe what the text does not show") {
  CHECK(points_of("\n" + int_key(3) + fmt::format(" {:16}", 41) + value(0),
                  "columns: [key, value:r, value:w]") == Strings{"3.r 41", "3.w 0"});
  CHECK(points_of("77 Web Content 5\n", "columns: [_, tag:process, value]") ==
        Strings{"[Web Content] 5"});
  CHECK(points_of("sh     1\n       5\n", "columns: [key, value]") == Strings{"sh 1", "_ 5"});
  CHECK(points_of("Web Content 5 6\n", "columns: [key, value, _]") == Strings{"Web_Content 5"});
  CHECK(points_of(" w  free\n 1  0.5\n 2  0.25\n", "columns: [value:w, value:free]") ==
        Strings{"w 1", "free 0.5", "w 2", "free 0.25"});
  CHECK(points_of("10:00:01 sda 5\n10:00:02 sda 6\n", "columns: [_, key, value]") ==
        Strings{"sda 5", "sda 6"});
  CHECK(points_of("1 sh 5\n2 sh 6\n1 sh 7\n", "columns: [_, key, value]") ==
        Strings{"sh 11", "sh 7"});
  CHECK(points_of("nfs_tm ,R,8123\nnfs_ct ,R,2\nnfs_tm ,W,5\n!\nnfs_tm ,R,1\n!\n",
                  "{columns: [name, key, value], separator: ',', end: '!', chunks: 2}") ==
        Strings{"nfs_tm.R 8124", "nfs_tm.W 5", "nfs_ct.R 2"});
}

TEST_CASE("with no value column lines are counted, but not a header") {
  CHECK(points_of("PCOMM            PID    RET ARGS\nls               11       0 /bin/ls -l /\nsh  "
                  "             12       0 sh\n"
                  "ls               13       0 ls\n",
                  "columns: [key, _, _, _]") == Strings{"ls 2", "sh 1"});
  CHECK(points_of("ls 101 ls -l /tmp\nls 102\n", "columns: [key, _, _]") == Strings{"ls 2"});
  CHECK(points_of("SIGHUP\nSIGINT\nSIGHUP\n", "columns: [key]") == Strings{"SIGHUP 2", "SIGINT 1"});
}

TEST_CASE("sections name the blocks of a tick by position") {
  const std::string yaml = "sections: [reads, writes]";
  const std::string one = "\n" + row("a", 1);
  CHECK(points_of(one + one + one + one, yaml) ==
        Strings{"reads.a 1", "writes.a 1", "reads.a 1", "writes.a 1"});
  SECTION("an empty one keeps its place") {
    CHECK(points_of("\n" + one + one + one, yaml) ==
          Strings{"writes.a 1", "reads.a 1", "writes.a 1"});
    CHECK(Driver(yaml).tick(one + "\n").tick(one + one).take() ==
          Strings{"reads.a 1", "reads.a 1", "writes.a 1"});
    CHECK(points_of(probe() + "\n" + one + "\n" + probe() + one + "\n\n", yaml) ==
          Strings{"writes.a 1", "reads.a 1"});
  }
  SECTION("a script's own blank lines do not shift them") {
    CHECK(Driver(yaml).tick(one + one + "\n").tick(one + one + "\n").take() ==
          Strings{"reads.a 1", "writes.a 1", "reads.a 1", "writes.a 1"});
  }
}

TEST_CASE("unnamed blocks that keep arriving together are pointed out once") {
  Driver together;
  Driver apart;
  for (int tick = 0; tick < 10; ++tick) {
    together.tick("\n" + row("a", 1) + "\n" + row("a", 2));
    apart.tick("\n" + row("a", 1));
  }
  CHECK(together.times_logged("several unnamed blocks") == 1);
  CHECK(apart.times_logged("several unnamed blocks") == 0);
}

TEST_CASE("sections name blocks by their titles", "[regex]") {
  const std::string table =
      "\nCount     nsec Lock       Caller\n------------------\n    3      500 libc`lock  "
      "a.out`main+0x1\n\n";
  CHECK(points_of(
            "Mutex hold\n" + table + "Mutex spin\n" + table + "R/W hold\n" + table,
            "{sections: {hold: ^Mutex hold, spin: ^Mutex spin}, columns: [value, _, key, _]}") ==
        Strings{"hold.libc_lock 3", "spin.libc_lock 3", "libc_lock 3"});
}

TEST_CASE("an ignored line ends no block", "[regex]") {
  CHECK(Driver("{ignore: TOTAL, chunks: 2}").feed("\na 1\nTOTAL: 3\nb 2\n\n").take().empty());
  CHECK(points_of("a 1\nTOTAL: 3\nb 2\n", "ignore: TOTAL") == Strings{"a 1", "b 2"});
}

TEST_CASE("the dtrace2wf format is the script's") {
  const std::string yaml = "{format: dtrace2wf, chunks: 2}";
  CHECK(points_of(" 007 1\n 7 2\n 007\t3\nx\n 7 010\n\n", yaml) == Strings{"007 4", "7 12"});
  CHECK(points_of("1 2\n 1 2 \n 1 2\r\n 1 -2\n a 2\n 1 2 3\n", yaml).empty());
  CHECK(Driver(yaml).feed(" 1 2\ndtrace: 1 drop on CPU 0\n 1 3\n\xFF\n").take() == Strings{"1 5"});
}

TEST_CASE("every line is explained, in order") {
  Driver input;
  input.pipeline.set_tapped(true);
  input.feed("Tracing...\n\n" + row("a", 1) + "\n CPU 0\n" + distribution({{"1", 2}})).finish();
  CHECK(input.explanations == Strings{"1 banner", "2 blank", "3 row: key \"a\" value 1",
                                      "4 end of block", "5 histogram of key \"CPU 0\"", "6 blank",
                                      "7 histogram header", "8 bucket: 1 count 2",
                                      "9 end of histogram"});
}

}  // namespace fifomux::test
