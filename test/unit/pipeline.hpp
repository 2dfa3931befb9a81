#pragma once

#include <fmt/format.h>

#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/aggregator.hpp"
#include "config/command_line.hpp"
#include "config/resolve.hpp"
#include "metric/key.hpp"
#include "parse/parser.hpp"

namespace fifomux::test {

using Strings = std::vector<std::string>;

inline Config config_from(const std::string& yaml, const Strings& flags = {}) {
  return CommandLine({.name = "fifomux"}, flags).load_text(yaml);
}

inline ResolvedInput input_from(const std::string& yaml) {
  return resolve_input(config_from(yaml), {}, "x", {});
}

/// A parser and an aggregator with no I/O, and a clock that moves only when told to.
class Pipeline final : private ParseReport, private WindowReceiver {
 public:
  static constexpr std::chrono::seconds kStart{1'800'000'000};

  explicit Pipeline(const std::string& yaml = {}) : Pipeline(input_from(yaml)) {}
  explicit Pipeline(const ResolvedInput& input, std::shared_ptr<Quota> zone = {})
      : aggregator(input.window, input.origin, *this, std::move(zone)),
        parser(input.parse, *this, aggregator) {
    aggregator.advance(now_);
  }

  using ParseReport::set_explaining;

  /// From a copy that is gone at once, so that a sanitizer sees any view that is kept.
  Pipeline& feed(std::string_view text) {
    const std::vector<char> copy(text.begin(), text.end());
    parser.feed({copy.data(), copy.size()});
    return *this;
  }

  /// Silence, which settles the input.
  Pipeline& wait(Duration time) {
    parser.pause();
    now_ = {now_.wall + time, now_.steady + time};
    aggregator.advance(now_);
    if (time >= std::chrono::seconds(1)) parser.long_silence();
    return *this;
  }
  Pipeline& tick(std::string_view text) { return feed(text).wait(std::chrono::seconds(1)); }

  /// The points since the last call, each as "name[tags] value" without the input's own path.
  Strings take() { return std::exchange(points_, {}); }
  Strings finish() {
    parser.finish();
    aggregator.flush();
    return take();
  }

  std::vector<std::int64_t> times;  // of every point, in seconds after kStart
  Strings skips;
  Strings explanations;
  std::map<Note, std::uint64_t> notes;
  std::uint64_t drops = 0;
  std::uint64_t errors = 0;
  int sections_advised = 0;
  Aggregator aggregator;
  Parser parser;

 private:
  void skipped(const Line& /*line*/, Skip why) override {
    skips.emplace_back(reason_for(why).name);
  }
  void tracer_said(const Line& /*line*/, const Diagnostic& diagnostic) override {
    if (diagnostic.kind == Diagnostic::Kind::kDrops) drops += diagnostic.count;
    if (diagnostic.kind == Diagnostic::Kind::kError) errors += diagnostic.count;
  }
  void time_printed(const TimeLine& time) override {
    aggregator.time_printed(time.resolve(Timestamp(kStart)));
  }
  void blocks_need_names() override { ++sections_advised; }
  void explained(const Line& line, std::string_view meaning) override {
    if (line.number != 0) explanations.push_back(fmt::format("{} {}", line.number, meaning));
  }
  void note(Note note, std::uint64_t count) override { notes[note] += count; }

  void send(const Batch& batch) override {
    for (const Point& point : batch.points) {
      if (point.quantity->statistic.kind == Statistic::Kind::kHistogram) continue;
      std::string name(batch.aggregation);
      if (!point.path.empty()) name.append(".").append(point.path);
      name += point.quantity->suffix;
      if (name.starts_with('.')) name.erase(0, 1);
      for (std::string_view tags = point.tags; !tags.empty();) {
        name += fmt::format("[{}]", take_until(tags, '\n'));
      }
      points_.push_back(fmt::format("{}{}{}", name, name.empty() ? "" : " ", point.value.text()));
      times.push_back((batch.time.time_since_epoch() - kStart).count());
    }
  }

  Moment now_{Timestamp(kStart), std::chrono::steady_clock::time_point(kStart)};
  Strings points_;
};

inline Strings points_of(std::string_view text, const std::string& yaml = {}) {
  return Pipeline(yaml).feed(text).finish();
}

}  // namespace fifomux::test
