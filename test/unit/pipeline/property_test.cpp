#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <set>

#include "fuzz/targets.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"
#include "unit/support/random_table.hpp"

namespace fifomux::test {
namespace {

/// Prints random aggregations in one layout, and knows the points that they should give.
class Tracer {
 public:
  enum Layout {
    kIntegerRows,
    kStringRows,
    kNotQuiet,
    kTwoKeys,
    kFormatted,
    kQuantize,
    kTitled,
    kStacks,
    kMap,
    kMapHistogram,
    kBcc,
    kJson,
    kLayouts
  };

  explicit Tracer(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  void print(Layout layout) {
    std::vector<int> keys(1 + below(layout <= kStringRows || layout == kMap ? 300 : 6));
    std::iota(keys.begin(), keys.end(), 0);
    // Where only a repeated key ends a block, the first must be one that every block has.
    std::shuffle(keys.begin() + 1, keys.end(), random_);
    text += layout == kNotQuiet                                              ? probe() + "\n"
            : layout <= kTwoKeys || layout == kQuantize || layout == kStacks ? "\n"
                                                                             : "";
    if (layout == kJson) text += R"({"type": "map", "data": {"@m": {)";
    for (const int key : keys) print_entry(layout, key);
    if (layout == kNotQuiet) text += "\n";
    if (layout == kJson) text.replace(text.size() - 2, 2, "}}}\n");
  }

  std::string text;
  Strings expected;

 private:
  void expect(const std::string& name, std::int64_t number) {
    expected.push_back(fmt::format("{} {}", name, number));
  }

  void print_entry(Layout layout, int key) {
    const auto number =
        static_cast<std::int64_t>(random_() >> (1 + below(63))) * (below(20) == 0 ? -1 : 1);
    const std::string name =
        std::string(1 + static_cast<std::size_t>(key * 7 % 55), 'k') + std::to_string(key);
    switch (layout) {
      case kIntegerRows:
        text += row(key * 33331, number);
        return expect(std::to_string(key * 33331), number);
      case kTwoKeys:
        text += text_key("my app") + row(key, number);
        return expect(fmt::format("my_app.{}", key), number);
      case kStringRows:
      case kNotQuiet: text += row(name, number); return expect(name, number);
      case kFormatted:
        text += fmt::format("{:>20} {:<9}\n", name, number);
        return expect(name, number);
      case kStacks:
        text += stack({"m`" + name + "+0x1c", "m`main+0x4"}) + value(number);
        return expect("m_" + name, number);
      case kMap:
        text += fmt::format("@m[{}]: {}\n", name, number);
        return expect("m." + name, number);
      case kJson:
        text += fmt::format("\"{}\": {}, ", name, number);
        return expect("m." + name, number);
      default: return print_histogram(layout, key);
    }
  }

  void print_histogram(Layout layout, int key) {
    const std::string name = layout == kTitled
                                 ? fmt::format("CPU_{}", key)
                                 : fmt::format("{}{}", layout == kMapHistogram ? "m." : "", key);
    Labelled buckets;
    std::string bcc_rows;
    std::int64_t low = std::int64_t{4} << below(20);
    for (std::size_t count = 3 + below(8); count > 0; --count, low *= 2) {
      const auto number = static_cast<std::int64_t>(below(1000));
      buckets.emplace_back(
          layout == kMapHistogram ? fmt::format("[{}, {})", low, low * 2) : std::to_string(low),
          number);
      bcc_rows += bcc_bucket(low, low * 2 - 1, number);
      expect(fmt::format("{}.bucket.le_{}", name, low * 2 - 1), number);
    }
    text += layout == kQuantize ? int_key(key) + distribution(buckets)
            : layout == kTitled ? fmt::format(" CPU {}\n", key) + distribution(buckets)
            : layout == kBcc    ? fmt::format("\ncpu = {}\n", key) + bcc_header() + bcc_rows
                                : fmt::format("@m[{}]: \n", key) + map_buckets(buckets);
  }

  std::mt19937_64 random_;
};

/// With a few bytes replaced by those that mean something to the parser.
std::string damaged(std::string text, Tracer& tracer) {
  constexpr std::string_view kBytes = " \t\n\r-+.,:]@|09a/\x7f\x80\xff";
  for (int damage = 0; damage < 8; ++damage) {
    text[tracer.below(text.size())] = kBytes[tracer.below(kBytes.size())];
  }
  return text;
}

std::map<std::string, double> by_name(const Strings& points) {
  std::map<std::string, double> values;
  for (const std::string& point : points) {
    values[point.substr(0, point.find(' '))] += std::stod(point.substr(point.find(' ')));
  }
  return values;
}

void check_any_cuts(int layout) {
  const ResolvedInput settings = input_from("stat: [sum, buckets]");
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(layout, seed);
    Tracer tracer(seed);
    for (int block = 0; block < 4; ++block) tracer.print(static_cast<Tracer::Layout>(layout));
    for (const std::size_t longest :
         {std::size_t{1} << 30, std::size_t{5000}, std::size_t{100}, std::size_t{3}}) {
      Driver input(settings);
      for (std::string_view rest = tracer.text; !rest.empty();) {
        const std::string_view piece = rest.substr(0, 1 + tracer.below(longest));
        input.feed(piece);
        rest.remove_prefix(piece.size());
      }
      REQUIRE(input.finish() == tracer.expected);
      REQUIRE(input.skips().empty());
    }
  }
}

}  // namespace

TEST_CASE("every layout of text gives its own numbers back, however it is cut into reads") {
  for (int layout = 0; layout < Tracer::kLayouts; ++layout) {
    if (layout != Tracer::kJson) check_any_cuts(layout);
  }
}

TEST_CASE("JSON gives its own numbers back, however it is cut into reads", "[json]") {
  check_any_cuts(Tracer::kJson);
}

TEST_CASE("every row counts once, however it is delayed") {
  const auto layout = GENERATE(Tracer::kIntegerRows, Tracer::kStringRows, Tracer::kNotQuiet,
                               Tracer::kTwoKeys, Tracer::kFormatted, Tracer::kMap,
                               Tracer::kMapHistogram, Tracer::kBcc, Tracer::kStacks);
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(layout, seed);
    Tracer tracer(seed);
    for (int block = 0; block < 4; ++block) tracer.print(layout);
    Driver input("stat: [sum, buckets]");
    for (std::string_view rest = tracer.text; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + tracer.below(400));
      input.feed(piece).wait(Duration(tracer.below(2000)));
      rest.remove_prefix(piece.size());
    }
    Strings points = input.finish();
    std::ranges::sort(points);
    std::ranges::sort(tracer.expected);
    REQUIRE(points == tracer.expected);
  }
}

