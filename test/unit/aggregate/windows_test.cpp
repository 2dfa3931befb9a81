#include <fmt/ranges.h>

#include <cstdlib>
#include <random>

#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {

using namespace std::chrono_literals;
using Times = std::vector<std::int64_t>;

namespace {

/// Each text is one tick's rows.
Strings ticks_of(const std::string& yaml, const Strings& ticks) {
  Driver input(yaml);
  for (const std::string& rows : ticks) input.tick("\n" + rows);
  return input.finish();
}

}  // namespace

TEST_CASE("a window sends what it saw, in order of first appearance") {
  CHECK(ticks_of("chunks: 2", {"b 1\na 2\n", "c 3\na 4\n", "a 5\nb 6\n"}) ==
        Strings{"b 1", "a 6", "c 3", "a 5", "b 6"});
}

TEST_CASE("sums stay exact past 64 bits") {
  CHECK(ticks_of("chunks: 3", Strings(3, "a 9223372036854775806\nb 0.1\n")) ==
        Strings{"a 27670116110564327418", "b 0.3"});
}

TEST_CASE("an interval closes on its multiple, and carries its end") {
  Driver input("interval: 10s");
  CHECK(input.wait(3s).feed("\na 1\n").wait(6s).feed("\na 2\n").wait(999ms).take().empty());
  CHECK(input.pipeline.next_deadline(input.now) == Instant(Driver::kStart + 10s));
  CHECK(input.wait(1ms).take() == Strings{"a 3"});
  CHECK(input.wait(34s).feed("\na 4\n").finish() == Strings{"a 4"});
  CHECK(input.times == Times{10, 44});
}

TEST_CASE("a block that straddles the end of an interval stays whole") {
  Driver input("interval: 10s");
  input.wait(9990ms).feed("\na 1\nb 2\n");
  CHECK(input.wait(10ms).take().empty());
  CHECK(input.feed("c 3\n\n").take() == Strings{"a 1", "b 2", "c 3"});
}

TEST_CASE("a window that is cut short does not overwrite the one before") {
  Driver input("interval: 10s");
  input.feed("\na 1\n").wait(10400ms).feed("\na 2\n").finish();
  CHECK(input.times == Times{10, 11});
}

TEST_CASE("series over the cap go to _other, until others are forgotten") {
  CHECK(ticks_of("max_series: 2", {"a 1\nb 2\nc 3\nd 4\n", "c 5\nd 6\n", "c 7\nd 8\n"}) ==
        Strings{"a 1", "b 2", "_other 7", "_other 11", "c 7", "d 8"});
  CHECK(ticks_of("{max_series: 1, columns: [key, tag:t, value]}", {"a x 1\nb y 2\n"}) ==
        Strings{"a[x] 1", "_other[_other] 2"});
}

TEST_CASE("series that stop appearing are forgotten") {
  Driver input;
  for (int key = 0; key < 1000; ++key) input.tick("\n" + row(key, 1));
  CHECK(input.pipeline.series() <= 16);
  CHECK(input.wait(2h).pipeline.series() == 0);
}

TEST_CASE("an aggregation that has fallen silent gives its room back") {
  std::string burst;
  for (int key = 0; key < 100; ++key) burst += fmt::format("@burst[{}]: 1\n", key);
  Driver input("max_series: 100");
  input.tick(burst).take();
  input.tick("@ops[read]: 1\n").tick("@ops[read]: 2\n").take();
  CHECK(input.tick("@ops[read]: 3\n").take() == Strings{"ops.read 3"});
  CHECK(input.pipeline.series() == 1);
}

TEST_CASE("an aggregation that is only slow keeps its room") {
  Driver input("max_series: 2");
  for (int round = 0; round < 10; ++round) {
    input.take();
    CHECK(input.tick("@slow[a]: 1\n@slow[b]: 2\n").take() == Strings{"slow.a 1", "slow.b 2"});
    for (int tick = 0; tick < 5; ++tick) input.tick("@fast[a]: 1\n@fast[b]: 1\n");
  }
}

