#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "input/follow/follower.hpp"
#include "state/positions.hpp"
#include "unit/support/catch.hpp"

namespace fifomux::test {

namespace fs = std::filesystem;

/// A file `io` in a directory of its own, and a follower of it.
struct Followed {
  Followed() {
    std::string name = fs::temp_directory_path() / "fifomux-test-XXXXXX";
    REQUIRE(::mkdtemp(name.data()) != nullptr);
    directory = name;
    fd = open_to_search(name);
  }
  ~Followed() {
    std::error_code ignored;
    fs::remove_all(directory, ignored);
  }

  void append(const std::string& text, const char* name = "io") const {
    std::ofstream(directory / name, std::ios::app) << text;
  }
  void make_way() {
    for (int age = ++rotations; age > 1; --age) {
      fs::rename(directory / fmt::format("io.{}", age - 1), directory / fmt::format("io.{}", age));
    }
  }
  void rename() {
    make_way();
    fs::rename(directory / "io", directory / "io.1");
  }
  void copy() {
    make_way();
    fs::copy_file(directory / "io", directory / "io.1");
  }
  void truncate() const { fs::resize_file(directory / "io", 0); }

  /// What one look finds, with any other event as a word in brackets.
  std::string look(Bytes budget = kMiB) {
    DirectoryView directory(fd.get(), DirectoryView::Trust::kZone, 10'000);
    last = follower->look(directory, budget, now += Duration(100));
    std::string text;
    for (const Follower::Event& event : last.events) {
      constexpr std::array kNames{"", "[torn]", "[truncated]", "[mid-line]"};
      text += kNames.at(static_cast<std::size_t>(event.kind)) + event.bytes;
    }
    return text;
  }
  void restart(const FollowPosition& position, bool is_clean = true) {
    follower.emplace("io", position, is_clean);
  }
  void restart() {
    PositionStore store(directory);
    REQUIRE(store.save("io", follower->position()) == 0);
    restart(store.load("io").value_or(PositionStore::Saved()).position);
  }

  fs::path directory;
  Fd fd;
  int rotations = 0;
  Instant now;
  std::optional<Follower> follower{{"io", {}, true}};
  Follower::Look last;
};

}  // namespace fifomux::test
