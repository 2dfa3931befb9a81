#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/encoding.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

/// Wavefront's lines for one tick, without their times and their source.
Strings named_lines(const std::string& rules, std::string_view text, const std::string& top = {}) {
  Encoding encoding(fmt::format("{{source: h, {} rules: [{}]}}", top, rules));
  Strings lines = encoding.tick(text).records();
  for (std::string& line : lines) line.erase(line.find(" T source=h"), 11).pop_back();
  return lines;
}

Strings sorted_points(Strings points) {
  std::ranges::sort(points);
  return points;
}

}  // namespace

TEST_CASE("each aggregation has columns, tags and a name of its own") {
  CHECK(named_lines("{aggregation: by_comm, columns: [tag:comm, value], rename: calls.by_process},"
                    "{aggregation: by_call, columns: [tag:syscall], tags: {dc: b, kind: sys}},"
                    "{aggregation: n, rename: ''}",
                    "@by_comm[sh]: 3\n@by_call[read]: 4\n@n: 5\n@rest[a]: 6\n",
                    "tags: {dc: a}, columns: [tag:what, value],") ==
        Strings{"x.calls.by_process 3 comm=sh dc=a", "x.by_call 4 syscall=read dc=b kind=sys",
                "x 5 dc=a", "x.rest 6 what=a dc=a"});
}

TEST_CASE("a value is renamed and tagged by a rule that matches it and not its aggregation") {
  CHECK(named_lines("{aggregation: r, rename: ops, tags: {op: read}},"
                    "{aggregation: w, rename: ops, tags: {op: write}}, {rename: disk}",
                    "sda 1 2\n\n", "columns: [key, value:r, value:w],") ==
        Strings{"x.disk.sda.ops 1 op=read", "x.disk.sda.ops 2 op=write"});
}

TEST_CASE("the columns of an aggregation pass over parts of its key, and name its value") {
  CHECK(named_lines("{aggregation: io, columns: [_, key, value:bytes]}",
                    "@io[17, sh]: 1\n@io[18, sh]: 2\n@io[19, vi]: 4\n") ==
        Strings{"x.io.sh.bytes 3", "x.io.vi.bytes 4"});
  CHECK(points_of("@n[a]: 1\n@n[a]: 3\n",
                  "{chunks: 2, rules: [{aggregation: n, columns: 'key,level'}]}") ==
        Strings{"n.a 2"});
}

TEST_CASE("a ratio has the columns of its dividend, and a name of its own") {
  CHECK(named_lines("{ratios: [{name: avg, of: ns, per: ops}]},"
                    "{aggregation: '[no][sp]*', columns: [_, tag:op], drop: true},"
                    "{aggregation: avg, rename: mean_ns, tags: {k: v}}",
                    "@ns[1, read]: 10\n@ns[2, read]: 20\n@ops[3, read]: 6\n") ==
        Strings{"x.mean_ns 5 op=read k=v"});
}

TEST_CASE("rewritten keys merge after their differences are taken", "[regex]") {
  Driver input("{cumulative: true, rewrite: [{column: 1, match: '-[0-9]+$', to: ''}]}");
  CHECK(input.tick("@[w-1]: 100\n@[w-2]: 50\n@[w]: 7\n").take().empty());
  CHECK(input.tick("@[w-1]: 110\n@[w-2]: 51\n@[w]: 9\n").take() == Strings{"w 13"});
  // One thread's leaving is no fall of the sum.
  CHECK(input.tick("@[w-2]: 55\n@[w]: 9\n").take() == Strings{"w 4"});
  CHECK(input.warnings("fall") == 0);
}

TEST_CASE("a key is rewritten once, even if the result would match again", "[regex]") {
  const std::string text =
      GENERATE("@[aa]: 1\n@[a]: 2\n@[aaa]: 4\n", "@[aaa]: 4\n@[aa]: 1\n@[a]: 2\n");
  Driver input("rewrite: [{column: 1, match: '^a(.*)', to: '${1}'}]");
  for (int tick = 0; tick < 20; ++tick) {
    REQUIRE(sorted_points(input.tick(text).take()) == Strings{"_ 2", "a 1", "aa 4"});
  }
}

TEST_CASE("rewrites apply in order, to a tag by its name or to a key by its position", "[regex]") {
  CHECK(named_lines(R"({aggregation: n, columns: [key, tag:comm], rewrite: [
                        {column: comm, match: '[0-9]+', to: N}, {column: comm, match: '(.*)/(.*)', to: '\2.$1'},
                        {column: key, match: '^sys_', to: ''}]})",
                    "@n[sys_read2, kworker/0:1]: 1\n@n[read2, kworker/12:3]: 2\n") ==
        Strings{"x.n.read2 3 comm=N:N.kworker"});
}