TEST_CASE("running totals that come once a minute keep their room beside ones of their size") {
  Driver input("{max_series: 2, cumulative: true}");
  for (int second = 0; second <= 180; ++second) {
    if (second % 60 == 0) input.feed(fmt::format("@slow[a]: {}\n", second));
    input.tick("@fast[p]: 1\n@fast[q]: 1\n");
  }
  CHECK(std::ranges::count(input.finish(), "slow.a 60") == 3);
}

TEST_CASE("at the cap, who gets room does not depend on how the text is cut") {
  const std::string yaml = "{max_series: 6, ratios: [{name: r, of: x, per: y}]}";
  const Strings lines = {"@y[a]: 10\n", "@x[b]: 2\n", "@x[a]: 1\n", "@x[c]: 3\n", "@x[d]: 3\n"};
  const Strings expected = {"y.a 10", "x.b 2", "x.a 1", "x._other 6", "r.a 0.1"};
  Driver by_line(yaml);
  for (const std::string& line : lines) by_line.feed(line);
  CHECK(by_line.finish() == expected);
  CHECK(points_of(fmt::format("{}", fmt::join(lines, "")), yaml) == expected);
}

TEST_CASE("a zone's series are shared by its inputs, and given back") {
  const auto zone = std::make_shared<Zone>();
  zone->set_limits(3, kGiB, kMiB);
  Driver second(input_from({}), zone);
  {
    Driver first(input_from({}), zone);
    first.tick("\na 1\nb 1\n");
    CHECK(second.tick("\nc 1\nd 1\n").take() == Strings{"c 1"});
    CHECK(second.warnings("zone_series") == 1);
  }
  CHECK(second.tick("\nc 1\nd 1\n").take() == Strings{"c 1", "d 1"});
}

TEST_CASE("running totals give differences, and never a spike") {
  const std::string yaml = "cumulative: true";
  CHECK(ticks_of(yaml, {"a 100\n", "a 150\n", "a 150\n", "a 20\n", "a 26\n"}) ==
        Strings{"a 50", "a 0", "a 6"});
  SECTION("decimals are subtracted exactly") {
    CHECK(ticks_of(yaml, {"a 1000000.1\n", "a 1000000.2\n", "a 1000001\n"}) ==
          Strings{"a 0.1", "a 0.8"});
  }
  SECTION("a key that is certainly new counts from zero") {
    CHECK(ticks_of(yaml, {"a 1\n", "a 2\nb 9\n"}) == Strings{"a 1", "b 9"});
  }
  SECTION("but not once a key has been lost, as under trunc()") {
    CHECK(ticks_of(yaml, {"a 1\nb 2\n", "b 3\nc 900\n", "b 4\nc 901\nd 800\n"}) ==
          Strings{"b 1", "b 1", "c 1"});
    CHECK(ticks_of(yaml, {"a 1\nb 2\n", "b 3\n", "b 4\na 900\n"}) == Strings{"b 1", "b 1"});
  }
  SECTION("nor once one has been capped") {
    CHECK(ticks_of("{cumulative: true, max_series: 1}", {"a 1\nb 50\n", "a 2\nb 53\nc 900\n"}) ==
          Strings{"a 1", "_other 3"});
  }
  SECTION("nor after a block whose start was missed") {
    Driver input(yaml);
    input.pipeline.joined_midway();
    CHECK(input.tick("b 2\n").tick("\na 900\nb 3\n").take() == Strings{"b 1"});
  }
  SECTION("keys with one name are added after their differences") {
    CHECK(ticks_of(yaml, {"a/b 100\na:b 10\n", "a/b 5\na:b 17\n"}) == Strings{"a_b 7"});
  }
  SECTION("a histogram falls as a whole") {
    const auto counts = [](std::int64_t low, std::int64_t high) {
      return distribution({{"4", low}, {"8", high}, {"16", 0}});
    };
    CHECK(ticks_of("{cumulative: true, stat: count}",
                   {counts(5, 5), counts(6, 7), counts(1, 90), counts(2, 90)}) ==
          Strings{"count 3", "count 1"});
  }
}

