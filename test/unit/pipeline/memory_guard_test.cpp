#include "pipeline/memory_guard.hpp"

#include <filesystem>

#include "unit/support/catch.hpp"
#include "unit/support/encoding.hpp"
#include "unit/support/files.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

std::string distinct_rows(int first, int count) {
  std::string text = "\n";
  for (int key = first; key < first + count; ++key) text += row(key, 1);
  return text + '\n';
}

std::int64_t total_of(const Strings& points) {
  std::int64_t total = 0;
  for (const std::string& point : points) total += std::stoll(point.substr(point.rfind(' ')));
  return total;
}

std::shared_ptr<Zone> zone_with(Bytes memory) {
  auto zone = std::make_shared<Zone>();
  zone->set_limits(1'000'000, memory, kGiB);
  return zone;
}

}  // namespace

TEST_CASE("short of memory, new keys go to _other, and the total is kept") {
  Driver input("{limits: {memory: 2MiB}, interval: 1m}");
  for (int first = 0; first < 60'000; first += 500) input.feed(distinct_rows(first, 500));
  CHECK(input.pipeline.memory() < 2 * kMiB);
  const Strings points = input.finish();
  CHECK(total_of(points) == 60'000);
  CHECK(points.back() == fmt::format("_other {}", input.warnings("memory")));
  CHECK(input.times_logged("raise limits.memory") > 0);
}

TEST_CASE("in a zone that is short of memory, new maps are discarded and counted") {
  const auto zone = zone_with(256 * kKiB);
  Driver input(input_from(""), zone);
  for (int map = 0; map < 900; ++map) input.feed(fmt::format("@m{}: 1\n", map));
  CHECK(zone->memory().account.used() < 256 * kKiB);
  const Strings points = input.finish();
  CHECK(input.warnings("zone_memory") > 0);
  CHECK(total_of(points) + static_cast<std::int64_t>(input.warnings("zone_memory")) == 900);
}

TEST_CASE("a full zone has its bytes discarded, and then its largest input reset") {
  const auto zone = zone_with(kMiB);
  Driver hog(input_from(""), zone);
  Driver modest(input_from(""), zone);
  hog.feed(std::string(kMiB - 100, 'x'));
  const std::string text = distinct_rows(0, 1);
  CHECK(modest.tick(text).take().empty());
  CHECK(modest.pipeline.health().discarded_bytes() == text.size());
  modest.wait(5s);
  CHECK(modest.tick(text).take() == Strings{"0 1"});
  CHECK(modest.warnings("reset") == 0);
  CHECK(hog.warnings("reset") == 1);
  // The end of its long line is no row.
  hog.now = modest.now;
  CHECK(hog.tick("x 5\n" + text).take() == Strings{"0 1"});
}

TEST_CASE("a zone that is short of memory gets back that of inputs whose writers have left") {
  const auto zone = zone_with(kMiB);
  Driver hog(input_from("chunks: 100"), zone);
  Driver modest(input_from(""), zone);
  for (int map = 0; map < 1000; ++map) hog.feed(fmt::format("@m{}[a]: 1\n", map));
  hog.pipeline.end_of_writer(hog.now);
  CHECK(modest.tick(distinct_rows(0, 1)).take() == Strings{"_other 1"});
  modest.wait(5s);
  CHECK(modest.tick(distinct_rows(0, 1)).take() == Strings{"0 1"});
  CHECK(hog.warnings("released") == 1);
  CHECK(!hog.take().empty());
}

TEST_CASE("the host's windows go before those of zones, whose rest can be dropped and counted") {
  Encoding host("");
  Driver zone(input_from("name: z"), zone_with(kGiB));
  Windows windows;
  zone.windows = &windows;
  zone.tick(distinct_rows(0, 1000)).tick(distinct_rows(0, 1));
  for (const auto& window : windows) host.queue.push(window, WindowQueue::Points::kSend);
  std::size_t sent = 0;
  while (sent == 0) sent = host.step().size();
  CHECK(!host.queue.holds_up_host());
  CHECK(host.tick(distinct_rows(7, 1)).queue.holds_up_host());
  host.queue.drop_if_of_zone();
  CHECK(host.lines() == Strings{"x.7 1", "z.0 1"});
  CHECK(host.ledger.dropped(Drop::kZoneBacklog) == 1000 - sent);
}

TEST_CASE("an input that is reset keeps its header") {
  Driver input("{limits: {memory: 256KiB}}");
  const Strings before = input.tick("COMM  READS WRITES\nsshd      1      2\n").take();
  input.feed(std::string(kMiB / 2, 'x')).feed("\n");
  REQUIRE(input.warnings("reset") == 1);
  CHECK(input.tick("sshd      1      2\n").take() == before);
}

TEST_CASE("wherever an allocation fails, the input goes on, and its zone gets everything back") {
  namespace fs = std::filesystem;
  std::vector<fs::path> paths;
  for (const auto& file : fs::recursive_directory_iterator(FIFOMUX_SOURCE_DIR "/test/golden")) {
    if (file.path().extension() == ".txt") paths.push_back(file.path());
  }
  std::uint64_t resets = 0;
  for (const fs::path& path : paths) {
    const std::string text = contents_of(path);
    // What is made on first use, and shared, must not be charged to the zone below.
    Driver().feed(text).finish();
    for (const char* yaml : {"", "{cumulative: true, top: 2, stat: [sum, p50], chunks: 2}"}) {
      PipelineSettings settings = input_from(yaml);
      for (Bytes room = 100; room < 100 * kKiB; room += room / 8) {
        CAPTURE(path, yaml, room);
        const auto zone = zone_with(kGiB);
        {
          Driver input(settings, zone);
          zone->set_limits(1'000'000, zone->memory().account.used() + room, kGiB);
          input.tick(text);
          resets += input.warnings("reset");
          zone->set_limits(1'000'000, kGiB, kGiB);
          input.pipeline.end_of_writer(input.now);
          input.tick("@after: 1\n\n").tick("@after: 3\n\n");
          REQUIRE(std::ranges::any_of(input.finish(), [](const std::string& point) {
            return point.starts_with("after ");
          }));
        }
        REQUIRE(zone->quota()->used().series == 0);
        REQUIRE(!zone->memory().account.is_in_use());
      }
    }
  }
  CHECK(resets > 100);
}

TEST_CASE("the limits on memory grow with those on series, unless they are given") {
  CHECK(input_from("").memory == kGiB);
  CHECK(input_from("max_series: 10").memory == kGiB);
  CHECK(input_from("rules: [{match: x, max_series: 250000}]").memory == 2560 * kMiB);
  CHECK(input_from("{max_series: 250000, limits: {memory: 1GiB}}").memory == kGiB);
  CHECK(config_from("").daemon.zone_memory == 256 * kMiB);
  CHECK(config_from("limits: {zone_series: 800000}").daemon.zone_memory == kGiB);
  CHECK(config_from("limits: {zone_series: 800000, zone_memory: 1MiB}").daemon.zone_memory == kMiB);
}

}  // namespace fifomux::test
