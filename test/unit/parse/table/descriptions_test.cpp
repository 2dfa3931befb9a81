// Descriptions of tools: the user's own, how one is chosen, and the report since boot. Ours have
// their transcripts in test/golden/tools/.

#include "parse/table/toolbox.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

ResolvedInput described_by(const std::string& description, const std::string& yaml = {}) {
  ResolvedInput input = input_from(yaml);
  input.parse.tools.emplace_back("mine.yaml", description);
  return input;
}

std::string fault_in_description(const std::string& description) {
  try {
    read_tool(description, "mine.yaml");
  } catch (const SettingError& error) {
    return error.what();
  }
  return "none";
}

const std::string kQueues = R"(
command: qstat
pass_over: ['SUM *']
since_boot_after: ['<<*>>']
tables:
  - header: QUEUE DEPTH SENT
    since_boot: true
    columns:
      - QUEUE=tag:queue
      - {roles: DEPTH=level, since_boot: false}
      - {roles: SENT=total, multiples: 1000}
      - {roles: AVG WAIT=average:wait_ms, unit: ms}
)";
const std::string kQueueHeader = "QUEUE  DEPTH  SENT AVG WAIT\n";

}  // namespace

TEST_CASE("of a report since boot, levels stay, totals are baselines and the rest is counted") {
  const std::string text =
      kQueueHeader + "in         4    1K     90ms\nin         5  1.2K       2s\n";
  Driver input(described_by(kQueues));
  CHECK(input.feed(text).finish() ==
        Strings{"depth[in] 4", "depth[in] 5", "wait_ms[in] 2000", "sent[in] 200"});
  CHECK(input.pipeline.health().values_since_boot() == 1);
  CHECK(input.pipeline.described_by() == "tool mine");
  CHECK(input.times_logged("only one report") == 0);
  CHECK(Driver(described_by(kQueues, "first_report: keep")).feed(text).finish().size() == 5);
}

TEST_CASE("a report since boot is each key's first, of each writer, and after the tool says so") {
  const auto row = [](const std::string& queue, int wait) {
    return fmt::format("{:<5}      -     - {:8}\n", queue, wait);
  };
  Driver input(described_by(kQueues));
  input.feed(kQueueHeader + row("a", 1) + kQueueHeader + row("b", 2) + row("a", 3) + row("b", 4) +
             row("c", 5));
  input.feed("<<queue added>>\n" + row("a", 6) + row("a", 7)).pipeline.end_of_writer(input.now);
  CHECK(input.feed(kQueueHeader + row("a", 8) + row("a", 9)).finish() ==
        Strings{"wait_ms[a] 3", "wait_ms[b] 4", "wait_ms[a] 7", "wait_ms[a] 9"});
}

TEST_CASE("where the time shows a report since boot, it is that of the header just above") {
  const auto report = [](std::string_view header, std::string_view row, int value) {
    return fmt::format("{}  CPU  %busy  %idle\n{}  all  {:5}      -\n\n", header, row, value);
  };
  Driver input(
      described_by("{since_boot_when: instant, tables: [{header: CPU %busy, since_boot: true, "
                   "columns: [CPU=tag:cpu, '*=average']}]}"));
  input.feed(report("10:00:00", "10:00:00", 1) + report("10:00:01", "10:00:01", 2) +
             report("09:59:59", "10:00:00", 3));
  CHECK(input.finish() == Strings{"busy_pct[all] 3"});
}

TEST_CASE("ours leave alone what only resembles a tool's output") {
  CHECK(points_of("tcp:443:nginx:bytes\t     5\n") == Strings{"tcp_443_nginx_bytes 5"});
  CHECK(points_of("nginx:12:vfs:reads\t5\n\nnginx:12:vfs:reads\t5\n", "interval: 1h") ==
        Strings{"nginx_12_vfs_reads 10"});
  CHECK(points_of("PID CMD DIR BYTES LAT(ms)\n 12 sh    R     8     1.5\n").front() ==
        "events[sh][R] 1");
}

TEST_CASE("a tool that prints only its report since boot gets a warning") {
  Driver input(described_by(kQueues));
  input.feed(kQueueHeader + "in         4    1K     90ms\n").finish();
  CHECK(input.times_logged("give the tool an interval, or use --first-report keep") == 1);
}

TEST_CASE("the command line shows when there is no report since boot") {
  const auto tool_in = [](const Strings& command) {
    return table::command_without_first_report(command);
  };
  CHECK(tool_in({"/usr/bin/iostat", "-xy", "1"}) == "iostat");
  CHECK(tool_in({"sh", "-c", "exec zpool iostat -y 5"}) == "zpool");
  CHECK(tool_in({"vmstat", "--no-first", "1"}) == "vmstat");
  CHECK(tool_in({"ssh", "-y", "db7", "iostat", "--pretty", "1"}).empty());
  CHECK(tool_in({"sh", "-c", "iostat 1 | filter -y"}).empty());

  const std::string text = kQueueHeader + "in         -     -        7\n";
  CHECK(
      Driver(described_by(kQueues)).feed(mark::line_of(mark::Start{1, "qstat"}) + text).finish() ==
      Strings{"wait_ms[in] 7"});
  CHECK(Driver(described_by(kQueues))
            .feed(mark::line_of(mark::Start{1, "other"}) + text)
            .finish()
            .empty());
}

