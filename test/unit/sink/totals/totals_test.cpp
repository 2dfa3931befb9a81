#include <fmt/ranges.h>

#include <map>

#include "sink/totals/totals_encoder.hpp"
#include "sink/window_queue.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

/// Writes each reading as "name labels value@seconds", with a * if it is a point.
class ReadableFormat final : public TotalsFormat {
 public:
  explicit ReadableFormat(Strings& readings) : readings_(readings) {}

  [[nodiscard]] std::string encode_labels(std::span<const Tag> labels,
                                          MetricType /*type*/) const override {
    std::string text;
    for (const Tag& label : labels.subspan(1)) {
      text += fmt::format(" {}={}", label.name, label.value);
    }
    return text;
  }
  [[nodiscard]] Bytes size_of(const StoredSeries& series, std::size_t bounds) const override {
    return series.labels.size() * (bounds + 1);
  }
  void add(const Reading& reading, RecordReceiver& /*out*/) override {
    const StoredSeries& series = reading.series;
    std::string value = series.value.text();
    if (reading.is_native) {
      const NativeBuckets::Side side = reading.native_buckets().positive;
      value = fmt::format("{}{}", side.first, side.counts);
    } else if (series.distribution) {
      value = Number(series.distribution->histogram.count()).text();
      for_each_total(series.distribution->histogram, reading.bounds,
                     [&](auto& bound, Int128 total) {
                       if (reading.bounds.size() < 5) {
                         value += fmt::format("/{}:{}", bound.text, total);
                       }
                     });
    }
    if (reading.bounds.size() > 110) value += fmt::format(" in {} buckets", reading.bounds.size());
    if (reading.kind != Reading::Kind::kValue) {
      value = reading.kind == Reading::Kind::kEnd ? "end" : "end of bounds";
    }
    if (reading.is_native) value = "native " + value;
    const std::chrono::duration<double> time = reading.time.time_since_epoch() - Driver::kStart;
    readings_.push_back(fmt::format("{}{} {}@{}{}", series.family->name, series.labels, value,
                                    time.count(), reading.points > 0 ? "*" : ""));
  }

 private:
  Strings& readings_;
};

/// An input joined to a TotalsEncoder.
class Pushed final : private RecordReceiver {
 public:
  explicit Pushed(const std::string& yaml, TotalsSettings settings = {})
      : input(yaml),
        encoder(
            std::make_unique<ReadableFormat>(readings_), *this, ledger,
            [this] { return input.now; }, settings) {
    input.windows = &closed_;
  }

  /// Returns the readings of that and of the silence after it.
  Strings tick(std::string_view text, Duration silence = 1s) {
    if (!text.empty()) input.feed(text);
    for (; silence > 0s; silence -= 250ms) {
      input.wait(250ms);
      for (auto& window : std::exchange(closed_, {})) {
        queue_.push(std::move(window), WindowQueue::Points::kSend);
      }
      while (!queue_.empty()) queue_.step();
      while (encoder.advance(backlog) <= input.now.steady) continue;
    }
    return std::exchange(readings_, {});
  }

 private:
  Records& tail() override { return records_; }
  void commit() override {}

  Records records_;
  Strings readings_;
  Windows closed_;

 public:
  Encoder::Backlog backlog = Encoder::Backlog::kNone;
  Ledger ledger{"test"};
  Driver input;
  TotalsEncoder encoder;

 private:
  WindowQueue queue_{encoder, ledger};
};

constexpr TotalsSettings kNativeTotals{{.histograms = HistogramForm::kNative}};

}  // namespace

TEST_CASE("a pushed counter begins with a 0, at the window before if there was one") {
  Pushed host("stat: [sum, max]");
  CHECK(host.tick("@[a]: 3\n", 10s) ==
        Strings{"x_total key=a 0@-0.9", "x_total key=a 3@0*", "x_max key=a 3@0*"});
  CHECK(host.tick("@[a]: 1\n@[b]: 5\n") == Strings{"x_total key=a 4@10*", "x_max key=a 1@10*",
                                                   "x_total key=b 0@0", "x_total key=b 5@10*",
                                                   "x_max key=b 5@10*"});
}

TEST_CASE("a counter that comes back is first shown as it was") {
  Pushed host({});
  host.tick("@[a]: 1\n@[b]: 5\n");
  for (int second = 1; second < 20; ++second) host.tick("@[a]: 1\n");
  CHECK(host.tick("@[b]: 2\n") == Strings{"x_total key=b 5@19", "x_total key=b 7@20*"});
}

