// Steps of the clock, reloads, restarts and reboots, and what a receiver stores after them.

#include <fmt/format.h>

#include <cstdlib>
#include <ctime>
#include <map>
#include <random>
#include <set>

#include "base/wall_clock.hpp"
#include "metric/mark.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

using namespace std::chrono_literals;

/// A host whose tracer prints 1 at each tick, with the daemons that come and go on it.
class Host {
 public:
  /// How the open windows fare when the daemon stops.
  enum class Stop : std::uint8_t { kHeld, kPlain, kFollowed };

  Host(std::string yaml, Duration window) : yaml_(std::move(yaml)), window_(window) { start(); }

  void tick() {
    daemon_->feed("\n" + row("a", 1) + "\n");
    ++printed;
    ticks_.push_back(age_);
    if (ticks_.size() > 1) slowest_ = std::max(slowest_, age_ - ticks_[ticks_.size() - 2]);
    collect();
  }

  void wait(Duration time) {
    for (; time > 0s; time -= 100ms) {
      daemon_->wait(100ms);
      age_ += 100ms;
      shown_ = {shown_.wall + 100ms, shown_.steady + 100ms};
      collect();
      has_gone_back |= clock_.set(shown_).value_or(0s) < 0s;
      daemon_->now = clock_.now();
    }
  }

  void step_clock(Duration step) { shown_.wall += step; }

  void reload(std::string yaml, Duration window) {
    yaml_ = std::move(yaml);
    window_ = std::max(window_, window);
    has_had_chunks_ |= contains(yaml_, "chunks: 5");
    daemon_->pipeline.configure(settings(), daemon_->now);
    collect();
  }

  /// A reboot takes all with it but the taken seconds and the state of a followed file. Only that
  /// can carry an open window across.
  void restart(Stop how, bool reboots, Duration absence) {
    Pipeline& old = daemon_->pipeline;
    const Moment stopped = daemon_->now;
    old.advance(stopped);
    if (reboots && (how == Stop::kHeld || old.put_off())) how = Stop::kFollowed;
    std::string state;
    if (how == Stop::kFollowed) old.flush(stopped);
    if (how != Stop::kPlain || old.put_off()) {
      state = old.save(stopped);
    } else {
      old.close(stopped);
    }
    collect();
    const auto taken = old.taken_seconds();

    age_ += absence;
    shown_ = {shown_.wall + absence, reboots ? Instant(1s) : shown_.steady + absence};
    start(reboots ? std::nullopt : clock_.ride());
    has_gone_back |= daemon_->now.wall - absence < stopped.wall - 1s;
    Pipeline& next = daemon_->pipeline;
    if (!state.empty()) {
      REQUIRE(next.take_over(state, false));
    } else if (taken) {
      next.keep_clear_of(*taken);
    }
    collect();
  }

  /// By a receiver that keeps one point for each `step` seconds.
  [[nodiscard]] int stored(std::int64_t step) const {
    std::map<std::int64_t, int> slots;
    for (const auto& [second, value] : points_) {
      slots[(Driver::kStart.count() + second) / step] = value;
    }
    int total = 0;
    for (const auto& [slot, value] : slots) total += value;
    return total;
  }

  int printed = 0;
  int sent = 0;
  bool has_gone_back = false;  // and a daemon has followed it

 private:
  [[nodiscard]] ResolvedInput settings() const {
    return input_from("{sinks: [graphite://carbon], " + yaml_ + "}");
  }

  void start(std::optional<WallClock::Ride> ride = {}) {
    clock_ = WallClock(shown_, ride);
    daemon_ = std::make_unique<Driver>(settings(), nullptr, clock_.now());
  }

  void collect() {
    for (std::size_t at = 0; const std::string& point : daemon_->take()) {
      const std::int64_t second = daemon_->times[at++];
      const Duration lead = Driver::kStart + second * 1s - daemon_->now.wall.time_since_epoch();
      // Five ticks are as long as they take at the slowest pace, to the nearest second.
      REQUIRE(lead <= std::max(window_, has_had_chunks_ ? 5 * slowest_ + 500ms : 0ms));
      sent += points_.emplace_back(second, std::stoi(point.substr(2))).second;
    }
    daemon_->times.clear();
  }

