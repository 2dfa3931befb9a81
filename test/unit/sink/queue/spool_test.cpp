#include <cstdlib>
#include <filesystem>
#include <map>
#include <random>
#include <set>

#include "base/text.hpp"
#include "pipeline/zone.hpp"
#include "sink/queue/spooler.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/files.hpp"
#include "unit/support/queued.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

struct SpoolDirectory {
  SpoolDirectory() { REQUIRE(::mkdtemp(parent.data()) != nullptr); }
  ~SpoolDirectory() { fs::remove_all(parent); }
  [[nodiscard]] std::string path() const { return parent + "/sink"; }

  std::string parent = fs::temp_directory_path() / "fifomux-test-XXXXXX";
};

/// One run of a sink with a spool, whose disk works only when told to. To destroy it is a crash.
struct Spooled : Queued {
  explicit Spooled(const SpoolDirectory& directory, Duration resend = {}, Bytes limit = kMiB)
      : Queued(resend), spooler(queue, ledger, directory.path(), [this](Worker::Job next) {
          job = std::move(next);
        }) {
    spooler.configure(limit);
  }

  /// Returns whether there was a job.
  bool step() {
    if (job) std::exchange(job, nullptr)()();
    spooler.advance(now);
    return job != nullptr;
  }

  void wait(Duration time) {
    now += time;
    while (step()) continue;
  }

  std::string deliver_all() {
    std::string bytes;
    for (int round = 0; queue.has_waiting() && round < 10'000; ++round) {
      bytes += deliver();
      wait(1ms);
    }
    return bytes;
  }

  void exit() {
    spooler.close();
    wait({});
    spooler.give_up();
  }

  Worker::Job job;
  Spooler spooler;
};

}  // namespace

TEST_CASE("the spooler goes through its states, and only for what has waited") {
  using State = Spooler::State;
  const SpoolDirectory directory;
  Spooled run(directory);
  run.add("early");
  CHECK(run.spooler.state() == State::kNew);
  run.step();
  CHECK(run.spooler.state() == State::kRecovering);
  CHECK(run.deliver().empty());
  run.wait(300ms);
  CHECK(run.deliver() == "early;");
  run.wait(1s);
  CHECK(!fs::exists(directory.path()));

  for (int number = 0; number < 100; ++number) run.add(std::to_string(number));
  run.now += 1s;
  run.step();
  CHECK(run.spooler.state() == State::kSaving);
  run.wait({});
  CHECK(run.queue.chunks().back().records == nullptr);
  CHECK(run.deliver().starts_with("0;1;"));
  run.step();
  CHECK(run.spooler.state() == State::kLoading);
  CHECK(run.deliver_all().ends_with("98;99;"));
  run.wait(1s);
  CHECK(run.spooler.state() == State::kIdle);
  CHECK(!fs::exists(directory.path()));
}

TEST_CASE("a record of any bytes comes back from the spool with its points and its kind") {
  const SpoolDirectory directory;
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  {
    Spooled run(directory);
    run.add(every_byte, 500);
    run.add("once" + every_byte, 7);
    run.exit();
    CHECK(run.ledger.dropped() == 0);
  }
  Spooled run(directory, 1min);
  CHECK(run.deliver_all() == every_byte + ";once" + every_byte + ';');
  CHECK(run.ledger.sent() == 507);
  run.queue.repeat_history(run.now);
  CHECK(run.deliver_all() == every_byte + ';');
}

TEST_CASE("an exit in the middle of a chunk goes on at the next record") {
  const SpoolDirectory directory;
  {
    Spooled run(directory);
    for (const char* record : {"a", "once1", "b", "once2"}) run.add(record);
    run.wait({});
    CHECK(run.deliver(2) == "a;once1;");
    run.exit();
  }
  Spooled run(directory);
  CHECK(run.deliver_all() == "b;once2;");
  CHECK(run.ledger.dropped() == 0);
}

