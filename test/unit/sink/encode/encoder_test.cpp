#include "unit/support/catch.hpp"
#include "unit/support/encoding.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {

TEST_CASE("a large window goes out in short steps, whole and in order") {
  constexpr int kSeries = 5000;
  std::string block = "\n";
  Strings expected;
  for (int key = 0; key < kSeries; ++key) {
    block += row(key, std::int64_t{3} * key);
    expected.push_back(fmt::format("x.{} {}", key, key * 3));
  }
  Encoding encoding("");
  encoding.tick(block);
  Strings found;
  while (!encoding.queue.empty()) {
    const Strings some = encoding.step();
    REQUIRE(some.size() <= kSeries / 10);
    found.insert(found.end(), some.begin(), some.end());
  }
  CHECK(found == expected);
}

TEST_CASE("a window that waits keeps its names, though its series are forgotten meanwhile") {
  Encoding encoding("");
  Strings expected;
  for (int key = 0; key < 100; ++key) {
    encoding.tick("\n" + row(key, 1));
    expected.push_back(fmt::format("x.{} 1", key));
  }
  CHECK(encoding.input.pipeline.series() < 20);
  CHECK(encoding.queue.backlog() > 0);
  CHECK(encoding.lines() == expected);
  CHECK(encoding.queue.backlog() == 0);
}

TEST_CASE("a series that takes over an id does not take over its name") {
  Encoding encoding("");
  for (int key = 0; key < 100; ++key) {
    REQUIRE(encoding.tick("\n" + row(key, 1)).lines() == Strings{fmt::format("x.{} 1", key)});
  }
}

TEST_CASE("twins of one aggregation are added up, in every window") {
  Encoding encoding("{source: h, columns: [tag:t, value], stat: [sum, max]}",
                    graphite_format(GraphiteTags::kAsSegments));
  for (int window = 0; window < 2; ++window) {
    CHECK(encoding.tick("\na/b 1\nc 2\na:b 4\n").lines() ==
          Strings{"h.x.a_b 5", "h.x.max.a_b 1", "h.x.c 2", "h.x.max.c 2"});
  }
  CHECK(encoding.ledger.dropped(Drop::kTwin) == 2);
  CHECK(encoding.tick("\na:b 7\n").lines() == Strings{"h.x.a_b 7", "h.x.max.a_b 7"});
}

TEST_CASE("of twins in two aggregations, the later one is renamed for as long as it lives") {
  Encoding encoding("");
  CHECK(encoding.tick("@[a, b]: 1\n@a[b]: 7\n@a[c]: 8\n").lines() ==
        Strings{"x.a.b 1", "x.a_.b 7", "x.a.c 8"});
  CHECK(encoding.tick("@a[b]: 9\n").lines() == Strings{"x.a_.b 9"});
  CHECK(Encoding("").tick("@a[b]: 7\n@[a, b]: 1\n").lines() == Strings{"x.a.b 7", "x._.a.b 1"});
}

TEST_CASE("text that the quota has no room for is rendered again, and is the same") {
  const std::string name(200, 'n');
  const std::string key = fmt::format("{0} {0} {0} {0}", name);
  Encoding encoding("{max_series: 2, source: h, columns: [key, key, key, key, key, value]}",
                    graphite_format(GraphiteTags::kAsSegments));
  Windows windows;
  for (int window = 0; window < 2; ++window) {
    CHECK(encoding.tick(fmt::format("\n{0} a 1\n{0} b 2\n", key)).lines() ==
          Strings{fmt::format("h.x.{0}.{0}.{0}.{0}.a 1", name),
                  fmt::format("h.x.{0}.{0}.{0}.{0}.b 2", name)});
  }
  encoding.input.windows = &windows;
  encoding.input.tick(fmt::format("\n{} a 1\n", key));
  const Bytes kept = windows.at(0)->catalog()->input().quota.used().text;
  CHECK(kept > 4 * name.size());
  CHECK(kept < 8 * name.size());
}

}  // namespace fifomux::test
