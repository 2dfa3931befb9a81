#include "sink/transport/batcher.hpp"

#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>

#include "base/text.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/queued.hpp"

namespace fifomux::test {
namespace {

/// A queue that is posted to a receiver of samples, whose records are SERIES@TIME. Each ten
/// thousand series are one metric.
class PickyReceiver {
 public:
  using Sample = std::pair<int, int>;
  enum class Kind : std::uint8_t { kUndoes, kKeepsGood, kFails };

  explicit PickyReceiver(Kind kind) : kind_(kind) {
    batcher_.set_identify([](std::string_view record) {
      const std::uint64_t series = std::stoul(std::string(take_until(record, '@')));
      return RecordIdentity{series, series / 10'000,
                            WallTime(Duration(std::stoi(std::string(record))))};
    });
  }

  void add(int first, int end, int time, Owner owner = Owner::kHost) {
    for (int each = first; each < end; ++each) {
      queued.add(fmt::format("{}@{}", each, time), 1, owner);
    }
  }

  void post(int series, int first_time, int end_time) {
    for (int time = first_time; time < end_time; ++time) add(0, series, time);
    post();
  }

  void post(int most_requests = 5000) {
    for (requests = 0; requests < most_requests && batcher_.prepare(limit); ++requests) {
      const std::string body = batcher_.body();
      const auto has = [&](const char* start) {
        return (';' + body).find(start) != std::string::npos;
      };
      const bool fails = fails_on_9 && has(";9@") && !has(";1@");
      if (!fails && takes(body)) {
        batcher_.taken(queued.now);
      } else if (fails || kind_ == Kind::kFails) {
        batcher_.failed(queued.now);
      } else if (!batcher_.halve()) {
        batcher_.refused_alone(queued.now);
      }
    }
  }

  std::function<bool(int series, int time)> is_bad;
  Queued queued{{}, {.chunk = 4 * kKiB}};
  std::set<Sample> stored;
  bool fails_on_9 = false;  // whatever its kind, unless series 1 comes with it
  int requests = 0;
  Bytes limit = kMiB;

 private:
  bool takes(std::string_view body) {
    std::vector<Sample> good;
    bool has_bad = false;
    while (!body.empty()) {
      const int series = std::stoi(std::string(take_until(body, '@')));
      const int time = std::stoi(std::string(take_until(body, ';')));
      is_bad(series, time) || time < newest_[series] ? void(has_bad = true)
                                                     : void(good.emplace_back(series, time));
    }
    if (has_bad && kind_ != Kind::kKeepsGood) return false;
    for (const auto& [series, time] : good) stored.emplace(series, newest_[series] = time);
    return !has_bad;
  }