TEST_CASE("summing what looks cumulative is pointed out once") {
  Driver growing;
  Driver varying;
  for (int tick = 1; tick < 30; ++tick) {
    growing.tick("\n" + row(0, tick));
    varying.tick("\n" + row(0, tick % 4));
  }
  CHECK(growing.warnings("looks_cumulative") == 1);
  CHECK(varying.warnings("looks_cumulative") == 0);
}

TEST_CASE("random blocks do not look cumulative for being sorted") {
  const auto seed = GENERATE(range(0U, 20U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  Driver input;
  for (int tick = 0; tick < 12; ++tick) {
    std::vector<std::pair<std::int64_t, int>> rows;
    rows.reserve(400);
    for (int key = 0; key < 400; ++key) rows.emplace_back(random() % 100'000, key);
    std::ranges::sort(rows);
    std::string text = "\n";
    for (const auto& [number, key] : rows) text += row(key, number);
    input.tick(text);
  }
  CHECK(input.warnings("looks_cumulative") == 0);
}

TEST_CASE("a rate is over the time between the last blocks of two windows") {
  Driver input("{stat: rate, chunks: 2}");
  CHECK(input.tick("\na 1\n").tick("\na 1\n").take().empty());
  CHECK(input.tick("\na 10\n").wait(2s).feed("\na 20\n\n").take() == Strings{"a.rate 7.5"});
  CHECK(input.feed("\na 1\n\na 1\n\n").take().empty());
}

TEST_CASE("statistics are named so that asking for one more renames nothing") {
  CHECK(ticks_of("{chunks: 3, stat: [sum, mean, min, max, last, count, p50, p99.9]}",
                 {"a 4\n", "a 1\n", "a 2\n"}) == Strings{"a 7", "a.mean 2.33333333333333",
                                                         "a.min 1", "a.max 4", "a.last 2",
                                                         "a.count 3", "a.p50 2", "a.p99_9 4"});
}

TEST_CASE("percentiles of very many blocks are within one percent") {
  Samples samples;
  for (std::uint32_t block = 1; block <= 100'000; ++block) {
    samples.add(block, Number(Int128{block} * 7919 % 100'000 + 1), Samples::Need::kEveryValue);
  }
  samples.finish();
  CHECK_FALSE(samples.kept());
  for (const double percent : {1.0, 50.0, 99.9}) {
    const double found = samples.statistic({Statistic::Kind::kPercentile, percent}).to_double();
    CHECK(std::abs(found / (percent * 1000) - 1) <= 0.01);
  }
}

TEST_CASE("top keeps the largest, with ties by name, and merges the rest") {
  CHECK(ticks_of("top: 2", {"d 5\nc 5\nb 9\na 1\n"}) == Strings{"c 5", "b 9", "_other 6"});
  CHECK(ticks_of("{top: 1, columns: [key, value:n, value:m]}", {"a 1 90\nb 2 1\nc 0 5\n"}) ==
        Strings{"b.n 2", "b.m 1", "_other.n 1", "_other.m 95"});
  const auto keyed = [](const char* key, std::int64_t count) {
    return text_key(key) + distribution({{"4", count}, {"8", 0}});
  };
  CHECK(ticks_of("{top: 1, stat: count}", {keyed("a", 1) + keyed("b", 5) + keyed("c", 2)}) ==
        Strings{"b.count 5", "_other.count 3"});
}

TEST_CASE("ratios and scales replace a wrapper script") {
  Driver input(R"(
columns: [name, key, value]
separator: ","
end: "!"
chunks: 2
ratios: [{name: avg_ms, of: ns, per: ops, scale: 1e-6}]
rules:
  - {aggregation: ns, drop: true}
  - {aggregation: max, stat: max, scale: 1e-6})");
  input.tick("ns,R,3000000\nns,W,5\nmax,R,2000000\nops,R,2\nops,W,0\n!\n");
  CHECK(input.tick("ns,R,9000000\nmax,R,1500000\nops,R,1\n!\n").take() ==
        Strings{"max.R.max 2", "ops.R 3", "ops.W 0", "avg_ms.R 4"});
}

TEST_CASE("a ratio pairs only blocks of the same tick") {
  Driver input("{ratios: [{name: r, of: a, per: b}], rules: [{aggregation: '[ab]', drop: true}]}");
  CHECK(input.tick("@b[k]: 1000\n")
            .tick("@a[k]: 6\n@b[k]: 2\n")
            .tick("@a[k]: 8\n@b[k]: 2\n")
            .take() == Strings{"r.k 3", "r.k 4"});
}

TEST_CASE("the end of a tick parts the blocks of a ratio, even in a file") {
  const std::string yaml =
      "ratios: [{name: r, of: a, per: b}]\nrules: [{aggregation: '[ab]', drop: true}]\n";
  CHECK(points_of("b,7\n!\na,100\nb,5\n!\n",
                  yaml + "columns: [name, value]\nseparator: ','\nend: '!'") == Strings{"r 20"});
  CHECK(points_of("\n\n" + row("k", 7) + "\n" + row("k", 100) + "\n" + row("k", 5),
                  yaml + "sections: [a, b]") == Strings{"r.k 20"});
}

TEST_CASE("a ratio can be of two values of a row") {
  CHECK(ticks_of("{columns: [key, value:ns, value:n], ratios: [{name: avg, of: ns, per: n}]}",
                 {"R 9 2\nW 0 0\n"}) == Strings{"R.ns 9", "R.avg 4.5", "R.n 2", "W.ns 0", "W.n 0"});
}

TEST_CASE("a histogram is no side of a ratio") {
  CHECK(
      points_of(text_key("k") + int_key(1) + " " + int_key(6) + distribution({{"4", 2}, {"8", 0}}),
                "{columns: [key, _, value:a, value:b], stat: [sum, count], ratios: [{name: r, of: "
                "a, per: b}]}") == Strings{"k.a 6", "k.a.count 1", "k.b.count 2"});
}

TEST_CASE("time lines are read in their zone, or else the local one") {
  ::setenv("TZ", "XXX-2", 1);
  ::tzset();
  const auto time_of = [](std::string_view line) {
    const auto time = read_time_line(line);
    return time ? (time->resolve(Timestamp(Driver::kStart)).time_since_epoch() - Driver::kStart)
                      .count()
                : -1;
  };
  // kStart is 2027-01-15 08:00:00 UTC.
  CHECK(time_of("Fri, 15 Jan 2027 07:59:00 UTC") == -60);
  CHECK(time_of("Fri, 15 Jan 2027 02:00:00 -0500") == -3600);
  CHECK(time_of("2027 Jan 15 09:59:50") == -10);
  CHECK(time_of("2027-01-15T08:00:05Z") == 5);
  CHECK(time_of("[09:00:00]") == -3600);
  CHECK(time_of("11:00:00") == 3600 - 86400);
  CHECK(time_of("2027 Feb 30 09:59:50") == -1);
  ::unsetenv("TZ");
  ::tzset();
}

TEST_CASE("under the input's clock, intervals and rates follow the time lines") {
  Driver input("{clock: input, interval: 10s, stat: [sum, rate]}");
  for (const int second : {1, 6, 11, 16, 21}) {
    input.feed(fmt::format("2027-01-15T08:00:{:02}Z\n\na 5\n", second));
  }
  CHECK(input.finish() == Strings{"a 10", "a 10", "a.rate 1", "a 5", "a.rate 1"});
  CHECK(input.times == Times{10, 20, 20, 21, 21});
}

}  // namespace fifomux::test
