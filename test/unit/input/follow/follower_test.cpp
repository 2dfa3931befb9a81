// Real files, which are rotated between one look and the next.

#include <fcntl.h>

#include <random>

#include "input/follow/directory_view.hpp"
#include "input/follow/follower.hpp"
#include "state/positions.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/files.hpp"
#include "unit/support/followed.hpp"

namespace fifomux::test {

using namespace std::chrono_literals;

TEST_CASE("the names of rotated files") {
  for (const char* name :
       {"disk.io.1", "disk.io.12.gz", "disk.io.gz", "disk.io-20310304", "disk.io.2031-03-04.zst",
        "disk.io.2031-03-04_09", "disk.io.old", "disk.io~"}) {
    CHECK(read_rotation(name).value_or(Rotation()).base() == "disk.io");
  }
  for (const char* name : {"disk.io.1.log", "disk.io.2.log.gz", "disk.io-20310304.log"}) {
    CHECK(read_rotation(name).value_or(Rotation()).base() == "disk.io.log");
  }
  for (const char* name : {"io", "io.log", "io.sda1", "cpu-3", "nfs.4.ops", "tcp_80", "1"}) {
    CHECK(!read_rotation(name));
  }
}

TEST_CASE("every row is read once, through any mix of rotations and restarts") {
  const unsigned seed = GENERATE(range(1U, 31U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  Followed file;
  file.append("");
  std::string written;
  std::string read = file.look();
  for (int step = 0, number = 0; step < 120; ++step) {
    std::string rows;
    for (auto count = random() % 40; count > 0; --count) rows += fmt::format("row{} 1\n", ++number);
    file.append(rows);
    written += rows;
    const auto draw = random() % 16;
    if (draw == 0 || draw == 1) file.rename();
    if (draw == 2 || draw == 3) file.copy();
    if (draw == 3) read += file.look(100 + random() % 2000);
    if (draw == 2 || draw == 3) file.truncate();
    if (draw == 4) file.restart();
    if (random() % 3 == 0) read += file.look(100 + random() % 2000);
  }
  file.append("last 1\n");
  for (int looks = 0; looks < 100; ++looks) read += file.look();
  written += "last 1\n";
  const auto same =
      static_cast<std::size_t>(std::ranges::mismatch(read, written).in1 - read.begin());
  CHECK(read.substr(same, 60) == written.substr(same, 60));
}

TEST_CASE("a file that was there at the start is read from its end, and its rotations not at all") {
  Followed file;
  file.append("older 1\n");
  file.rename();
  file.append("old 1\nhal");
  file.restart(FollowPosition::at_end(), false);
  CHECK(file.look() == "[torn][mid-line]");
  file.append("f 2\nnew 3\n");
  file.rename();
  file.append("next 4\n");
  CHECK(file.look() == "f 2\nnew 3\nnext 4\n");
}

TEST_CASE("a writer is followed until it has moved on, and a little longer") {
  Followed file;
  file.append("a 1\n");
  CHECK(file.look() == "a 1\n");
  file.rename();
  file.append("");
  file.append("b 2\n", "io.1");
  CHECK(file.look() == "b 2\n");
  file.append("c 3\n");
  CHECK(file.look() == "c 3\n");
  file.append("late 4\n", "io.1");
  CHECK(file.look() == "late 4\n");

  std::ofstream writer(file.directory / "io", std::ios::app);
  fs::remove(file.directory / "io");
  writer << "deleted 5\ntorn 1" << std::flush;
  CHECK(file.look() == "deleted 5\ntorn 1");
  file.append("2\n");
  CHECK(file.look() == "[torn]2\n");
}

TEST_CASE("a line goes on from a copy, but not past a truncation that has none") {
  Followed file;
  file.append("a 1\n");
  CHECK(file.look() == "a 1\n");
  file.append("b 1");
  file.copy();
  file.truncate();
  file.append("2\nc 3");
  CHECK(file.look() == "b 12\nc 3");
  file.truncate();
  file.append("4\nit has grown past its old size 5\n");
  CHECK(file.look() == "[truncated][mid-line]4\nit has grown past its old size 5\n");
}

TEST_CASE("a copy that somebody has made is not read") {
  Followed file;
  file.append("a 1\n");
  fs::copy_file(file.directory / "io", file.directory / "io.bak");
  file.append("b 2\n");
  CHECK(file.look() == "a 1\nb 2\n");
  file.rename();
  file.append("c 3\n");
  CHECK(file.look() == "c 3\n");
}

TEST_CASE("nor is a whole copy, however the file then goes") {
  Followed file;
  file.append("a 1\nb 2\n");
  CHECK(file.look() == "a 1\nb 2\n");
  SECTION("deleted") {
    file.copy();
    fs::remove(file.directory / "io");
  }
  SECTION("replaced by it") {
    fs::copy_file(file.directory / "io", file.directory / ".draft");
    fs::rename(file.directory / ".draft", file.directory / "io");
  }
  file.append("c 3\n");
  CHECK(file.look() == "c 3\n");

  file.rename();
  file.append("d 4\n");
  CHECK(file.look() == "d 4\n");
  // As by gzip and gunzip.
  fs::copy_file(file.directory / "io.1", file.directory / ".draft");
  fs::last_write_time(file.directory / ".draft", fs::last_write_time(file.directory / "io.1"));
  fs::rename(file.directory / ".draft", file.directory / "io.1");
  file.rename();
  file.append("e 5\n");
  CHECK(file.look() == "e 5\n");
}

TEST_CASE("holes are not read") {
  Followed file;
  std::ofstream writer(file.directory / "io");
  writer << "a 1\n" << std::flush;
  CHECK(file.look() == "a 1\n");
  // It does not append, so it goes on where it was.
  file.copy();
  file.truncate();
  writer << "b 2\n" << std::flush;
  CHECK(file.look() == "b 2\n");

  fs::resize_file(file.directory / "io", 64 * kGiB);
  file.append("c 3\n");
  CHECK(file.look().empty());
  CHECK(file.look().empty());
  file.now += 3s;
  CHECK(file.look() == "c 3\n");
}

TEST_CASE("a hole has time to fill, even if the look that found it had hung") {
  Followed file;
  file.append("a 1\n");
  CHECK(file.look() == "a 1\n");
  file.append(std::string(4, '\0') + "c 3\n");
  CHECK(file.look().empty());
  file.now += 1min;
  CHECK(file.look().empty());
  std::fstream(file.directory / "io").seekp(4) << "b 2\n";
  CHECK(file.look() == "b 2\nc 3\n");
}

TEST_CASE("a zone's links are not opened") {
  Followed file;
  file.append("secret 1\n", "other");
  fs::create_symlink("other", file.directory / "io");
  fs::create_symlink("other", file.directory / "io.1");
  CHECK(file.look().empty());
  fs::remove(file.directory / "io");
  fs::create_hard_link(file.directory / "other", file.directory / "io");
  CHECK(file.look().empty());
  CHECK(file.last.error == EMLINK);
}

TEST_CASE("a position of version 1 opens") {
  Followed file;
  REQUIRE(PositionStore(file.directory).store().prepare());
  fs::copy(FIFOMUX_SOURCE_DIR "/test/fixtures/position-v1", file.directory / "follow");
  const auto saved = PositionStore(file.directory).load("io").value_or(PositionStore::Saved());
  file.append("COMM  COUNT  BYTES\nsh    1      20\nvi    3      40\n");
  file.restart(saved.position);
  Driver daemon;
  REQUIRE(daemon.pipeline.take_over(saved.state, false));
  CHECK(daemon.feed(file.look()).finish() == Strings{"count[vi] 3", "bytes[vi] 40"});
}

}  // namespace fifomux::test