  std::string yaml_;
  Duration window_;  // the longest so far
  bool has_had_chunks_ = contains(yaml_, "chunks: 5");
  Duration slowest_{};
  Duration age_{};
  std::vector<Duration> ticks_;
  Moment shown_{Timestamp(Driver::kStart) + 250ms, Instant(900h)};
  WallClock clock_{shown_};
  std::unique_ptr<Driver> daemon_;
  std::vector<std::pair<std::int64_t, int>> points_;
};

}  // namespace

TEST_CASE("totals are exact and at most a window ahead, whatever befalls the daemon or the clock") {
  struct Windows {
    const char* yaml;
    Duration length;
    std::int64_t step;  // of the receiver
  };
  const std::array<Windows, 5> kinds{{{"chunks: 1", 1s, 1},
                                      {"interval: 300ms", 1s, 1},
                                      {"interval: 5s", 5s, 5},
                                      {"interval: 60s", 60s, 60},
                                      {"chunks: 5", 5s, 1}}};
  int exact_runs = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto pick = [&](auto... choices) {
      return std::array<Duration, sizeof...(choices)>{choices...}[random() % sizeof...(choices)];
    };
    const bool changes_windows = seed % 4 == 0;
    Windows windows = kinds[seed % kinds.size()];
    const std::int64_t step = changes_windows ? 1 : windows.step;
    Host host(windows.yaml, windows.length);
    for (int event = 0; event < 80; ++event) {
      CAPTURE(event);
      const auto what = random() % 20;
      if (what < 4) {
        if (changes_windows) windows = kinds[random() % kinds.size()];
        const char* change = random() % 2 == 0 ? "top" : "max_series";
        host.reload(fmt::format("{}, {}: {}", windows.yaml, change, 2 + random() % 99),
                    windows.length);
      } else if (what < 9) {
        host.restart(static_cast<Host::Stop>(random() % 3), what == 8,
                     what == 8 ? 3s : pick(0ms, 200ms));
      } else if (what == 9 && seed % 3 != 0) {
        const Duration by = pick(5s, 1h, -5s, -90s, -1h);
        const bool lasts = seed % 3 == 1;
        host.step_clock(by);
        for (int tick = 0; tick < (lasts ? 65 : 3); ++tick) {
          host.tick();
          host.wait(1s);
          if (random() % 8 == 0) host.restart(static_cast<Host::Stop>(random() % 3), false, 0ms);
        }
        if (!lasts) host.step_clock(-by);
        host.wait(100ms);
      } else {
        host.tick();
        host.wait(pick(100ms, 900ms, 1s));
      }
    }
    for (int tick = 0; tick < 200; ++tick, host.wait(1s)) host.tick();
    // No input stays silent: all but the open window has gone.
    REQUIRE(host.printed - host.sent <= windows.length / 1s + 1);
    host.restart(Host::Stop::kPlain, false, 0s);
    REQUIRE(host.sent == host.printed);
    if (seed % 3 != 1) REQUIRE(!host.has_gone_back);
    if (host.has_gone_back) continue;
    REQUIRE(host.stored(step) == host.printed);
    ++exact_runs;
  }
  CHECK(exact_runs >= 200);
}

TEST_CASE("the wall clock follows a step only once it has lasted a minute") {
  const WallTime start{Driver::kStart};
  WallClock clock({start, Instant(0s)});
  CHECK(!clock.set({start + 1h + 1s, Instant(1s)}));
  CHECK(clock.now().wall == start + 1s);
  CHECK(!clock.set({start + 4s + 20ms, Instant(4s)}));
  CHECK(clock.now().wall == start + 4s + 20ms);

  CHECK(!clock.set({start - 1h + 10s + 20ms, Instant(10s)}));
  CHECK(!clock.set({start - 1h + 69s + 20ms, Instant(69s)}));
  CHECK(clock.now().wall == start + 69s + 20ms);
  CHECK(clock.set({start - 1h + 70s + 20ms, Instant(70s)}) == -1h);
  CHECK(clock.now().wall == start - 1h + 70s + 20ms);
}

