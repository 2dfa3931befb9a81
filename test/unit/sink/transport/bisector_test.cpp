#include "sink/transport/bisector.hpp"

#include <algorithm>
#include <functional>

#include "unit/support/catch.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

struct Bisected {
  std::size_t requests = 0;
  std::size_t good_lost = 0;
  std::size_t bad_lost = 0;
};

/// To a receiver that refuses each batch with a bad record in it.
Bisected bisect(
    std::size_t records, const std::function<bool(std::size_t)>& is_bad,
    const std::function<Duration(std::size_t)>& time_of = [](auto) { return 0s; }) {
  constexpr std::size_t kBatch = 5000;
  Bisector bisector;
  Bisected bisected;
  for (std::size_t first = 0; first < records; ++bisected.requests) {
    const std::size_t count = std::min({kBatch, bisector.most_records(), records - first});
    std::size_t bad = 0;
    for (std::size_t index = first; index < first + count; ++index) bad += is_bad(index) ? 1 : 0;
    if (bad == 0) {
      bisector.taken();
    } else if (bisector.refused({first, count, WallTime(1000h + time_of(first + count - 1))})) {
      bisected.bad_lost += bad;
      bisected.good_lost += count - bad;
    } else {
      continue;
    }
    first += count;
  }
  return bisected;
}

}  // namespace

TEST_CASE("one refused record costs itself, and a few requests") {
  const std::size_t place = GENERATE(0, 1, 2500, 4999, 19'999);
  const Bisected bisected = bisect(20'000, [=](std::size_t index) { return index == place; });
  CHECK(bisected.bad_lost == 1);
  CHECK(bisected.good_lost == 0);
  CHECK(bisected.requests < 60);
}

TEST_CASE("a backlog that is too old goes quickly, and takes nothing fresh with it") {
  const std::size_t old = GENERATE(10, 1000, 1'000'000);
  const Bisected bisected = bisect(
      old + 100, [=](std::size_t index) { return index < old; },
      [=](std::size_t index) { return index < old ? Duration(index) : 2h; });
  CHECK(bisected.bad_lost == old);
  CHECK(bisected.good_lost == 0);
  CHECK(bisected.requests < 150 + old / 4000);
}

TEST_CASE("a run of refused records costs at most an eighth as many good ones") {
  const std::size_t run = GENERATE(7, 65, 1000);
  const Bisected bisected = bisect(4000, [=](std::size_t index) { return index - 100 < run; });
  CHECK(bisected.good_lost <= run / 8);
}

TEST_CASE("bad records all through a backlog do not jam it") {
  CHECK(bisect(100'000, [](std::size_t index) { return index % 2 == 0; }).requests < 10'000);
}

}  // namespace fifomux::test