TEST_CASE("a known layout takes no line that would be classified as something else") {
  const auto layout =
      GENERATE(Tracer::kIntegerRows, Tracer::kStringRows, Tracer::kTwoKeys, Tracer::kFormatted,
               Tracer::kMap, Tracer::kQuantize, Tracer::kMapHistogram);
  const ResolvedInput settings = input_from("stat: [sum, buckets]");
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(layout, seed);
    Tracer tracer(seed);
    for (int block = 0; block < 3; ++block) tracer.print(layout);
    REQUIRE(scanning_changes_nothing(damaged(tracer.text.substr(0, 3000), tracer), settings, 997));
  }
}

TEST_CASE("nor does one that is cut at delimiters, whatever the columns") {
  const auto [format, yaml] = GENERATE(Catch::Generators::table<std::string, std::string>({
      {"{0} {2}\n", ""},
      {"{0}\t{1}\t{2}\n", ""},
      {"{0:<24} {1:<9} {2:8}\n", ""},
      {"{0:<70} {1:>9} {2:8}\n", ""},
      {"{0:<120} {1:>9} {2:8}\n", ""},
      {"{0:<490} {1:>9} {2:8}\n", ""},
      {"{0} {2}\r\n", ""},
      {"  {0:<50} {2:16}\r\n", ""},
      {"  {0:/<60} {2:16}\n", ""},
      {"  {3:<50} {2:16}\n", "columns: [tag:t, value]"},
      {"  {0:<50}  {3:<50} {2:16}\n", ""},
      {"  {3:<50} {1:>8} {2:16}\n", ""},
      {"@m[{0}, {3}{3}]: {2}\n", ""},
      {"@m[{0}, {1}]: {2}\n", ""},
      {"{0},{1},{2}\n", "separator: ','"},
      {"{0} | {2} | {1}\n", "{separator: '|', columns: [key, value, tag:t]}"},
      {"{0:<24} {1:<9} {2:8}\n", "columns: [tag:t, _, value]"},
      {"{0} {1} {2}\n", "columns: [name, key, value]"},
      {"{0} {1}\n", "columns: [key, _]"},
      {"12:00:01 {0} {2}\n", "columns: [_, key, value]"},
      {"12:00:01 {0} {1}\n", "columns: [_, key, _]"},
      {" {1} {2}\n", "format: dtrace2wf"},
  }));
  const Strings keys = {"nginx",    "kworker/0:1", "my app",   "worker 3",    "10.0.0.1:80",
                        "12:00:01", "Total",       "CPU",      "/usr/bin/sh", "a`b+0x1",
                        "Tracing",  "dtrace:",     "disk = 3", "-1",          "caf\xc3\xa9"};
  const ResolvedInput settings = input_from(yaml);
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(format, yaml, seed);
    Tracer tracer(seed);
    std::string text;
    for (int line = 0; line < 60; ++line) {
      const std::string key = tracer.below(3) == 0 ? keys[tracer.below(keys.size())]
                                                   : fmt::format("k{}x", tracer.below(99));
      const std::string second = fmt::format("{}{}", seed % 2 == 0 ? "" : "s", tracer.below(50));
      const std::string path = key + std::string(35 + tracer.below(20), '/') + key;
      text += fmt::format(fmt::runtime(format), key, second, tracer.below(1'000'000), path);
    }
    REQUIRE(scanning_changes_nothing(damaged(text, tracer), settings, 997));
  }
}

