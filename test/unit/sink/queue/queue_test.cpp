#include <map>
#include <random>

#include "base/text.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/queued.hpp"

namespace fifomux::test {

using namespace std::chrono_literals;

TEST_CASE("records are opaque, and counted by their points") {
  Queued sink;
  const std::string binary("!\n\n\0\x1e", 5);
  sink.add(binary, 40);
  sink.add("b", 2);
  CHECK(sink.ledger.queued() == 42);
  CHECK(sink.deliver(1) == binary + ';');
  CHECK(sink.ledger.sent() == 40);
  CHECK(sink.deliver() == "b;");
  CHECK(sink.ledger.queued() == 0);
  CHECK(sink.queue.chunks().empty());
}

TEST_CASE("what is written counts as sent only once it is settled") {
  Queued sink;
  sink.add("a");
  const Slice slice = sink.queue.offer(1).at(0);
  sink.queue.wrote(slice.end_number());
  CHECK(sink.queue.waiting_memory() == 0);
  CHECK(sink.ledger.queued() == 1);
  sink.queue.take_back();
  CHECK(sink.queue.waiting_memory() > 0);
  CHECK(sink.deliver() == "a;");
  CHECK(sink.ledger.sent() == 1);
}

TEST_CASE("resend repeats the history before newer records, but none that must not be repeated") {
  Queued sink(1min);
  for (const char* record : {"a", "once1", "b", "once2"}) sink.add(record);
  CHECK(sink.deliver(3) == "a;once1;b;");
  sink.queue.repeat_history(sink.now);
  sink.add("c");
  CHECK(sink.deliver() == "a;b;once2;c;");
  CHECK(sink.ledger.sent() == 5);
  CHECK(sink.ledger.dropped() == 0);
  sink.queue.forget_history();
  sink.queue.repeat_history(sink.now);
  CHECK(sink.deliver().empty());
}

TEST_CASE("of records that may have arrived, only those that must not be repeated are lost") {
  Queued sink;
  for (const char* record : {"a", "once1", "once2", "b"}) sink.add(record);
  sink.queue.take_back(sink.queue.offer(1).at(1).first_number() + 1);
  CHECK(sink.deliver() == "a;once2;b;");
  CHECK(sink.ledger.dropped(Drop::kInDoubt) == 1);
  CHECK(sink.ledger.sent() == 3);
}

TEST_CASE("the resend window expires while breaks recur") {
  Queued sink(4s);
  sink.add("a");
  int arrivals = 0;
  for (int second = 0; second < 12; ++second) {
    arrivals += sink.deliver() == "a;" ? 1 : 0;
    sink.now += 1s;
    sink.queue.repeat_history(sink.now);
  }
  CHECK(arrivals == 4);
}

TEST_CASE("the resend window ends where a stall began, and outlasts an outage") {
  Queued sink(4s);
  sink.add("old");
  sink.deliver();
  sink.now += 10s;
  sink.add("recent");
  sink.deliver();
  sink.add("waiting");
  sink.now += 1min;
  for (int attempt = 0; attempt < 3; ++attempt) sink.queue.repeat_history(sink.now += 1min);
  CHECK(sink.deliver() == "recent;waiting;");
}

TEST_CASE("a repeat that is given up is no drop") {
  Queued sink(1min);
  sink.add("a");
  sink.deliver();
  sink.add("b");
  sink.queue.repeat_history(sink.now);
  sink.queue.drop(0, UINT64_MAX, Drop::kGivenUp);
  CHECK(sink.ledger.produced() == 2);
  CHECK(sink.ledger.sent() == 1);
  CHECK(sink.ledger.dropped() == 1);
}

TEST_CASE("a full queue drops its oldest records but those on offer, and counts them") {
  Queued sink({}, {.memory = 8 * kKiB, .chunk = kKiB});
  sink.add("first");
  sink.queue.offer(1);
  for (int number = 0; number < 10'000; ++number) sink.add(std::to_string(number));
  CHECK(sink.queue.waiting_memory() <= 8 * kKiB);
  sink.queue.take_back();
  const std::string kept = sink.deliver();
  CHECK(kept.starts_with(fmt::format("first;{};", sink.ledger.dropped(Drop::kQueueFull))));
  CHECK(kept.ends_with("9999;"));
  CHECK(sink.ledger.queued() == 0);
}

TEST_CASE("a full queue takes from whoever holds the most") {
  const Owner greedy = GENERATE(Owner::kHost, Owner{7});
  const Owner modest = greedy == Owner::kHost ? Owner{7} : Owner::kHost;
  Queued sink({}, {.memory = 32 * kKiB, .chunk = kKiB});
  for (int number = 0; number < 50'000; ++number) {
    if (number % 500 == 0) sink.add("m", 1, modest);
    sink.add(std::to_string(number), 1, greedy);
    REQUIRE(sink.queue.waiting_memory() <= 34 * kKiB);
  }
  const std::string kept = sink.deliver();
  CHECK(std::ranges::count(kept, 'm') == 100);
  CHECK(kept.ends_with("49999;"));
  CHECK(sink.ledger.sent() == static_cast<std::uint64_t>(std::ranges::count(kept, ';')));
  CHECK(sink.ledger.sent() + sink.ledger.dropped(Drop::kQueueFull) == 50'100);
}

TEST_CASE("through any breaks, every record arrives or is counted, and none wrongly twice") {
  const auto seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  Queued sink(seed % 2 == 0 ? 20s : 0s);
  std::map<std::string, int, std::less<>> arrivals;
  const auto arrive = [&](std::string_view bytes) {
    while (!bytes.empty()) ++arrivals.find(take_until(bytes, ';'))->second;
  };
  for (int step = 0; step < 300; ++step, sink.now += 1s) {
    const std::string record = (random() % 3 == 0 ? "once" : "p") + std::to_string(step);
    arrivals[record] = 0;
    sink.add(record);
    if (random() % 3 == 0) arrive(sink.deliver(random() % 8));
    if (random() % 15 != 0) continue;
    RecordNumber in_doubt = 0;
    for (const Slice& slice : sink.queue.offer(random() % 100)) {
      if (random() % 2 == 0) arrive(slice.bytes());
      in_doubt = slice.end_number();
    }
    sink.queue.take_back(in_doubt);
    sink.queue.repeat_history(sink.now);
  }
  arrive(sink.deliver());
  std::uint64_t missing = 0;
  for (const auto& [record, count] : arrivals) {
    INFO(record);
    REQUIRE((record.starts_with("once") ? count <= 1 : count >= 1));
    missing += count == 0 ? 1 : 0;
  }
  CHECK(missing <= sink.ledger.dropped(Drop::kInDoubt));
  CHECK(sink.ledger.sent() + sink.ledger.dropped(Drop::kInDoubt) == arrivals.size());
  CHECK(sink.queue.waiting_memory() == 0);
}

}  // namespace fifomux::test
