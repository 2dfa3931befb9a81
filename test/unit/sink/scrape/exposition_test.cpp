#include "sink/scrape/exposition.hpp"

#include <cmath>
#include <map>
#include <random>

#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

#ifdef FIFOMUX_HAVE_PROTOZERO
#include <protozero/pbf_reader.hpp>
#endif

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

/// One daemon with one input.
class Scraped {
 public:
  explicit Scraped(const std::string& yaml, Exposition::Start start = Exposition::Start::kValue)
      : start_(start), input_(yaml), exposition_(ledger_, {1000}, start) {
    input_.windows = &windows_;
  }

  /// And then a second passes.
  Scraped& tick(std::string_view text) {
    input_.feed(text).wait(100ms);
    for (const auto& window : std::exchange(windows_, {})) {
      std::vector<Point> points;
      window->make_points(0, window->series().size(), points, SIZE_MAX);
      exposition_.store().add(*window, points, input_.now);
      exposition_.store().end_window(input_.now.steady);
      exposition_.store().forget(window->catalog(), window->forgotten());
    }
    input_.wait(900ms);
    return *this;
  }

  /// By name and labels, without the source.
  std::map<std::string, double> scrape(bool is_recorded = true) {
    std::string text;
    Exposition::Progress progress{is_recorded};
    while (exposition_.write(progress, text.size() + 100, input_.now.steady, text)) continue;
    std::map<std::string, double> samples;
    for (std::string_view rest = text; !rest.empty();) {
      std::string line(take_until(rest, '\n'));
      if (line[0] == '#') continue;
      const std::size_t source = line.find("source=");
      line.erase(source, line.find_first_of(",}", source) - source);
      samples[line.substr(0, line.find(' '))] = std::stod(line.substr(line.find(' ')));
    }
    return samples;
  }

  std::string scrape_protobuf() {
    exposition_.configure({.histograms = HistogramForm::kNative}, start_);
    std::string body;
    Exposition::Progress progress{.is_protobuf = true};
    exposition_.write(progress, SIZE_MAX, input_.now.steady, body);
    return body;
  }

 private:
  Exposition::Start start_;
  Windows windows_;
  Driver input_;
  Ledger ledger_{"prometheus"};
  Exposition exposition_;
};

using Counts = std::map<double, double>;

/// As `sum by (le)` would.
void add_buckets(Scraped& host, Counts& sums) {
  for (const auto& [series, count] : host.scrape()) {
    const std::size_t le = series.find("le=\"");
    if (le != kNowhere) sums[std::stod(series.substr(le + 4))] += count;
  }
}

/// The bounds between which histogram_quantile() would look.
std::pair<double, double> bucket_of(const Counts& sums, double quantile) {
  const double rank = quantile * sums.rbegin()->second;
  const auto found = std::ranges::find_if(sums, [=](auto each) { return each.second >= rank; });
  return {found == sums.begin() ? 0 : std::prev(found)->first, found->first};
}

}  // namespace

TEST_CASE("a quantile over hosts that have used different buckets lands in the right one") {
  const auto [fast, slow, low, high] =
      GENERATE(Catch::Generators::table<Labelled, Labelled, double, double>({
          {{{"[2K, 4K)", 97}}, {{"[1M, 2M)", 3}}, 2047, 4095},
          {{{"[0]", 50}, {"[1]", 1}}, {{"[1G, 2G)", 49}}, 1073741823, 2147483647},
          {{{"[10, 20)", 60}}, {{"[870, 880)", 38}, {"[880, 890)", 2}}, 869, 879},
          {{{"[5, 8)", 60}}, {{"[200, 203)", 40}}, 199, 202},
          {{{"[1210, 1220)", 60}}, {{"[1250, 1260)", 40}}, 1249, 1259},
          {{{"[8, 9)", 3}, {"[9, 10)", 4}, {"[10, 20)", 53}},
           {{"[90000, 100000)", 38}, {"[100000, 200000)", 2}},
           89999,
           99999},
      }));
  Counts sums;
  for (const Labelled& buckets : {fast, slow}) {
    Scraped host({});
    add_buckets(host.tick("@us: \n" + map_buckets(buckets)), sums);
  }
  CHECK(bucket_of(sums, 0.95) == std::pair(low, high));
}

