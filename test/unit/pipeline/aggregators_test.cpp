// A file that goes to both standard output and a network sink has an aggregator for each.

#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"

namespace fifomux::test {
namespace {

/// The points that local sinks get of a file, each as "SECOND VALUE".
class LocalPoints final : private PipelineOutput {
 public:
  static Strings of(std::string_view text, const std::string& yaml) {
    const Moment now{Timestamp(Driver::kStart), Instant(Driver::kStart)};
    LocalPoints output;
    ParseScratch scratch;
    Pipeline file({.kind = InputKind::kFile, .path = "x"}, input_from(yaml), scratch, output, now);
    file.receive(text, now);
    file.end_of_writer(now);
    file.close(now);
    return output.points_;
  }

 private:
  void send(std::shared_ptr<const ClosedWindow> window, Audience audience) override {
    if (audience == Audience::kNetworkSinks) return;
    std::vector<Point> points;
    window->make_points(0, window->series().size(), points, SIZE_MAX);
    const auto second = (window->time().time_since_epoch() - Driver::kStart).count();
    for (const Point& point : points) {
      points_.push_back(fmt::format("{} {}", second, point.value.text()));
    }
  }
  void log(log::Level /*level*/, std::string_view /*message*/) override {}
  void described(std::string_view /*yaml*/) override {}
  void explained(const Line& /*line*/, std::string_view /*meaning*/) override {}

  Strings points_;
};

}  // namespace

TEST_CASE("standard output has a file's printed times, with a network sink beside it or not") {
  const std::string sinks = GENERATE("[stdout]", "[stdout, graphite://carbon]");
  CHECK(LocalPoints::of("2027-01-15T08:00:05Z\n\na 1\n\na 2\n2027-01-15T08:00:06Z\n\na 4\n",
                        "{clock: input, sinks: " + sinks + "}") == Strings{"5 1", "5 2", "6 4"});
}

TEST_CASE("and it has no rate across ticks that were lost") {
  const std::string sinks = GENERATE("[stdout]", "[stdout, graphite://carbon]");
  const std::string text = "2027-01-15T08:00:05Z\n\na 1\n\n2027-01-15T08:00:06Z\n\na 2\n\n" +
                           mark::line_of(mark::Lost{.ticks = 1, .lines = 4}) +
                           "2027-01-15T08:00:08Z\n\na 4\n\n2027-01-15T08:00:09Z\n\na 8\n\n";
  CHECK(LocalPoints::of(text, "{clock: input, stat: rate, sinks: " + sinks + "}") ==
        Strings{"6 2", "9 8"});
}

}  // namespace fifomux::test