TEST_CASE("rewritten keys count as one series, in top and in a ratio", "[regex]") {
  const std::string rewrite = "rewrite: [{column: 1, match: '[0-9]', to: ''}]";
  CHECK(points_of("@[a1]: 2\n@[a2]: 2\n@[b]: 3\n", "{top: 1, " + rewrite + "}") ==
        Strings{"a 4", "_other 3"});
  CHECK(points_of("@[a1]: 2\n@[a2]: 2\n@[b]: 3\n", "{max_series: 2, " + rewrite + "}") ==
        Strings{"a 4", "b 3"});
  CHECK(points_of("@t[a1]: 2\n@t[a2]: 6\n@n[a3]: 4\n",
                  "{ratios: [{name: r, of: t, per: n}], " + rewrite + "}") ==
        Strings{"t.a 8", "n.a 4", "r.a 2"});
}

TEST_CASE("a ratio pairs a rewritten tag with a rewritten segment", "[regex]") {
  CHECK(
      points_of("@t[kworker/0:1]: 6\n@n[kworker/0:2]: 3\n",
                "{ratios: [{name: r, of: t, per: n}], rewrite: [{column: 1, match: ':.*', to: ''}],"
                " rules: [{aggregation: t, columns: [tag:comm]}]}")
          .back() == "r[kworker/0] 2");
}

TEST_CASE("a rewrite that cannot work is refused at once", "[regex]") {
  CHECK(contains(complaint("rewrite: [{column: 1, match: a, to: '$1'}]"), "groups"));
  CHECK(contains(complaint("rewrite: [{column: 1, match: a}]"), "needs column, match and to"));
  CHECK(contains(complaint("rewrite: [{column: 1, match: '(?P<n>a)', to: '${n}'}]"), "no name"));
  CHECK(contains(complaint("rewrite: [{column: 0, match: a, to: b}]"), "rewrite: "));
}

TEST_CASE("under zero, absent sums and rates are 0 until their series are forgotten") {
  Driver input("{zero: true, stat: [sum, rate, max]}");
  input.tick("@[a]: 1\n@[b]: 2\n").take();
  CHECK(input.tick("@[a]: 1\n").take() == Strings{"a 1", "a.rate 1", "a.max 1", "b 0", "b.rate 0"});
  int zeros = 1;
  while (input.tick("@[a]: 1\n").take().size() > 3) REQUIRE(++zeros <= 16);
  CHECK(zeros >= 8);
}

TEST_CASE("an aggregation that is left out of a tick has zeros, and a silent input has none") {
  const std::string window = GENERATE("chunks: 1", "interval: 1s");
  Driver input("{" + window + ", stat: [sum, rate], rules: [{aggregation: errors, zero: true}]}");
  input.wait(200ms).tick("@errors: 2\n\n@calls: 5\n\n").take();
  for (int tick = 0; tick < 40; ++tick) {
    REQUIRE(sorted_points(input.tick("\n@calls: 5\n\n").take()) ==
            Strings{"calls 5", "calls.rate 5", "errors 0", "errors.rate 0"});
  }
  CHECK(input.tick("\n\n").take() == Strings{"errors 0", "errors.rate 0"});
  CHECK(input.tick("@errors: 3\n\n").take() == Strings{"errors 3", "errors.rate 3"});
  CHECK(input.wait(30s).take().empty());
  input.pipeline.end_of_writer(input.now);
  CHECK(input.tick("Attaching 2 probes...\n\n")
            .tick("stdin:1:1-9: ERROR: no such probe\n")
            .take()
            .empty());
}

TEST_CASE("in a file, a repeat or a new time shows that a tick has ended") {
  CHECK(points_of("@e: 1\n@n: 1\n@n: 2\n@n: 3\n", "zero: true") ==
        Strings{"e 1", "n 1", "n 2", "e 0", "n 3", "e 0"});
  Driver input("{zero: true, clock: input}");
  CHECK(input.feed("10:00:01\n@e: 1\n10:00:02\n10:00:03\n@e: 2\n").finish() ==
        Strings{"e 1", "e 0", "e 2"});
  CHECK(input.times[1] - input.times[0] == 1);
}

TEST_CASE("what is not known, or is in _other, is no zero") {
  Driver totals("{zero: true, cumulative: true}");
  CHECK(totals.tick("@[a]: 5\n").take().empty());
  CHECK(totals.tick("@[a]: 7\n").take() == Strings{"a 2"});
  CHECK(totals.tick("@[a]: 1\n").take().empty());
  CHECK(totals.tick("\n").take() == Strings{"a 0"});
  CHECK(totals.tick("@[a]: 4\n").take() == Strings{"a 3"});

  Driver ranked("{zero: true, top: 1}");
  ranked.tick("@[a]: 5\n").take();
  CHECK(ranked.tick("@[a]: 1\n@[b]: 2\n").take() == Strings{"b 2", "_other 1"});
  CHECK(sorted_points(ranked.tick("@[b]: 2\n").take()) == Strings{"_other 0", "a 0", "b 2"});
}