TEST_CASE("a random table gives its own numbers back, however it is saved and cut into reads") {
  for (unsigned seed = 0; seed < 400; ++seed) {
    const RandomTable table(seed);
    CAPTURE(seed, table.text);
    std::mt19937 random(seed);
    for (const std::size_t longest : {std::size_t{1} << 30, std::size_t{200}, std::size_t{3}}) {
      Driver input("{chunks: 1000, stat: sum}");
      for (std::string_view rest = table.text; !rest.empty();) {
        const std::string_view piece = rest.substr(0, 1 + random() % longest);
        input.feed(piece);
        rest.remove_prefix(piece.size());
      }
      Strings points = input.finish();
      std::ranges::sort(points);
      REQUIRE(input.skips() == Strings(table.bad_rows, "header"));
      REQUIRE(points == table.expected);
    }
  }
}

TEST_CASE("each line of a damaged input is used, known to carry no data, or counted") {
  const ResolvedInput settings =
      input_from(GENERATE("", "columns: header", "columns: [time, key, value, _]"));
  for (unsigned seed = 0; seed < 400; ++seed) {
    Tracer tracer(seed);
    tracer.print(static_cast<Tracer::Layout>(seed % Tracer::kJson));
    const std::string text = damaged(
        RandomTable(seed).text + tracer.text.substr(0, 1500) + RandomTable(seed + 1).text, tracer);
    CAPTURE(seed, text);
    REQUIRE(accounts_for_every_line(text, settings));
    REQUIRE(scanning_changes_nothing(text, settings, 97));
  }
}

