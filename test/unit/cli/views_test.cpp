#include "cli/views.hpp"
#include "unit/support/catch.hpp"

namespace fifomux::test {
namespace {

std::vector<std::string> texts_of(const std::vector<ScreenLine>& lines) {
  std::vector<std::string> texts;
  for (const ScreenLine& line : lines) {
    std::string& text = texts.emplace_back();
    for (const Span& span : line) text += span.text;
    text.erase(text.find_last_not_of(' ') + 1);
  }
  return texts;
}

}  // namespace

TEST_CASE("series are shown largest first, with a glyph for each tick") {
  History history;
  for (const char* line : {"value\t1\tread\t0", "value\t1\twrite\t5", "value\t2\tread\t7000",
                           "value\t3\tread\t12345"}) {
    history.read(line);
  }
  const auto lines = texts_of(series_view(history, 0, {24, 10, false}));
  REQUIRE(lines.size() == 3);
  CHECK(lines[1] == "read       12.3k    _-#");
  CHECK(lines[2] == "write          -    #");
}

TEST_CASE("a heat map is labelled in the unit that the sinks get") {
  History history;
  history.read("scale\t1\tio\t1e-06");
  history.read("bucket\t1\tio\t512\t512\t100");
  const auto lines = heat_map_view(history, "io", {60, 10, false});
  CHECK(lines[0][0].text.starts_with("io   count 100   p50 512u   p99 512u"));
  CHECK(lines[1][0].text.starts_with("    512u |"));
}

TEST_CASE("a heat map has the slowest bucket on top, and marks the percentiles") {
  History history;
  for (const char* line : {"bucket\t1\tio\t4\t7\t100", "bucket\t2\tio\t4\t7\t90",
                           "bucket\t2\tio\t8\t15\t0", "bucket\t2\tio\t16\t31\t2"}) {
    history.read(line);
  }
  const auto lines = texts_of(heat_map_view(history, "io", {23, 10, false}));
  REQUIRE(lines.size() == 7);
  CHECK(lines[1] == "      16 |  . p99");
  CHECK(lines[2] == "       8 |");
  CHECK(lines[3] == "       4 | ## p50");
}

TEST_CASE("any size of screen is enough not to crash") {
  History history;
  history.read("bucket\t1\tio\t4\t7\t100");
  history.read("value\t1\tread\t1");
  for (std::size_t size = 1; size < 30; ++size) {
    CHECK_FALSE(heat_map_view(history, "io", {size, size, true}).empty());
    CHECK(series_view(history, 0, {size, size, true}).size() <= size);
  }
}

}  // namespace fifomux::test