TEST_CASE("after a reboot, a backlog has the times of its marks, or else times that have passed") {
  const ResolvedInput settings = input_from("{sinks: [graphite://carbon], stat: [sum, rate]}");
  const bool has_marks = GENERATE(false, true);
  const auto tick = [&](int second) {
    const WallTime time = Timestamp(Driver::kStart + second * 1s);
    return (has_marks ? mark::line_of(mark::Time{time, 1, second}) : "") + "\n" + row("a", 5) +
           "\n";
  };
  Driver before(settings, nullptr, {Timestamp(Driver::kStart), Instant(900h)});
  for (int second = 0; second < 5; ++second) before.tick(tick(second));
  Driver after(settings, nullptr, {Timestamp(Driver::kStart + 8s) + 500ms, Instant(2s)});
  REQUIRE(after.pipeline.take_over(before.pipeline.save(before.now), true));
  const Strings points = after.tick(tick(5) + tick(6) + tick(7) + tick(8)).take();
  CHECK(std::ranges::count(points, "a 5") == 4);
  CHECK(std::ranges::count(points, "a.rate 5") == 4);
  CHECK(after.times == std::vector<std::int64_t>{5, 5, 6, 6, 7, 7, 8, 8});
}

TEST_CASE("a runner whose clock is set back is followed") {
  Driver input("{sinks: [graphite://carbon], interval: 2s}");
  for (int second = 0; second < 12; ++second) {
    const WallTime time = input.now.wall - (second < 4 ? 0h : 1h);
    input.tick(mark::line_of(mark::Time{time, 1, second}) + "\n" + row("a", 1) + "\n");
  }
  CHECK(input.take() == Strings(6, "a 2"));
}

TEST_CASE("hourly rows keep apart in the hour that autumn repeats") {
  ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  ::tzset();
  const bool is_column = GENERATE(false, true);
  std::string text = is_column ? "TIME                 COMM  COUNT  BYTES\n" : "";
  for (const int hour : {1, 2, 2, 3}) {
    text +=
        fmt::format("2026-10-25 {:02}:30:00{}\n", hour, is_column ? "  sh    1      2" : "\nsh 1");
  }
  Driver input("{clock: input, sinks: [graphite://carbon]}");
  input.feed(text).finish();
  const std::set<std::int64_t> times(input.times.begin(), input.times.end());
  const std::int64_t first = *times.begin();
  CHECK(times == std::set<std::int64_t>{first, first + 3600, first + 7200, first + 10800});
  ::unsetenv("TZ");
  ::tzset();
}

TEST_CASE("by the tracer's times too, a silent aggregation lets go of its series") {
  Driver input(GENERATE("clock: input", "{clock: input, interval: 1m}"));
  input.tick("2027-01-15T08:00:00Z\n@a[x]: 1\n@b[x]: 1\n");
  for (int hour = 9; hour <= 11; ++hour) {
    input.tick(fmt::format("2027-01-15T{:02}:00:00Z\n@a[x]: 1\n", hour));
  }
  CHECK(input.pipeline.series() == 1);
  CHECK(input.wait(2h).pipeline.series() == 0);
  CHECK(std::ranges::count(input.take(), "a.x 1") == 4);
}

TEST_CASE("no rate is measured from our time to the first that the tracer prints") {
  Driver input("{clock: input, stat: rate}");
  input.tick("\na 10\n")
      .tick("2027-01-15T08:01:40Z\n\na 10\n")
      .tick("2027-01-15T08:01:42Z\n\na 10\n");
  CHECK(input.finish() == Strings{"a.rate 5"});
}

}  // namespace fifomux::test