TEST_CASE("a description allows for columns that come and go, but is not another tool's") {
  const ResolvedInput settings = described_by(kQueues, "first_report: keep");
  Driver added(settings);
  CHECK(added.feed("QUEUE  DEPTH  DROPS  SENT\nin         4      2     9\n").finish() ==
        Strings{"depth[in] 4", "drops[in] 2"});
  CHECK(added.times_logged("read as the output of mine, with a guess at DROPS=level:drops") == 1);

  Driver other(settings);
  other.feed("QUEUE  DEPTH  FOO  BAR  SENT\nin         4    1    2     9\n").finish();
  CHECK(other.pipeline.described_by() == "guess");
}

TEST_CASE("--columns outranks a description, and --tool none guesses") {
  const std::string text = kQueueHeader + "in         4    1K     90ms\n";
  CHECK(Driver(described_by(kQueues, "columns: DEPTH=level:backlog")).feed(text).finish() ==
        Strings{"backlog[in] 4"});
  CHECK(Driver(described_by(kQueues, "tool: none")).feed(text).finish().size() == 3);
  CHECK(contains(complaint("tool: linux-vmsat"), "linux-vmstat"));
}

TEST_CASE("a line to pass over is no row, even if it fits") {
  Driver input(described_by(kQueues));
  const std::string tick = "in         4     -        -\nSUM        4     -        -\n";
  CHECK(input.feed(kQueueHeader + tick + tick).finish() == Strings{"depth[in] 4", "depth[in] 4"});
  CHECK(input.skips().empty());
}

TEST_CASE("a description reads a header with numbers in it") {
  const ResolvedInput settings = described_by(
      "tables: [{header: DISK 50% 99%, columns: [DISK=tag:disk, 50%=average:p50, "
      "99%=average:p99]}]");
  CHECK(Driver(settings).feed("DISK  50%  99%\nvda     3   40\n").finish() ==
        Strings{"p50[vda] 3", "p99[vda] 40"});
}

TEST_CASE("what --explain ends with reads the same table alike") {
  for (const std::string text :
       {"TIME      PID  COMM  LAT(ms)  FILE\n09:15:02  410  sshd      2.5  a b\n",
        "      reads     writes\n  ops    kb  ops    kb\n    1     2    3     4 zfs\n",
        "COMM    COUNT\nsshd        4\n", "DISK,r/s,Avg Wait\nvda,1.5,2ms\n",
        "09:15:02  NODE  %busy  FOO\n09:15:03     0   12.5    7\n",
        "SITE     FOO  BAR\nalder      1    2\n  pair     3    4\n"}) {
    CAPTURE(text);
    ResolvedInput explaining = input_from("");
    explaining.explain = true;
    Driver guess(explaining);
    const Strings points = guess.feed(text).finish();
    CAPTURE(guess.description);
    Driver told(described_by(guess.description));
    CHECK(told.feed(text).finish() == points);
    CHECK(told.pipeline.described_by() == "tool mine");
    CHECK(!points.empty());
  }
}

TEST_CASE("a bad description is refused by its line") {
  const std::string start = "tables:\n  - header: A B\n    columns:\n";
  CHECK(fault_in_description(start + "      - A=tag:a\n      - B=lvel\n")
            .starts_with("mine.yaml:5: \"lvel\" is not one of"));
  CHECK(fault_in_description(start + "      - {roles: A=level, units: ms}\n")
            .starts_with("mine.yaml:4: unknown key \"units\""));
  CHECK(fault_in_description(start + "      - {unit: ms}\n")
            .starts_with("mine.yaml:4: this needs roles"));
  CHECK(fault_in_description(start + "      - A\n")
            .starts_with("mine.yaml:4: \"A\" is not HEADING=ROLE"));
  CHECK(fault_in_description("tables:\n  - columns: A=level\n")
            .starts_with("mine.yaml:2: a table is known by"));
  CHECK(fault_in_description("tables: [\n").starts_with("mine.yaml:"));
  CHECK(fault_in_description("").starts_with("mine.yaml:1: it has no tables"));
}

TEST_CASE("a column of running totals sends their growth") {
  CHECK(points_of("a 10 1\na 15 2\n", "columns: key,total:n,level:q") ==
        Strings{"a.q 1", "a.q 2", "a.n 5"});
}

}  // namespace fifomux::test
