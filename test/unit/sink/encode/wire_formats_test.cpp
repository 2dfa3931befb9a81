#include "unit/support/catch.hpp"
#include "unit/support/encoding.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

constexpr const char* kTagged =
    "{source: db7.lan, prefix: p, tags: {dc: east}, columns: [key, tag:t, value], separator: ','}";
constexpr const char* kAwkward = "a b,C:\\,1\nk,say \"x;y\",-2.5\n";

std::string linear_histogram(const std::vector<std::pair<std::string, std::int64_t>>& buckets) {
  std::string text = "\n           value  ------------- Distribution ------------- count    \n";
  for (const auto& [label, count] : buckets) {
    text += fmt::format("{:>16} |{:40} {}\n", label, "", count);
  }
  return text + '\n';
}

}  // namespace

TEST_CASE("Wavefront lines") {
  CHECK(Encoding(kTagged).tick(kAwkward).records() ==
        Strings{"p.x.a_b 1 T source=db7.lan t=C:_ dc=east\n",
                "p.x.k -2.5 T source=db7.lan t=\"say \\\"x;y\\\"\" dc=east\n"});
}

TEST_CASE("Graphite lines, with tags as segments") {
  CHECK(Encoding(kTagged, graphite_format(GraphiteTags::kAsSegments)).tick(kAwkward).records() ==
        Strings{"p.db7_lan.x.a_b.C__.east 1 T\n", "p.db7_lan.x.k.say__x_y_.east -2.5 T\n"});
}

TEST_CASE("Graphite lines, with tags") {
  CHECK(Encoding(kTagged, graphite_format(GraphiteTags::kAsTags)).tick(kAwkward).records() ==
        Strings{"p.x.a_b;source=db7.lan;t=C:\\;dc=east 1 T\n",
                "p.x.k;source=db7.lan;t=say_\"x_y\";dc=east -2.5 T\n"});
}

TEST_CASE("JSON lines") {
  const std::string rest = R"("time":T,"source":"db7.lan","tags":{"t":)";
  CHECK(
      Encoding(kTagged, json_format()).tick(kAwkward).records() ==
      Strings{R"({"name":"p.x.a_b","value":1,)" + rest + R"("C:\\","dc":"east"}})" + '\n',
              R"({"name":"p.x.k","value":-2.5,)" + rest + R"("say \"x;y\"","dc":"east"}})" + '\n'});
}

TEST_CASE("folded stacks") {
  Encoding encoding("{sinks: ['stdout:folded']}", folded_format());
  CHECK(encoding.tick("@[\n    leaf+1\n    root+2\n]: 12\n").records() ==
        Strings{"root;leaf 12\n"});
}

TEST_CASE("a distribution is a record that must not be repeated, and comes after the points") {
  Encoding encoding("{source: h, stat: [distribution, count]}");
  CHECK(encoding.tick(linear_histogram({{"1", 0}, {"2", 5}, {"4", 3}, {"8", 0}})).records() ==
        Strings{"x.count 8 T source=h\n", "!M T #5 2.5 #3 5.5 x.distribution source=h\nonce"});
}

TEST_CASE("centroids that a double cannot tell apart are one") {
  Encoding encoding("{source: h, stat: [distribution]}");
  const std::string text = linear_histogram({{"< 100000000000000000", 0},
                                             {"100000000000000000", 2'000'000'000},
                                             {"100000000000000001", 2'000'000'000},
                                             {">= 100000000000000002", 0}});
  CHECK(encoding.tick(text).records() ==
        Strings{"!M T #2147483647 1e+17 x.distribution source=h\nonce",
                "!M T #1852516353 1e+17 x.distribution source=h\nonce"});
}

TEST_CASE("a distribution with a centroid beyond a double is counted, and not sent") {
  Encoding encoding("{source: h, stat: [distribution], scale: 1e308}");
  CHECK(
      encoding.tick(linear_histogram({{"0", 0}, {"1", 1}, {"2", 5}, {"4", 0}})).records().empty());
  CHECK(encoding.ledger.dropped(Drop::kTooLarge) == 1);
}

}  // namespace fifomux::test