TEST_CASE("an idle counter is repeated until it expires, and then starts afresh") {
  Pushed host({}, {{.expire = 100s}});
  host.tick("@: 5\n");
  CHECK(host.tick({}, 99s) == Strings{"x_total 5@30", "x_total 5@60", "x_total 5@90"});
  const Strings end = host.tick({}, 100s);
  REQUIRE(end.size() == 1);
  CHECK(end[0].starts_with("x_total end@9"));
  CHECK(host.tick("@: 1\n") == Strings{"x_total 0@140", "x_total 1@200*"});
}

TEST_CASE("a gauge ends at the first window that lacks it, or when its windows stop") {
  Pushed host("stat: max");
  host.tick("@[a]: 1\n@[b]: 2\n", 3s);
  CHECK(host.tick("@[a]: 1\n", 3s) == Strings{"x_max key=a 1@3*", "x_max key=b end@3"});
  const Strings end = host.tick({}, 60s);
  REQUIRE(end.size() == 1);
  CHECK(end[0].starts_with("x_max key=a end@"));
}

TEST_CASE("the counters of an input that has gone end, but not over a reload") {
  Pushed host({});
  host.tick("@n: 1\n");
  host.tick("@n: 1\n");
  host.input.pipeline.configure(input_from("max_series: 5"), host.input.now);
  CHECK(host.tick("@n: 1\n") == Strings{"x_n_total 3@2*"});
  CHECK(host.tick("@n: 1\n", 20s) == Strings{"x_n_total 4@3*"});
  host.input.pipeline.release_series();
  const Strings end = host.tick({}, 3s);
  REQUIRE(end.size() == 1);
  CHECK(end[0].starts_with("x_n_total end@"));
}

TEST_CASE("at the end, every series is ended once") {
  Pushed host({});
  std::string text;
  for (int key = 0; key < 5000; ++key) text += fmt::format("@[{}]: 1\n", key);
  host.tick(text);
  host.encoder.set_ending(true);
  CHECK(host.encoder.has_series_to_end());
  const Strings ends = host.tick({}, 5s);
  CHECK(std::ranges::count_if(ends, [](auto& each) { return each.ends_with(" end@0.001"); }) ==
        5000);
  CHECK(ends.size() == 5000);
  CHECK(!host.encoder.has_series_to_end());
}

TEST_CASE("the readings of a series rise in time, though its clock goes back or it has twins") {
  Pushed host("{clock: input, columns: [tag:t, value]}");
  const std::string twins = "@[a\x01]: 1\n@[a\x02]: 2\n";
  CHECK(host.tick("2027-01-15 08:00:10 UTC\n" + twins) ==
        Strings{"x_total t=a_ 0@9.1", "x_total t=a_ 1@10*", "x_total t=a_ 3@10.001*"});
  CHECK(host.tick("2027-01-15 08:00:05 UTC\n" + twins) ==
        Strings{"x_total t=a_ 4@10.002*", "x_total t=a_ 6@10.003*"});
}

TEST_CASE("but they leave the future, once a clock that was far ahead is set right") {
  Pushed sink("");
  sink.input.now.wall += 1h;
  sink.tick("\na 1\n");
  sink.input.now.wall -= 1h;
  const Strings readings = sink.tick("\na 2\n");
  REQUIRE(!readings.empty());
  CHECK(readings.back() == "x_total key=a 3@1*");
}

TEST_CASE("a rule's buckets are the bounds, in the scaled unit") {
  Pushed host("{stat: count, scale: 1e-6, buckets: [0.000003, 0.000005, 0.1]}");
  CHECK(
      host.tick("@us: \n" + map_buckets({{"[2, 4)", 1}, {"[4, 8)", 2}, {"[1M, 2M)", 4}}) + "\n") ==
      Strings{"x_us 0/3e-06:0/5e-06:0/0.1:0@-0.9", "x_us 7/3e-06:1/5e-06:1/0.1:3@0*"});
}

TEST_CASE("when a histogram's bounds change, the old ones end and the new ones get a start") {
  Pushed host("stat: count");
  host.tick("@us: \n" + map_buckets({{"[8, 16)", 1}}) + "\n");
  CHECK(host.tick("@us: \n" + map_buckets({{"[16, 24)", 2}}) + "\n") ==
        Strings{"x_us end of bounds@0.001", "x_us 1 in 127 buckets@0.001",
                "x_us 3 in 127 buckets@1*"});
}