  Kind kind_;
  Batcher batcher_{queued.queue};
  std::map<int, int> newest_;
};

}  // namespace

TEST_CASE("bad series cost only themselves, and are counted once, by either kind of receiver") {
  PickyReceiver receiver(GENERATE(PickyReceiver::Kind::kUndoes, PickyReceiver::Kind::kKeepsGood));
  const int windows = GENERATE(1, 2, 3, 20);
  const int one_in = GENERATE(4, 400);
  receiver.is_bad = [=](int series, int /*time*/) { return series % one_in == 3; };
  const std::uint64_t all = std::uint64_t{400} * windows;
  const std::uint64_t bad = all / one_in;
  for (const std::uint64_t turn : {1, 2}) {
    receiver.post(400, static_cast<int>(turn) * windows, static_cast<int>(turn + 1) * windows);
    CHECK(receiver.queued.ledger.dropped(Drop::kRejected) == turn * bad);
    CHECK(receiver.stored.size() == turn * (all - bad));
    CHECK(receiver.queued.ledger.sent() == receiver.stored.size());
  }
  CHECK(receiver.requests <= (one_in == 400 ? 1 + windows : 50 * windows));

  receiver.is_bad = [](int /*series*/, int /*time*/) { return false; };
  receiver.post(400, 100, 101);
  receiver.post(400, 101, 102);
  CHECK(receiver.requests == 1);
  CHECK(receiver.queued.ledger.dropped() == 2 * bad);
}

TEST_CASE("a backlog that is too old takes few requests, and what follows it is stored") {
  PickyReceiver receiver(PickyReceiver::Kind::kUndoes);
  receiver.is_bad = [](int /*series*/, int time) { return time < 17; };
  receiver.post(2000, 0, 20);
  CHECK(receiver.requests < 600);
  CHECK(receiver.stored.size() == 3 * 2000UL);
  CHECK(receiver.queued.ledger.sent() == 3 * 2000UL);
  CHECK(receiver.queued.ledger.dropped(Drop::kRejected) == 17 * 2000UL);
}

TEST_CASE("a metric or a zone that is refused whole costs no other") {
  PickyReceiver receiver(PickyReceiver::Kind::kUndoes);
  const auto [first, owner] = GENERATE(std::pair(10'000, Owner::kHost), std::pair(50, Owner{7}));
  receiver.is_bad = [](int series, int /*time*/) { return series >= 50; };
  for (int time = 0; time < 10; ++time) {
    receiver.add(0, 50, time);
    receiver.add(first, first + 2000, time, owner);
    receiver.post();
    CHECK(receiver.requests < 60);
  }
  CHECK(receiver.stored.size() == 500);
  CHECK(receiver.queued.ledger.sent() == 500);
}

TEST_CASE("the count is right where series have different numbers of records") {
  PickyReceiver receiver(GENERATE(PickyReceiver::Kind::kUndoes, PickyReceiver::Kind::kKeepsGood));
  receiver.is_bad = [](int series, int /*time*/) { return series == 950; };
  receiver.add(0, 900, 1);
  receiver.post(1000, 2, 3);
  CHECK(receiver.stored.size() == 1899);
  CHECK(receiver.queued.ledger.sent() == 1899);
}

TEST_CASE("what is too old is not taken for kept, though some series has nothing newer") {
  PickyReceiver receiver(PickyReceiver::Kind::kUndoes);
  receiver.is_bad = [](int /*series*/, int time) { return time == 1; };
  receiver.add(0, 11, 1);
  receiver.post(10, 2, 3);
  CHECK(receiver.stored.size() == 10);
  CHECK(receiver.queued.ledger.sent() == 10);
}

TEST_CASE("a failing series that fills many requests does not stop the others") {
  PickyReceiver receiver(PickyReceiver::Kind::kFails);
  receiver.limit = 256;
  receiver.is_bad = [](int series, int /*time*/) { return series == 1; };
  for (int tick = 0; tick < 10; ++tick) {
    for (int time = 0; time < 2000; ++time) receiver.add(1, 2, tick * 2000 + time);
    receiver.add(0, 1, tick);
    receiver.post(30);
  }
  CHECK(receiver.stored.size() == 10);
  CHECK(receiver.queued.ledger.dropped(Drop::kRejected) >= 14'000);
}

TEST_CASE("nor does one that fails amid a search") {
  PickyReceiver receiver(PickyReceiver::Kind::kUndoes);
  receiver.fails_on_9 = true;
  receiver.is_bad = [](int series, int /*time*/) { return series == 1; };
  for (int time = 0; time < 3; ++time) {
    for (const int series : {1, 9}) receiver.add(series, series + 1, time);
  }
  receiver.post(10);
  for (int time = 0; time < 10; ++time) {
    receiver.add(0, 1, time);
    receiver.post(10);
  }
  CHECK(receiver.queued.ledger.sent() == 10);
  CHECK(receiver.queued.ledger.dropped(Drop::kRejected) == 6);
}

TEST_CASE("nor one that stands before more than may be on offer") {
  PickyReceiver receiver(PickyReceiver::Kind::kFails);
  receiver.limit = 256;
  receiver.is_bad = [](int series, int /*time*/) { return series == 1; };
  receiver.add(1, 2, 0);
  for (int time = 0; time < 10'000; ++time) receiver.add(0, 1, time);
  receiver.queued.queue.set_limits({.memory = 32 * kKiB, .chunk = kKiB});
  receiver.post();
  CHECK(receiver.queued.ledger.sent() == 10'000);
}

TEST_CASE("what keeps failing is dropped only while others are taken") {
  PickyReceiver receiver(PickyReceiver::Kind::kFails);
  const int series = GENERATE(2, 300);
  receiver.is_bad = [](int /*series*/, int /*time*/) { return true; };
  for (int time = 0; time < 3; ++time) receiver.post(series, time, time + 1);
  CHECK(receiver.queued.ledger.dropped() == 0);

  receiver.is_bad = [](int each, int /*time*/) { return each == 1; };
  for (int time = 3; time < 20; ++time) receiver.post(series, time, time + 1);
  CHECK(receiver.stored.size() == static_cast<std::size_t>(20 * (series - 1)));
  CHECK(receiver.queued.ledger.dropped(Drop::kRejected) > 10);
  CHECK(receiver.queued.ledger.dropped() <= 20);
}

TEST_CASE("a receiver that fails at random loses nothing") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  PickyReceiver receiver(PickyReceiver::Kind::kFails);
  int request = -1;
  bool is_failing = false;
  receiver.is_bad = [&](int /*series*/, int /*time*/) {
    if (std::exchange(request, receiver.requests) != receiver.requests) {
      is_failing = random() % 2 == 0;
    }
    return is_failing;
  };
  for (int time = 0; time < 500; ++time, request = -1) receiver.post(5, time, time + 1);
  CHECK(receiver.stored.size() == 2500);
  CHECK(receiver.queued.ledger.sent() == 2500);
}

}  // namespace fifomux::test
