#include <array>
#include <list>
#include <optional>

#include "os/fd.hpp"
#include "os/log.hpp"
#include "os/worker.hpp"
#include "unit/support/catch.hpp"

namespace fifomux::test {

using namespace std::chrono_literals;

TEST_CASE("timers fire in order, and not once stopped") {
  Loop loop;
  std::string fired;
  Timer late(loop, [&] { fired += "late "; });
  Timer early(loop, [&] { fired += "early "; });
  Timer stopped(loop, [&] { fired += "stopped "; });
  late.set_after(2ms);
  early.set_after(1h);
  early.set_no_later_than(loop.now() + 1ms);
  early.set_no_later_than(loop.now() + 1h);
  stopped.set_after(1ms);
  stopped.stop();
  while (late.active()) loop.turn();
  CHECK(fired == "early late ");
}

TEST_CASE("a callback may destroy a watch that is also ready") {
  Loop loop;
  const Pipe pipe;
  std::array<std::optional<Watch>, 2> watches;
  int calls = 0;
  for (std::size_t own = 0; own < 2; ++own) {
    const auto destroy_other = [&, own](short) {
      ++calls;
      watches[1 - own].reset();
    };
    watches[own].emplace(loop, destroy_other).set(pipe.write_end.get(), POLLOUT);
  }
  loop.turn();
  CHECK(calls == 1);
}

TEST_CASE("among many descriptors, a batched timer fires only after all were looked at") {
  Loop loop;
  std::list<Pipe> pipes(100);
  std::list<Watch> watches;
  int reads = 0;
  for (const Pipe& pipe : pipes) {
    const auto take_byte = [&](short) {
      char byte = 0;
      reads += static_cast<int>(::read(pipe.read_end.get(), &byte, 1));
    };
    watches.emplace_back(loop, take_byte, Pace::kBatched).set(pipe.read_end.get(), POLLIN);
  }
  watches.back().set_pace(Pace::kPrompt);
  int reads_at_timer = 0;
  Timer timer(
      loop, [&] { reads_at_timer = reads; }, Pace::kBatched);
  for (int round = 1; round <= 3; ++round) {
    for (const Pipe& pipe : pipes) write_all(pipe.write_end.get(), "x");
    timer.set(loop.now());
    while (timer.active()) loop.turn();
    CHECK(reads_at_timer == round * 100);
  }
}

TEST_CASE("a worker reports back in order") {
  Loop loop;
  Worker worker(loop);
  std::string reports;
  for (const char name : {'a', 'b', 'c'}) {
    worker.run(
        [&reports, name]() -> Worker::Report { return [&reports, name] { reports += name; }; });
  }
  while (!worker.idle()) loop.turn();
  CHECK(reports == "abc");
}

TEST_CASE("a loss is logged at once, and then ever more rarely") {
  Tally tally;
  const Instant start;
  CHECK(tally.add(1, start));
  CHECK_FALSE(tally.add(1, start + 59s));
  CHECK(tally.behind());
  CHECK(tally.add(1, start + 60s));
  CHECK_FALSE(tally.add(1, start + 179s));
  CHECK(tally.total() == 4);
}

TEST_CASE("the log cannot be made to move a cursor or start a line") {
  CHECK(log::printable("a\n\x1b[2J\x9b") == "a\\x0a\\x1b[2J\\x9b");
}

}  // namespace fifomux::test