TEST_CASE("the keys of one histogram have the same bounds, which a new bucket does not change") {
  Scraped host("stat: count");
  Counts before;
  Counts after;
  add_buckets(host.tick("@us[a]: \n" + map_buckets({{"[1K, 2K)", 5}})), before);
  host.tick("@us[a]: \n" + map_buckets({{"[2, 4)", 1}}) + "@us[b]: \n" +
            map_buckets({{"[1G, 2G)", 1}}));
  add_buckets(host, after);
  CHECK(after.size() == before.size());
  CHECK(host.scrape().size() == 2 * (before.size() + 1));
  CHECK(after.at(3) - before.at(3) == 1);
}

TEST_CASE("no bound lies inside a bucket") {
  Scraped host({});
  Counts sums;
  host.tick("@n: \n" +
            map_buckets({{"(..., 20)", 1}, {"[20, 30)", 2}, {"[30, 40)", 0}, {"[40, ...)", 4}}));
  add_buckets(host, sums);
  CHECK(sums == Counts{{19, 1}, {29, 3}, {39, 3}, {HUGE_VAL, 7}});
}

TEST_CASE("samples have all their bounds from the start") {
  Counts sums;
  for (const auto& [latency, times] : {std::pair("0.3", 19), {"700", 1}}) {
    Scraped host("columns: [key, sample:ms]");
    for (int time = 0; time < times; ++time) host.tick(fmt::format("a {}\n", latency));
    add_buckets(host, sums);
  }
  CHECK(bucket_of(sums, 0.9) == std::pair(0.2, 0.5));
  CHECK(bucket_of(sums, 0.99) == std::pair(500.0, 1000.0));
}

TEST_CASE("the gauges of a key go when it stops appearing, and its counter stays") {
  Scraped host("stat: [sum, max, rate]");
  host.tick("\na 1\nb 90\n").tick("\na 1\nb 90\n");
  CHECK(host.scrape().at("x_rate{,key=\"b\"}") == 90);
  CHECK(host.tick("\na 2\n").scrape() ==
        std::map<std::string, double>{{"x_max{,key=\"a\"}", 2},
                                      {"x_rate{,key=\"a\"}", 2},
                                      {"x_total{,key=\"a\"}", 4},
                                      {"x_total{,key=\"b\"}", 180}});
  for (int second = 0; second < 9; ++second) host.tick("\n");
  CHECK(host.scrape().size() == 4);
  CHECK(host.tick("\n").scrape().size() == 2);
}

TEST_CASE("a gauge outlasts the blocks of other aggregations, and the rest of its own tick") {
  Scraped host("stat: max");
  for (int second = 0; second <= 150; ++second) {
    host.tick(second % 50 == 0 ? "@slow: 7\n@fast: 1\n" : "@fast: 1\n");
    REQUIRE(host.scrape().size() == 2);
  }
  CHECK(Scraped("stat: max").tick("\n" + row("a", 1) + "\n" + row("b", 2)).scrape().size() == 2);
}

TEST_CASE("and it outlasts intervals that are shorter than a tick") {
  Scraped host("{stat: max, interval: 1s}");
  for (int second = 0; second <= 100; ++second) {
    host.tick(second % 20 == 0 ? "@slow: 7\n" : "");
    if (second > 0) REQUIRE(host.scrape().size() == 1);
  }
}

TEST_CASE("between any two scrapes, a steady total grows at its true rate, and it ends exact") {
  const auto [period, every] = GENERATE(std::pair(10, 15), std::pair(60, 15), std::pair(2, 7));
  const std::string settings = GENERATE("stat: [sum, max]", "{stat: [sum, max], interval: 60s}");
  Scraped host(settings);
  const std::string tick = fmt::format("@n: {}\n\n@us: \n", 110 * period) +
                           map_buckets({{"[2, 4)", 100 * period}, {"[4, 8)", 10 * period}});
  const std::map<std::string, double> rates{
      {"x_n_total{}", 110}, {"x_us_count{}", 110}, {"x_us_bucket{,le=\"3\"}", 100}};
  std::map<std::string, double> last;
  for (int second = 0; second < 600; ++second) {
    host.tick(second % period == 0 ? tick : "");
    if (second % every != 3 || second < 200) continue;
    const auto before = std::exchange(last, host.scrape());
    for (const auto& [name, rate] : rates) {
      // Each of the two buckets is rounded.
      if (!before.empty()) REQUIRE(std::abs(last.at(name) - before.at(name) - rate * every) <= 2);
    }
    CHECK(last.at("x_n_max{}") == 110 * period);
  }
  for (int second = 0; second < 120; ++second) host.tick("");
  for (const auto& [name, rate] : rates) CHECK(host.scrape().at(name) == rate * 600);
}

