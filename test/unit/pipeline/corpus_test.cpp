// What every release has stored still gives the points that it gave then.

#include "unit/support/corpus.hpp"

#include <fstream>

#include "os/log.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/followed.hpp"

namespace fifomux::test {
namespace {

const fs::path kCorpora = FIFOMUX_SOURCE_DIR "/test/fixtures/corpora";

std::string bytes_of(const Story& story, std::string_view name) {
  const auto step = std::ranges::find(story, name, &Step::name);
  return step != story.end() ? step->bytes : "";
}

bool is_stop(const Step& step) { return step.name == "state" || step.name == "position"; }

/// One daemon, and the file that it may follow.
struct Stage {
  explicit Stage(const Story& story) : input(bytes_of(story, "settings")) {}

  void change_file(const Step& step) {
    if (step.name == "append") file.append(step.bytes);
    if (step.name == "rename") file.rename();
    if (step.name == "copy") file.copy();
    if (step.name == "truncate") file.truncate();
  }

  void play(const Step& step) {
    test::play(step, input);
    change_file(step);
    if (step.name != "look") return;
    file.look(step.bytes.empty() ? kMiB : std::stoul(step.bytes));
    for (const Follower::Event& event : file.last.events) {
      using Kind = Follower::Event::Kind;
      event.kind == Kind::kBytes ? void(input.feed(event.bytes))
                                 : input.pipeline.lose_bytes(event.kind == Kind::kMidLine);
    }
  }

  /// Where the position of the file is kept.
  fs::path position_path() {
    REQUIRE(store.save("io", {}) == 0);
    return *fs::directory_iterator(file.directory / "follow");
  }

  /// As a successor, which did not see the steps before `stop`.
  void resume(const Story& story, Story::const_iterator stop) {
    for (auto step = story.begin(); step != stop; ++step) {
      change_file(*step);
      if (step->name == "wait") input.sleep(Duration(std::stoi(step->bytes)));
    }
    std::string state = stop->bytes;
    if (stop->name == "position") {
      std::ofstream(position_path(), std::ios::binary) << stop->bytes;
      const auto saved = store.load("io").value_or(PositionStore::Saved());
      state = saved.state;
      file.restart(saved.position, !state.empty());
    }
    input.pipeline.advance(input.now);
    if (!state.empty()) REQUIRE(input.pipeline.take_over(state, false));
  }

  /// As a daemon does at its exit, or with no state, while it runs.
  std::string save_position(bool has_state) {
    const fs::path path = position_path();
    if (has_state) input.pipeline.flush(input.now);
    const std::string state = has_state ? input.pipeline.save(input.now) : "";
    REQUIRE(store.save_last("io", {file.follower->position(), state}) == 0);
    return contents_of(path);
  }

  Followed file;
  PositionStore store{file.directory};
  Driver input;
};

std::string points_after_stop(const Story& story) {
  Stage successor(story);
  auto step = std::ranges::find_if(story, is_stop);
  successor.resume(story, step);
  for (; step != story.end(); ++step) successor.play(*step);
  CHECK(successor.input.times_logged("settings have changed") == 0);
  return timed_points(successor.input);
}

/// Of the stories that need this optional library, or none.
void check_points(std::string_view feature) {
  std::size_t checked = 0;
  for (const fs::path corpus : fs::directory_iterator(kCorpora)) {
    for (const Story& story : read_corpus(corpus)) {
      if (bytes_of(story, "needs") != feature) continue;
      INFO(corpus << ":\n" << log::printable(text_of(story)));
      CHECK(points_after_stop(story) == bytes_of(story, "points"));
      ++checked;
    }
  }
  CHECK(checked > 0);
}

/// Such as "fifomux-state-1", from the first line of what was stored.
std::string format_of(std::string_view stored) {
  std::string name(take_until(stored, '\n'));
  std::ranges::replace(name, ' ', '-');
  return name;
}

}  // namespace

TEST_CASE("every stored state and position gives the points that must follow it") {
  check_points("");
}
TEST_CASE("so do those with regular expressions", "[regex]") { check_points("regex"); }
TEST_CASE("and those amid JSON", "[json]") { check_points("json"); }

TEST_CASE("the state's format has not changed, unless its version has") {
  Driver idle;
  const auto stories = read_corpus(kCorpora / format_of(idle.pipeline.save(idle.now)));
  REQUIRE(stories.size() > 100);
  for (const Story& story : stories) {
    if (!bytes_of(story, "needs").empty()) continue;
    INFO(log::printable(text_of(story)));
    Driver successor;
    const std::string state = bytes_of(story, "state");
    REQUIRE(successor.pipeline.save(successor.pipeline.load(state)) == state);
  }
}

TEST_CASE("nor has that of a position") {
  Stage stage({});
  const auto stories = read_corpus(kCorpora / format_of(stage.save_position(false)));
  REQUIRE(!stories.empty());
  for (const Story& story : stories) {
    const fs::path path = stage.position_path();
    std::ofstream(path, std::ios::binary) << bytes_of(story, "position");
    const auto saved = stage.store.load("io").value_or(PositionStore::Saved());
    REQUIRE(stage.store.save_last("io", saved) == 0);
    CHECK(contents_of(path) == bytes_of(story, "position"));
  }
}

TEST_CASE("write a corpus of this version from ./stories", "[.write-corpus]") {
  std::string text;
  std::string name;
  for (Story& story : read_corpus("stories")) {
    Stage first(story);
    const auto stop = std::ranges::find_if(story, is_stop);
    for (auto step = story.begin(); step != stop; ++step) first.play(*step);
    const bool is_state = stop->name == "state";
    stop->bytes = is_state ? first.input.pipeline.save(first.input.now)
                           : first.save_position(std::prev(stop)->name != "crash");
    story.back() = {"points", points_after_stop(story)};
    name = format_of(stop->bytes);
    text += text_of(story);
    if (!is_state) continue;
    first.input.take();
    for (auto step = stop; step != story.end(); ++step) first.play(*step);
    REQUIRE(timed_points(first.input) == story.back().bytes);
  }
  CHECK(std::ofstream(name, std::ios::binary) << text);
}

}  // namespace fifomux::test
