#include "state/store.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "unit/support/catch.hpp"

namespace fifomux::test {
namespace {

struct TemporaryStore {
  TemporaryStore() { REQUIRE(::mkdtemp(directory.data()) != nullptr); }
  ~TemporaryStore() {
    std::error_code ignored;
    std::filesystem::remove_all(directory, ignored);
  }
  [[nodiscard]] Store store() const { return {::geteuid(), directory}; }

  std::string directory = std::filesystem::temp_directory_path() / "fifomux-test-XXXXXX";
};

}  // namespace

TEST_CASE("each kind of note has the name that earlier releases gave it") {
  const Store store(0, "d");
  CHECK(store.path_of(Note::Kind::kHandover, "k") == "d/k");
  CHECK(store.path_of(Note::Kind::kState, "k") == "d/state-k");
  CHECK(store.path_of(Note::Kind::kRunner, "k") == "d/runner-k");
  CHECK(store.path_of(Note::Kind::kTaken, "k") == "d/taken-k");
  CHECK(store.path_of(Note::Kind::kLoss, "k") == "d/lost-k");
  CHECK(store.path_of(Note::Kind::kPosition, "k") == "d/position-k");
  CHECK(store.path_of(Note::Kind::kFollowed, "k") == "d/followed-k");
}

TEST_CASE("a note is kept for as long as its kind is") {
  const TemporaryStore temporary;
  const Store store = temporary.store();
  REQUIRE(store.write(Note::Kind::kRunner, "a", ""));
  REQUIRE(store.write(Note::Kind::kPosition, "b", ""));
  const WallTime later =
      store.read(Note::Kind::kRunner, "a").value_or(Note()).written + std::chrono::days(7);

  store.remove_old(Note::Kind::kRunner, later);
  CHECK(store.keys(Note::Kind::kRunner) == std::vector<std::string>{"a"});
  store.remove_old(Note::Kind::kRunner, later + std::chrono::seconds(1));
  store.remove_old(Note::Kind::kPosition, later + std::chrono::seconds(1));
  store.remove_old(Note::Kind::kPosition, std::nullopt);
  CHECK(store.keys(Note::Kind::kRunner).empty());
  CHECK(store.keys(Note::Kind::kPosition) == std::vector<std::string>{"b"});
}

TEST_CASE("a store with no path keeps nothing") {
  const Store store(::geteuid(), "");
  CHECK_FALSE(store.write(Note::Kind::kFollowed, "a", ""));
  CHECK_FALSE(store.read(Note::Kind::kFollowed, "a"));
  CHECK(store.keys(Note::Kind::kFollowed).empty());
}

}  // namespace fifomux::test
