#include <map>
#include <random>

#include "sink/outbox.hpp"
#include "unit/catch.hpp"

namespace fifomux::test {
namespace {

struct Queue {
  explicit Queue(Duration resend, Bytes limit = kMiB)
      : outbox(loop, "test", {.queue_limit = limit}) {
    outbox.set_resend(resend);
  }

  void add(const std::string& line) {
    outbox.tail().append(line + '\n');
    outbox.commit(1, is_unrepeatable(line));
  }

  /// As a socket that takes up to `most` bytes.
  std::string write(std::size_t most = SIZE_MAX) {
    std::string bytes;
    for (auto pieces = outbox.offer(1); !pieces.empty() && bytes.size() < most;
         pieces = outbox.offer(1)) {
      const std::string_view taken = pieces[0].text.substr(0, most - bytes.size());
      bytes += taken;
      outbox.wrote(taken.size());
    }
    outbox.wrote(0);
    return bytes;
  }

  Loop loop;
  Outbox outbox;
};

constexpr Duration kMinute{60'000};

}  // namespace

TEST_CASE("a torn line is sent again from its first byte") {
  Queue queue({});
  for (const char* line : {"one", "two", "three"}) queue.add(line);
  CHECK(queue.write(6) == "one\ntw");
  CHECK(queue.outbox.ledger().sent() == 1);
  queue.outbox.broke(false);
  CHECK(queue.write() == "two\nthree\n");
  CHECK(queue.outbox.ledger().sent() == 3);
}

TEST_CASE("resend repeats plain points before newer ones, and no distribution") {
  Queue queue(kMinute);
  for (const char* line : {"one", "!M a", "two", "!M b"}) queue.add(line);
  CHECK(queue.write(15) == "one\n!M a\ntwo\n!M");
  queue.outbox.broke(false);
  queue.add("three");
  CHECK(queue.write() == "one\ntwo\n!M b\nthree\n");
  CHECK(queue.outbox.ledger().sent() == 5);
  queue.outbox.hung_up(false);
  queue.outbox.broke(false);
  CHECK(queue.write().empty());
}

TEST_CASE("a full queue drops its oldest lines, and counts them") {
  log::set_level(log::Level::kError);
  Queue queue({}, 8 * kKiB);
  for (int number = 0; number < 10'000; ++number) queue.add(std::to_string(number));
  const std::string kept = queue.write();
  CHECK(kept.size() <= 8 * kKiB);
  CHECK(kept.ends_with("9999\n"));
  CHECK(kept.starts_with(std::to_string(queue.outbox.ledger().dropped(Drop::kQueueFull)) + '\n'));
  CHECK(queue.outbox.ledger().queued() == 0);
}

TEST_CASE("through any breaks, every line arrives and no distribution arrives twice") {
  const auto seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const bool resends = seed % 2 == 0;
  Queue queue(resends ? kMinute : Duration{});
  std::map<std::string, int> arrivals;
  std::string connection;
  const auto hang_up = [&] {
    for (std::size_t end = 0; (end = connection.find('\n')) != std::string::npos;
         connection.erase(0, end + 1)) {
      ++arrivals.at(connection.substr(0, end));
    }
    connection.clear();
  };
  for (int step = 0; step < 300; ++step) {
    const std::string line = (random() % 3 == 0 ? "!M " : "p ") + std::to_string(step);
    arrivals[line] = 0;
    queue.add(line);
    if (random() % 3 == 0) connection += queue.write(random() % 200);
    if (random() % 20 != 0) continue;
    hang_up();
    queue.outbox.broke(false);
  }
  connection += queue.write();
  hang_up();
  for (const auto& [line, count] : arrivals) {
    INFO(line);
    REQUIRE((resends && !is_unrepeatable(line) ? count >= 1 : count == 1));
  }
  CHECK(queue.outbox.ledger().sent() == arrivals.size());
}

}  // namespace fifomux::test
