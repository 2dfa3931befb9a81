#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {

TEST_CASE("a row counts as one, however many values it has") {
  const auto rows_of = [](std::string_view text, const std::string& yaml = {}) {
    Driver input(yaml);
    input.feed(text).finish();
    return input.pipeline.rows();
  };
  CHECK(rows_of("a 1 2\nb 3 4\nc 5 6\n", "columns: [key, value:n, value:m]") == 3);
  CHECK(rows_of("@s[a]: count 2, average 3, total 6\n") == 1);
  CHECK(rows_of("\n" + distribution({{"4", 1}, {"8", 2}})) == 1);
}

TEST_CASE("rows that are only alike are no repeat, and do not end a block") {
  const auto blocks_of = [](std::string_view text, const std::string& yaml) {
    Driver input(yaml);
    input.feed(text).finish();
    return input.pipeline.blocks();
  };
  CHECK(blocks_of("a b 1\nb a 2\na c 3\n", "columns: [name, key, value]") == 2);
  std::string padded_with_nuls;
  for (const std::size_t nuls : {0, 1, 2}) {
    padded_with_nuls += "k" + std::string(nuls, '\0') + " 1\n";
  }
  CHECK(blocks_of(padded_with_nuls, {}) == 1);
}

TEST_CASE("a reload cuts the open window short only if it changes some point") {
  Driver input("chunks: 3");
  input.tick("\na 1\n").feed("\na 2");
  input.pipeline.configure(input_from("{chunks: 3, explain: true}"), input.now);
  CHECK(input.take().empty());
  input.pipeline.configure(input_from("chunks: 1"), input.now);
  CHECK(input.take() == Strings{"a 1"});
  CHECK(input.tick("0\n").take() == Strings{"a 20"});
}

TEST_CASE("a reload that changes how lines are read keeps the one that is half read") {
  Driver input;
  input.feed("\na 1\n\nb,2");
  input.pipeline.configure(input_from("separator: ','"), input.now);
  CHECK(input.tick("0\n").take() == Strings{"a 1", "b 20"});
  CHECK(input.pipeline.rows() == 2);
}

TEST_CASE("after the tracer has dropped records, a new key of a running total is not trusted") {
  const auto points_with = [](const std::string& message) {
    return Driver("cumulative: true").tick("\na 1\n").tick(message + "\na 2\nb 900\n").finish();
  };
  CHECK(points_with("") == Strings{"a 1", "b 900"});
  CHECK(points_with("dtrace: 7 aggregation drops on CPU 0\n") == Strings{"a 1"});
}

TEST_CASE("a count in a warning agrees with its noun") {
  Driver input("max_series: 1");
  input.tick("\na 1\nb 2\n").tick("\na 1\nc 3\nd 4\n");
  input.tick("dtrace: 1 aggregation drop on CPU 0\n").finish();
  CHECK(input.times_logged("x: 1 row so far went to _other, for want of room; raise") == 1);
  CHECK(input.times_logged("x: 3 rows so far went to _other, for want of room; raise") == 1);
  CHECK(input.times_logged("x: the tracer reports 1 drop so far") == 1);
}

}  // namespace fifomux::test