TEST_CASE("an absent histogram has a count of 0, and no percentile") {
  Driver input("zero: true");
  input.tick("@us: \n" + map_buckets({{"[2, 4)", 6}}) + "\n").take();
  CHECK(input.tick("\n").take() == Strings{"us.count 0"});
}

TEST_CASE("samples are counted into the buckets of their rule") {
  const int repeats = GENERATE(1, 2000);
  std::string text;
  for (int time = 0; time < repeats; ++time) text += "2.9\n3\n3.01\n75\n900\n";
  CHECK(
      points_of(text, "{columns: sample, stat: buckets, scale: 0.001, buckets: [0.003, 0.075]}") ==
      Strings{fmt::format("events {}", 5 * repeats), fmt::format("bucket.le_3 {}", 2 * repeats),
              fmt::format("bucket.le_75 {}", 2 * repeats),
              fmt::format("bucket.le_inf {}", repeats)});
}

TEST_CASE("a setting that suits nothing in an input is warned of, once") {
  const auto [yaml, phrase] = GENERATE(Catch::Generators::table<std::string, std::string>({
      {"stat: [sum, buckets]", "the statistic buckets is for histograms, and it has had none"},
      {"buckets: [1]", "\"buckets\" is for histograms"},
      {"{zero: true, stat: max}", "\"zero\" is for sums and rates"},
      {"rules: [{aggregation: n, columns: [key, key]}]",
       "the keys of \"n\" have 1 part, and its \"columns\" list 2"},
  }));
  Driver input(yaml);
  for (int tick = 0; tick < 3; ++tick) input.tick("@n[a]: 1\n");
  CHECK(input.times_logged(phrase) == 1);
  input.finish();
  CHECK(input.logged.size() == 1);

  Driver brief(yaml);
  brief.feed("@n[a]: 1\n").finish();
  CHECK(brief.times_logged(phrase) == 1);
}

TEST_CASE("and so is a ratio whose sides have keys of different lengths") {
  Driver input("ratios: [{name: r, of: t, per: n}]");
  input.feed("@t[a]: 6\n@n[a, 1]: 3\n").finish();
  CHECK(input.times_logged("the ratio r gives nothing") == 1);
}

TEST_CASE("a statistic that suits a later aggregation of the tick is not") {
  Driver input("stat: [max, buckets]");
  for (int tick = 0; tick < 3; ++tick) {
    input.tick("@n: 1\n\n@us: \n" + map_buckets({{"[2, 4)", 6}}) + "\n");
  }
  input.finish();
  CHECK(input.logged.empty());
}

TEST_CASE("a rule of an aggregation is checked with the input's tags") {
  const auto [yaml, phrase] = GENERATE(Catch::Generators::table<std::string, std::string>({
      {"{tags: {a: b}, rules: [{aggregation: n, columns: [tag:a]}]}",
       "columns: the tag \"a\" is set twice"},
      {"{zone_tag: z, rules: [{aggregation: 'n*', tags: {z: v}}]}",
       "tags: the tag \"z\" is set twice"},
      {"rules: [{aggregation: n, columns: [name, value]}]", "a rule without \"aggregation\""},
      {"rules: [{aggregation: n, columns: header}]", "a rule without \"aggregation\""},
      {"buckets: [2, 1]", "rising order"},
      {"buckets: [1, .inf]", "not a finite number"},
      {"rename: 'a b'", "not a metric path"},
  }));
  CHECK(contains(complaint(yaml), phrase));
}

TEST_CASE(
    "a reload that changes the columns of one aggregation keeps the baselines of the others") {
  Driver input("cumulative: true");
  input.tick("@a[x, 1]: 5\n@b: 5\n");
  input.pipeline.configure(
      input_from("{cumulative: true, rules: [{aggregation: a, columns: [key, _]}]}"), input.now);
  CHECK(input.tick("@a[x, 1]: 6\n@b: 7\n").take() == Strings{"b 2"});
  CHECK(input.tick("@a[x, 1]: 9\n@b: 8\n").take() == Strings{"a.x 3", "b 1"});
}

TEST_CASE("a reload that renames an aggregation keeps its baselines") {
  Driver input("cumulative: true");
  input.tick("@n: 5\n");
  input.pipeline.configure(input_from("{cumulative: true, rename: m}"), input.now);
  CHECK(input.tick("@n: 7\n").take() == Strings{"m 2"});
}

}  // namespace fifomux::test
