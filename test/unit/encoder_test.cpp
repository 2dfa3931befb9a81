#include "sink/outbox.hpp"
#include "sink/window_queue.hpp"
#include "unit/catch.hpp"
#include "unit/driver.hpp"
#include "unit/layouts.hpp"

namespace fifomux::test {
namespace {

/// An input joined to a real sink, whose lines are taken from its queue.
class Encoding {
 public:
  Encoding(const std::string& yaml, std::string_view url)
      : input(yaml), sink(plan_sink(url).make({loop_, {}, nullptr})) {
    sink->hang_up();
    input.windows = &closed_;
  }

  Encoding& tick(std::string_view text) {
    input.tick(text);
    for (auto& window : std::exchange(closed_, {})) {
      queue.push(std::move(window), WindowQueue::Points::kSend);
    }
    return *this;
  }

  /// The lines of one step, each up to its time.
  Strings step() {
    queue.step(*sink, points_);
    Strings lines;
    Outbox& outbox = *sink->outbox();
    for (auto pieces = outbox.offer(1); !pieces.empty(); pieces = outbox.offer(1)) {
      for (std::string_view text = pieces[0].text; !text.empty();) {
        const std::string_view line = take_line(text);
        lines.emplace_back(line.substr(0, line.find(" 18000")));
      }
      outbox.wrote(pieces[0].text.size());
    }
    outbox.wrote(0);
    return lines;
  }

  Strings lines() {
    Strings all;
    while (!queue.empty()) std::ranges::move(step(), std::back_inserter(all));
    return all;
  }

 private:
  Loop loop_;
  Windows closed_;
  std::vector<Point> points_;

 public:
  Driver input;
  std::unique_ptr<Sink> sink;
  WindowQueue queue;
};

constexpr const char* kGraphite = "stdout:graphite";

}  // namespace

TEST_CASE("a large window goes out in short steps, whole and in order") {
  constexpr int kSeries = 5000;
  std::string block = "\n";
  Strings expected;
  for (int key = 0; key < kSeries; ++key) {
    block += row(key, std::int64_t{3} * key);
    expected.push_back(fmt::format("x.{} {}", key, key * 3));
  }
  Encoding encoding({}, "stdout");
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
  Encoding encoding({}, "stdout");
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
  Encoding encoding({}, "stdout");
  for (int key = 0; key < 100; ++key) {
    REQUIRE(encoding.tick("\n" + row(key, 1)).lines() == Strings{fmt::format("x.{} 1", key)});
  }
}

TEST_CASE("twins of one aggregation are added up, in every window") {
  Encoding encoding("{source: h, columns: [tag:t, value], stat: [sum, max]}", kGraphite);
  for (int window = 0; window < 2; ++window) {
    CHECK(encoding.tick("\na/b 1\nc 2\na:b 4\n").lines() ==
          Strings{"h.x.a_b 5", "h.x.max.a_b 1", "h.x.c 2", "h.x.max.c 2"});
  }
  CHECK(encoding.sink->ledger().dropped(Drop::kTwin) == 2);
  CHECK(encoding.tick("\na:b 7\n").lines() == Strings{"h.x.a_b 7", "h.x.max.a_b 7"});
}

TEST_CASE("of twins in two aggregations, the later one is renamed for as long as it lives") {
  Encoding encoding({}, "stdout");
  CHECK(encoding.tick("@[a, b]: 1\n@a[b]: 7\n@a[c]: 8\n").lines() ==
        Strings{"x.a.b 1", "x.a_.b 7", "x.a.c 8"});
  CHECK(encoding.tick("@a[b]: 9\n").lines() == Strings{"x.a_.b 9"});
  CHECK(Encoding({}, "stdout").tick("@a[b]: 7\n@[a, b]: 1\n").lines() ==
        Strings{"x.a.b 7", "x._.a.b 1"});
}

TEST_CASE("text that the quota has no room for is rendered again, and is the same") {
  const std::string name(200, 'n');
  const std::string key = fmt::format("{0} {0} {0} {0}", name);
  Encoding encoding("{max_series: 2, source: h, columns: [key, key, key, key, key, value]}",
                    kGraphite);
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