TEST_CASE("a decimal is written as printf would, with 15 digits") {
  std::mt19937_64 random(GENERATE(1U, 2U));
  for (int round = 0; round < 20'000; ++round) {
    const double digits =
        static_cast<double>(random() >> (12 + random() % 52)) * (round % 3 == 0 ? -1 : 1);
    const double value =
        digits / std::pow(10, random() % 9) / static_cast<double>(1 + random() % 4);
    if (value == std::trunc(value) || Number::real(value).text() == fmt::format("{:.15g}", value)) {
      continue;
    }
    FAIL(fmt::format("{} is written as {}", value, Number::real(value).text()));
  }
  CHECK(Number::real(3 * 0.1).text() == "0.3");
}

TEST_CASE("every statistic agrees with a plain computation, under top, caps and colliding keys") {
  const auto seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const std::size_t blocks = 1 + random() % 20;
  const std::size_t top = 1 + random() % 12;
  const std::size_t cap = 1 + random() % 12;
  Driver input(
      fmt::format("{{chunks: {}, top: {}, max_series: {}, stat: [sum, mean, min, max, last, count, "
                  "rate, p25, p90]}}",
                  blocks, top, cap));
  for (std::size_t block = 0; block < blocks; ++block) input.tick("\nk_0 1\n");
  input.take();

  std::set<std::string> admitted{"k_0"};
  std::map<std::string, std::map<std::size_t, double>> series;
  for (std::size_t block = 0; block < blocks; ++block) {
    std::string text = "\n";
    for (std::size_t rows = 1 + random() % 10; rows > 0; --rows) {
      const auto key = random() % 10;
      const auto number = static_cast<std::int64_t>(random() % 2000) - 500;
      text += row(fmt::format("k{}{}", "/:_"[random() % 3], key), number);
      const std::string name = fmt::format("k_{}", key);
      if (admitted.size() < cap) admitted.insert(name);
      series[admitted.contains(name) ? name : "_other"][block] += static_cast<double>(number);
    }
    input.tick(text);
  }

  const auto sum_of = [](const std::map<std::size_t, double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0,
                           [](double sum, const auto& each) { return sum + each.second; });
  };
  Strings ranked;
  for (const auto& [name, values] : series) {
    if (name != "_other") ranked.push_back(name);
  }
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](const std::string& name) { return sum_of(series[name]); });
  for (std::size_t rank = top; rank < ranked.size(); ++rank) {
    for (const auto& [block, number] : series[ranked[rank]]) series["_other"][block] += number;
    series.erase(ranked[rank]);
  }

  std::map<std::string, double> found = by_name(input.take());
  REQUIRE(found.size() == series.size() * 9);
  for (const auto& [name, values] : series) {
    std::vector<double> sorted;
    for (const auto& [block, number] : values) sorted.push_back(number);
    std::ranges::sort(sorted);
    const auto count = static_cast<double>(sorted.size());
    const auto rank = [&](double share) {
      return sorted[static_cast<std::size_t>(std::ceil(share * count - 1e-9)) - 1];
    };
    const double sum = sum_of(values);
    for (const auto& [suffix, wanted] :
         std::map<std::string, double>{{"", sum},
                                       {".mean", sum / count},
                                       {".min", sorted.front()},
                                       {".max", sorted.back()},
                                       {".last", values.rbegin()->second},
                                       {".count", count},
                                       {".rate", sum / static_cast<double>(blocks)},
                                       {".p25", rank(0.25)},
                                       {".p90", rank(0.9)}}) {
      INFO(name + suffix);
      REQUIRE(std::abs(found.at(name + suffix) - wanted) < 1e-9);
    }
  }
}

TEST_CASE("the fuzzers' corpus still passes") {
  for (const auto& [folder, target] :
       {std::pair("parser", &fuzz_parser), std::pair("config", &fuzz_config)}) {
    std::size_t files = 0;
    for (const auto& entry : std::filesystem::directory_iterator(
             std::string(FIFOMUX_SOURCE_DIR "/test/fuzz/corpus/") + folder)) {
      INFO(entry.path().string());
      std::ifstream file(entry.path(), std::ios::binary);
      CHECK(target(std::string(std::istreambuf_iterator<char>(file), {})));
      ++files;
    }
    CHECK(files > 0);
  }
}

}  // namespace fifomux::test