TEST_CASE("a native histogram has a start, repeats and an end") {
  Pushed host("stat: count", kNativeTotals);
  CHECK(host.tick("@: \n" + map_buckets({{"[8, 16)", 1}})) ==
        Strings{"x native 0[]@-0.9", "x native 4[1]@0*"});
  CHECK(host.tick("@: \n" + map_buckets({{"[2, 4)", 2}}), 40s) ==
        Strings{"x native 2[2, 0, 1]@1*", "x native 2[2, 0, 1]@31"});
  host.encoder.set_ending(true);
  CHECK(host.tick({}) == Strings{"x native end@36"});
}

TEST_CASE("once one key does not fit, each key ends its native form and goes on in the other") {
  Pushed host("stat: count", kNativeTotals);
  const std::string fitting = map_buckets({{"[8, 16)", 5}});
  host.tick("@[a]: \n" + fitting + "@[idle]: \n" + fitting, 2s);
  CHECK(host.tick("@[a]: \n" + fitting + "@[b]: \n" + map_buckets({{"(..., 0)", 1}}), 40s) ==
        Strings{"x key=a native end@0.001", "x key=a 5@0.002", "x key=a 10@2*", "x key=b 0@0",
                "x key=b 1@2*", "x key=idle native end@30", "x key=idle 5@30.001", "x key=a 10@32",
                "x key=b 1@32"});
}

TEST_CASE("a reload changes a histogram's form, and keeps its total") {
  Pushed host("stat: count");
  const std::string text = "@: \n" + map_buckets({{"[2, 4)", 5}});
  host.tick(text);
  host.encoder.configure(kNativeTotals);
  CHECK(host.tick(text) == Strings{"x end@0.001", "x native 2[5]@0.002", "x native 2[10]@1*"});
  host.encoder.configure({});
  CHECK(host.tick(text) == Strings{"x native end@1.001", "x 10@1.002", "x 15@2*"});
}

TEST_CASE("a rule's buckets, and samples, are never native") {
  CHECK(Pushed("{stat: count, buckets: [4]}", kNativeTotals)
            .tick("@: \n" + map_buckets({{"[2, 4)", 5}}))
            .back() == "x 5/4:5@0*");
  const Strings readings = Pushed("columns: [sample:ms]", kNativeTotals).tick("0.000001\n\n");
  CHECK(std::ranges::count(readings, "x_ms 1@0*") == 1);
}

TEST_CASE("labels that Prometheus would take for one are kept apart") {
  Pushed host("rules: [{aggregation: 'n*', tags: {a.b: 1}}, {aggregation: '*m', tags: {a-b: 2}}]");
  CHECK(host.tick("@nm: 1\n").back() == "x_nm_total a_b=1 a_b_=2 1@0*");
}

TEST_CASE("the first key of a window has the bounds that its last key brings") {
  Pushed host("stat: count");
  const Strings readings = host.tick("@[a]: \n" + map_buckets({{"[10, 20)", 900}}) + "@[b]: \n" +
                                     map_buckets({{"[5010, 5020)", 100}}) + "\n");
  CHECK(readings == Strings{"x key=a 0 in 622 buckets@-0.9", "x key=a 900 in 622 buckets@0*",
                            "x key=b 0 in 622 buckets@-0.9", "x key=b 100 in 622 buckets@0*"});
}

TEST_CASE("a window that is cut short is not dated far ahead, and nor are the repeats after it") {
  const auto [interval, time] =
      GENERATE(Catch::Generators::table<std::string, int>({{"6h", 1}, {"60s", 60}}));
  Pushed host("{sinks: [graphite://carbon], interval: " + interval + "}");
  host.tick("@: 5\n");
  host.input.pipeline.flush(host.input.now);
  const Strings readings = host.tick({}, 34s);
  CHECK(readings.size() == 2);
  CHECK(readings.back() == fmt::format("x_total 5@{}*", time));
}

TEST_CASE("no repeat waits behind points, and a counter is shown again before it grows") {
  Pushed host({});
  host.tick("@: 5\n");
  host.backlog = Encoder::Backlog::kSome;
  CHECK(host.tick({}, 199s).empty());
  CHECK(host.tick("@: 1\n") == Strings{"x_total 5@140", "x_total 6@200*"});
}

TEST_CASE("of two aggregations that are renamed alike, the second is dropped and counted") {
  Pushed host("{stat: max, rename: ops}");
  CHECK(host.tick("@a: 10\n@b: 2\n") == Strings{"x_ops_max 10@0*"});
  CHECK(host.ledger.dropped(Drop::kNameTaken) == 1);
}

}  // namespace fifomux::test