TEST_CASE("and so it does if a tick has several blocks") {
  Scraped host({});
  std::map<std::string, double> last;
  for (int second = 0; second < 100; ++second) {
    host.tick(second % 10 < 3 ? fmt::format("@[k{}]: 1000\n\n", second % 10) : "");
    const auto before = std::exchange(last, host.scrape());
    for (const auto& [name, total] : last) {
      if (second > 30) REQUIRE(std::abs(total - before.at(name) - 100) <= 1);
    }
  }
}

TEST_CASE("however the ticks come, a total never falls, nor runs ahead of what was printed") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  Scraped host({});
  double printed = 0;
  double shown = 0;
  for (int second = 0; second < 2000; ++second) {
    const auto count = random() % 4 == 0 || second == 0 ? 1 + random() % 1000 : 0;
    host.tick(count > 0           ? fmt::format("@[a]: {}\n\n", count)
              : random() % 9 == 0 ? "@[b]: 1\n\n"
                                  : "");
    printed += static_cast<double>(count);
    const double before = std::exchange(shown, host.scrape().at("x_total{,key=\"a\"}"));
    REQUIRE((before <= shown && shown <= printed));
  }
}

TEST_CASE("under start=zero, what is born after a scrape shows 0 in the next") {
  Scraped host("stat: [sum, max]", Exposition::Start::kZero);
  CHECK(host.tick("@n[old]: 3\n").scrape().at("x_n_total{,key=\"old\"}") == 3);
  host.tick("@n[new]: 5\n@us: \n" + map_buckets({{"[2, 4)", 6}})).scrape(false);
  for (const double factor : {0, 1}) {
    const auto samples = host.scrape();
    CHECK(samples.at("x_n_total{,key=\"new\"}") == factor * 5);
    CHECK(samples.at("x_us_bucket{,le=\"3\"}") == factor * 6);
    CHECK(samples.at("x_us_count{}") == factor * 6);
    CHECK(samples.at("x_n_max{,key=\"new\"}") == 5);
  }
}

#ifdef FIFOMUX_HAVE_PROTOZERO

TEST_CASE("while a native histogram's growth is spread, its count is that of its buckets") {
  Scraped host("stat: count", Exposition::Start::kZero);
  host.scrape_protobuf();
  const std::string tick = "@: \n" + map_buckets({{"[3]", 1}, {"[8, 10)", 7}, {"[10, 12)", 13}});
  std::vector<std::int64_t> counts;
  for (int second = 0; second < 40; ++second) {
    const std::string body = host.tick(second % 10 == 0 ? tick : "").scrape_protobuf();
    const char* start = body.data();
    const auto size = protozero::decode_varint(&start, body.data() + body.size());
    protozero::pbf_reader message(start, size);
    for (const protozero::pbf_tag_type field : {4, 7}) {  // the metric, and its histogram
      REQUIRE(message.next(field));
      message = message.get_message();
    }
    REQUIRE(message.next(1));
    counts.push_back(message.get_int64());
    REQUIRE(message.next(12));  // even an empty one has a span
    message.skip();
    std::int64_t in_buckets = 0;
    if (std::int64_t count = 0; message.next(13)) {
      for (const std::int64_t delta : message.get_packed_sint64()) in_buckets += count += delta;
    }
    REQUIRE(in_buckets == counts.back());
  }
  CHECK(std::ranges::is_sorted(counts));
  CHECK(counts.front() == 0);
  CHECK((counts[34] > 3 * 21L && counts[34] < 4 * 21L));
  CHECK(counts.back() == 4 * 21L);
}

#endif

}  // namespace fifomux::test
