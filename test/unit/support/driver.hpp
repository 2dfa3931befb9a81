#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "config/command_line.hpp"
#include "config/resolve.hpp"
#include "history/timeline.hpp"
#include "pipeline/pipeline.hpp"

namespace fifomux::test {

using Strings = std::vector<std::string>;
using Windows = std::vector<std::shared_ptr<const ClosedWindow>>;

inline Config config_from(const std::string& yaml, const Strings& flags = {}) {
  return CommandLine({.name = "fifomux"}, flags).load_text(yaml);
}

inline std::string complaint(const std::string& yaml, const Strings& flags = {}) {
  try {
    config_from(yaml, flags);
  } catch (const SettingError& error) {
    return error.what();
  }
  return "none";
}

inline ResolvedInput input_from(const std::string& yaml) {
  return resolve_input(config_from(yaml), {}, "x", {});
}

/// Runs the daemon's own Pipeline by a clock that moves only when told to, and keeps its output.
class Driver : private PipelineOutput {
 public:
  static constexpr std::chrono::seconds kStart{1'800'000'000};

  explicit Driver(const std::string& yaml = {}) : Driver(input_from(yaml)) {}
  explicit Driver(const PipelineSettings& settings, std::shared_ptr<Zone> zone = {},
                  Moment start = {Timestamp(kStart), Instant(kStart)},
                  HistoryBudget* budget = nullptr)
      : now(start),
        pipeline({.path = "x", .zone = std::move(zone), .history = budget}, settings, scratch_,
                 *this, now) {}

  Timeline::Source history() {
    return [this](HistoryCursor from) { return pipeline.read_history(from, now).value(); };
  }

  /// From a copy that is gone at once, so that a sanitizer sees any view that is kept.
  Driver& feed(std::string_view text) {
    const std::vector<char> copy(text.begin(), text.end());
    pipeline.receive({copy.data(), copy.size()}, now);
    return *this;
  }

  /// Silence, in which the pipeline is woken whenever it asks to be.
  Driver& wait(Duration time) {
    const Instant end = now.steady + time;
    for (Instant next; (next = pipeline.next_deadline(now).value_or(Instant::max())) <= end;) {
      sleep(std::chrono::ceil<Duration>(std::max(next, now.steady) - now.steady));
      pipeline.advance(now);
    }
    sleep(std::chrono::ceil<Duration>(end - now.steady));
    // The daemon also does so every ten minutes.
    if (time >= std::chrono::minutes(10)) pipeline.advance(now);
    return *this;
  }
  /// Time in which nothing wakes the pipeline.
  Driver& sleep(Duration time) {
    now = {now.wall + time, now.steady + time};
    return *this;
  }
  Driver& tick(std::string_view text) { return feed(text).wait(std::chrono::seconds(1)); }

  /// Stops, and returns a new one that has taken over, with the points that were not yet taken.
  std::unique_ptr<Driver> restart(const PipelineSettings& settings, Duration absence = {}) {
    const std::string saved = pipeline.save(now);
    pipeline.leave_to_successor();
    auto next = std::make_unique<Driver>(settings, nullptr, sleep(absence).now);
    next->points_ = take();
    next->times = times;
    next->pipeline.take_over(saved, absence > Duration::zero());
    return next;
  }

  /// The points since the last call, each as "name[tags] value" without the input's own path.
  Strings take() { return std::exchange(points_, {}); }
  Strings finish() {
    pipeline.end_of_writer(now);
    pipeline.close(now);
    return take();
  }

  /// The reason for each skipped line, in the order of their table.
  [[nodiscard]] Strings skips() const {
    Strings reasons;
    for (const auto& [reason, count] : pipeline.health().skips()) {
      reasons.insert(reasons.end(), count, std::string(reason));
    }
    return reasons;
  }
  [[nodiscard]] std::uint64_t warnings(std::string_view reason) const {
    const auto all = pipeline.health().warnings();
    const auto found = std::ranges::find(all, reason, &ReasonCount::reason);
    return found == all.end() ? 0 : found->count;
  }
  [[nodiscard]] std::ptrdiff_t times_logged(std::string_view phrase) const {
    return std::ranges::count_if(logged, [&](const auto& line) { return contains(line, phrase); });
  }

 private:
  ParseScratch scratch_;
  Strings points_;

 public:
  Moment now;
  std::vector<std::int64_t> times;  // of every point, in seconds after kStart
  Strings logged;
  std::string description;  // that --explain ends with
  Strings explanations;
  Windows* windows = nullptr;  // where to keep the windows too
  Pipeline pipeline;

 private:
  void log(log::Level /*level*/, std::string_view message) override {
    if (message != "x: its writer has left") logged.emplace_back(message);
  }
  void described(std::string_view yaml) override { description = yaml; }
  void explained(const Line& line, std::string_view meaning) override {
    if (line.number != 0) explanations.push_back(fmt::format("{} {}", line.number, meaning));
  }
  void send(std::shared_ptr<const ClosedWindow> window, Audience /*audience*/) override {
    const auto ours = MemoryScope::uncharged();
    const std::size_t before = points_.size();
    describe(*window, points_);
    times.insert(times.end(), points_.size() - before,
                 (window->time().time_since_epoch() - kStart).count());
    if (windows != nullptr) windows->push_back(std::move(window));
  }

  static void describe(const ClosedWindow& window, Strings& texts) {
    std::vector<Point> points;
    window.make_points(0, window.series().size(), points, SIZE_MAX);
    SeriesName series;
    for (const Point& point : points) {
      if (point.quantity->statistic.kind == Statistic::Kind::kHistogram) continue;
      window.catalog()->describe(point.series, series);
      std::string name = window.catalog()->aggregation();
      if (!series.path.empty()) name.append(".").append(series.path);
      name += point.suffix();
      if (name.starts_with('.')) name.erase(0, 1);
      for (const std::string_view tag : series.tags) name += fmt::format("[{}]", tag);
      texts.push_back(fmt::format("{}{}{}", name, name.empty() ? "" : " ", point.value.text()));
    }
  }
};

struct OwnBudget {
  HistoryBudget budget;
};
/// Keeps a history, under the default limits.
struct Remembering : OwnBudget, Driver {
  explicit Remembering(const std::string& yaml = {})
      : Driver(input_from(yaml), {}, {Timestamp(kStart), Instant(kStart)}, &budget) {
    budget.set_limits(std::chrono::minutes(15), 64 * kMiB, now.steady);
  }
};

inline Strings points_of(std::string_view text, const std::string& yaml = {}) {
  return Driver(yaml).feed(text).finish();
}

}  // namespace fifomux::test