TEST_CASE("a full spool drops its oldest records, and counts them") {
  const SpoolDirectory directory;
  Spooled run(directory, {}, 16 * kKiB);
  for (int number = 0; number < 3000; ++number) run.add(std::to_string(number));
  run.wait(1s);
  Bytes size = 0;
  for (const auto& file : fs::directory_iterator(directory.path())) size += file.file_size();
  CHECK(size <= 16 * kKiB);
  const std::string kept = run.deliver_all();
  CHECK(kept.starts_with(fmt::format("{};", run.ledger.dropped(Drop::kSpoolFull))));
  CHECK(kept.ends_with(";2999;"));
  CHECK(run.ledger.queued() == 0);
}

TEST_CASE("a full spool takes from whoever holds the most, through exits and crashes") {
  const auto seed = GENERATE(range(0U, 6U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  constexpr Bytes kLimit = 64 * kKiB;
  const SpoolDirectory directory;
  std::string modest;  // the records of the host and of a small zone
  int number = 0;
  for (int life = 0; life < 4; ++life) {
    Spooled run(directory, {}, kLimit);
    run.queue.set_limits({.chunk = kKiB});
    run.wait({});
    // As an HTTP sink that is down holds its first request.
    if (seed % 2 == 0) run.queue.offer(1);
    for (int step = 0; step < 40; ++step) {
      for (auto flood = random() % 200; flood > 0; --flood) {
        run.add(fmt::format("zone{}", ++number), 1, Owner{7});
      }
      const std::string record = fmt::format("m{}", ++number);
      run.add(record, 1, random() % 2 == 0 ? Owner::kHost : Owner{9});
      modest += record + ';';
      run.wait(1s);
      Bytes size = 0;
      for (const auto& file : fs::directory_iterator(directory.path())) size += file.file_size();
      REQUIRE(size <= kLimit);
    }
    CHECK(run.ledger.dropped(Drop::kSpoolFull) > 0);
    CHECK(run.ledger.dropped(Drop::kSpoolFull) == run.ledger.dropped());
    run.queue.take_back();
    if (seed % 3 != 0) run.exit();
  }
  Spooled last(directory, {}, kLimit);
  const std::string all = last.deliver_all();
  std::string kept;
  for (std::string_view rest = all; !rest.empty();) {
    if (const auto record = take_until(rest, ';'); record[0] == 'm') kept.append(record) += ';';
  }
  CHECK(kept == modest);
  CHECK(all.size() > kLimit / 8);
  CHECK(last.ledger.queued() == 0);
  CHECK(last.ledger.dropped(Drop::kSpoolDamaged) == 0);
}

TEST_CASE("a spool of version 3 gives each record its owner") {
  const SpoolDirectory directory;
  fs::copy(fs::path(FIFOMUX_SOURCE_DIR) / "test/fixtures/spool-v3/sink", directory.path());
  Spooled run(directory);
  run.wait({});
  std::map<Owner, std::uint32_t> points;
  for (const Chunk& chunk : run.queue.chunks()) {
    for (const Share& share : chunk.records->shares()) points[share.owner] += share.points;
  }
  CHECK(points ==
        std::map<Owner, std::uint32_t>{{Owner::kHost, 6}, {Zone("web1").quota()->owner(), 6}});
}

TEST_CASE("a change to any byte of a segment costs one record") {
  const std::vector<std::string> records{"first", std::string("\x1e\n\0\x1e", 4), "last"};
  const auto version = GENERATE(spool::Version::k1, spool::Version::k3);
  std::string stored;
  std::vector<std::size_t> owners;
  std::vector<std::string> written;
  for (const std::string& record : records) {
    written.push_back(version == spool::Version::k1 ? fmt::format("{}\n", written.size()) : record);
    Records one;
    one.add(written.back(), {});
    version == spool::Version::k1 ? spool::append_line(stored, written.back())
                                  : spool::append_records(stored, one);
    owners.resize(stored.size(), written.size() - 1);
  }
  for (std::size_t at = 0; at < stored.size(); ++at) {
    for (const char byte : {'\0', '\x01', '\n', '\x1e', '\xff'}) {
      // Version 1 has no check on the space after its checksum.
      if (stored[at] == byte || (version == spool::Version::k1 && stored[at] == ' ')) continue;
      std::string damaged = stored;
      damaged[at] = byte;
      std::vector<std::string> found;
      for (std::string_view rest = damaged; !rest.empty();) {
        if (const auto record = spool::take_record(rest, version)) {
          found.emplace_back(record->bytes);
        }
      }
      std::vector<std::string> expected = written;
      expected.erase(expected.begin() + static_cast<std::ptrdiff_t>(owners[at]));
      CAPTURE(at, byte);
      REQUIRE(found == expected);
    }
  }
}

TEST_CASE("the spools of every version open whole, and new records follow theirs") {
  const fs::path fixture =
      fs::path(FIFOMUX_SOURCE_DIR) / "test/fixtures" / GENERATE("spool-v1", "spool-v2", "spool-v3");
  const SpoolDirectory directory;
  fs::copy(fixture / "sink", directory.path());
  const std::string expected = contents_of(fixture / "expected.txt") + "new;";
  std::string found;
  // Each run delivers a little, so that the next begins amid a segment.
  for (int runs = 0; found.size() < expected.size() && runs < 100; ++runs) {
    Spooled run(directory);
    if (runs == 0) run.add("new");
    for (int round = 0; round < 3; ++round) {
      run.wait(1s);
      found += run.deliver(1);
    }
    run.exit();
    CHECK(run.ledger.dropped() == 0);
  }
  CHECK(found == expected);
}

TEST_CASE("through exits and crashes, nothing is lost from the disk, or wrongly repeated") {
  const auto seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const Duration resend = seed % 2 == 0 ? 2s : 0s;
  const bool crashes = seed % 3 != 0;
  const SpoolDirectory directory;
  std::map<std::string, int, std::less<>> arrivals;
  std::set<std::string> only_in_memory;
  std::uint64_t in_doubt = 0;
  const auto arrive = [&](std::string_view bytes) {
    while (!bytes.empty()) ++arrivals.find(take_until(bytes, ';'))->second;
  };
  for (int life = 0; life < 6; ++life) {
    Spooled run(directory, resend);
    for (int step = 0; step < 60; ++step, run.now += 100ms) {
      const std::string record =
          (random() % 3 == 0 ? "once" : "p") + std::to_string(arrivals.size());
      arrivals[record] = 0;
      run.add(record);
      if (random() % 2 == 0) run.step();
      if (random() % 4 == 0) arrive(run.deliver(random() % 6));
      if (random() % 20 == 0) run.queue.repeat_history(run.now);
    }
    if (!crashes) run.exit();
    in_doubt += run.ledger.dropped(Drop::kInDoubt);
    REQUIRE(run.ledger.dropped() == run.ledger.dropped(Drop::kInDoubt));
    for (const Chunk& chunk : run.queue.chunks()) {
      const bool is_being_saved = run.spooler.state() == Spooler::State::kSaving;
      if (!chunk.records || (chunk.first < run.queue.handed_over() && !is_being_saved)) continue;
      for (auto rest = chunk.records->bytes(0, chunk.count); !rest.empty();) {
        only_in_memory.emplace(take_until(rest, ';'));
      }
    }
  }
  Spooled last(directory, resend);
  arrive(last.deliver_all());
  in_doubt += last.ledger.dropped(Drop::kInDoubt);

  std::uint64_t missing = 0;
  for (const auto& [record, count] : arrivals) {
    INFO(record);
    const bool is_once = record.starts_with("once");
    if (is_once || (!crashes && resend == 0s)) REQUIRE(count <= 1);
    if (count > 0 || only_in_memory.contains(record)) continue;
    REQUIRE((is_once && crashes));
    ++missing;
  }
  CHECK(missing <= in_doubt);
}

}  // namespace fifomux::test
