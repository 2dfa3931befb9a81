#include "daemon/self_metrics.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "config/resolve.hpp"

namespace fifomux {
namespace {

/// The points about inputs, or those about sinks. Each is a series of its own, tagged with its
/// subject, and is forgotten with this one window.
class SelfMetrics final : public SeriesCatalog,
                          public ClosedWindow,
                          public std::enable_shared_from_this<SelfMetrics> {
 public:
  SelfMetrics(const Origin& origin, const std::string& subject, Timestamp time, Freshness freshness)
      : SeriesCatalog(std::make_shared<Input>(Input{origin, Quota()}), subject,
                      {subject, "reason"}),
        time_(time),
        freshness_(freshness) {
    input().quota.set_limits(UINT32_MAX, 0);
  }

  void about(std::string_view name) { subjects_.emplace_back(name); }
  /// `reason` must be a literal, or last as long.
  void total(const char* what, std::uint64_t value, std::string_view reason = {}) {
    add(Statistic::Kind::kRunningTotal, what, value, reason);
  }
  void level(const char* what, std::uint64_t value) {
    add(Statistic::Kind::kLevel, what, value, {});
  }

  void describe(SeriesId id, SeriesName& name) const override {
    const Count& count = counts_[id];
    name = {.tags = {subjects_[count.subject]},
            .fixed_tags = origin().tags,
            .quantities = {count.quantity, 1}};
    if (!count.reason.empty()) name.tags.push_back(count.reason);
  }

  [[nodiscard]] std::shared_ptr<const SeriesCatalog> catalog() const override {
    return shared_from_this();
  }
  [[nodiscard]] Timestamp time() const override { return time_; }
  [[nodiscard]] Freshness freshness() const override { return freshness_; }
  [[nodiscard]] std::span<const SeriesId> series() const override { return ids_; }
  std::size_t make_points(std::size_t first, std::size_t count, std::vector<Point>& points,
                          std::size_t /*enough*/) const override {
    for (const SeriesId id : series().subspan(first, count)) {
      points.push_back(
          {.series = id, .quantity = counts_[id].quantity, .value = Number(counts_[id].value)});
    }
    return count;
  }
  [[nodiscard]] std::span<const SeriesId> forgotten() const override { return ids_; }
  [[nodiscard]] bool has_stacks() const override { return false; }
  [[nodiscard]] Bytes memory() const override { return std::span(counts_).size_bytes(); }

 private:
  struct Count {
    std::size_t subject;
    std::string_view reason;
    const Quantity* quantity;
    std::uint64_t value;
  };

  void add(Statistic::Kind kind, const char* what, std::uint64_t value, std::string_view reason) {
    const Quantity& quantity =
        quantities_.try_emplace(what, Quantity{{kind}, std::string(".") + what}).first->second;
    ids_.push_back(static_cast<SeriesId>(counts_.size()));
    counts_.push_back({subjects_.size() - 1, reason, &quantity, value});
  }

  Timestamp time_;
  Freshness freshness_;
  std::vector<std::string> subjects_;
  std::map<std::string_view, Quantity> quantities_;
  std::vector<Count> counts_;
  std::vector<SeriesId> ids_;
};

void add_input(SelfMetrics& counts, const Pipeline& pipeline, Instant now) {
  const Health& health = pipeline.health();
  counts.total("bytes", pipeline.bytes());
  counts.total("rows", pipeline.rows());
  counts.total("blocks", pipeline.blocks());
  counts.level("series", pipeline.series());
  counts.total("tracer_drops", health.tracer_drops());
  counts.total("tracer_errors", health.tracer_errors());
  counts.level("seconds_since_block",
               static_cast<std::uint64_t>((now - pipeline.liveness().last_block()) /
                                          std::chrono::seconds(1)));
  counts.level("up", pipeline.liveness().is_up(now) ? 1 : 0);
  if (pipeline.has_runner() || pipeline.liveness().failures() > 0) {
    counts.total("tracer_failures", pipeline.liveness().failures());
    counts.total("lost_ticks", health.lost_ticks());
  }
  for (const auto& [reason, count] : health.skips()) counts.total("skipped", count, reason);
  for (const auto& [reason, count] : health.warnings()) counts.total("warnings", count, reason);
  if (health.discarded_bytes() > 0) counts.total("discarded_bytes", health.discarded_bytes());
}

void add_sink(SelfMetrics& counts, const Sink& sink) {
  const Ledger& ledger = sink.ledger();
  counts.total("produced", ledger.produced());
  counts.total("sent", ledger.sent());
  counts.level("queued", ledger.queued());
  counts.total("dropped", ledger.dropped());
  counts.level("connected", sink.link().state == Link::State::kUp ? 1 : 0);
  if (const auto delivery = sink.delivery()) counts.level("spooled_bytes", delivery->spooled);
  for (const auto& [reason, count] : ledger.drops()) counts.total("drops", count, reason);
}

}  // namespace

void send_self_metrics(const Config& config, const Inputs& inputs, Sinks& sinks, const Loop& loop) {
  // The top level's source, prefix and tags, which no rule has a say in.
  Origin origin = resolve_top_level(config).origin;
  origin.path = "fifomux";
  std::erase_if(origin.tags, [](const Tag& tag) {
    return tag.name == "input" || tag.name == "sink" || tag.name == "reason";
  });

  const Timestamp time = loop.this_second();
  const ClosedWindow::Freshness freshness{
      .lasts = std::max<Duration>(3 * config.daemon.self_metrics, std::chrono::seconds(10))};
  const auto of_inputs = std::make_shared<SelfMetrics>(origin, "input", time, freshness);
  std::string_view previous;
  const std::vector<NamedStream> streams = inputs.streams();
  for (const NamedStream& input : streams) {
    if (std::exchange(previous, input.name) == input.name) continue;
    of_inputs->about(input.name);
    add_input(*of_inputs, input.stream->pipeline(), loop.now());
  }
  // All are read before any is sent, so that they add up.
  const auto of_sinks = std::make_shared<SelfMetrics>(origin, "sink", time, freshness);
  for (const Sink* sink : sinks.active()) {
    of_sinks->about(sink->ledger().name());
    add_sink(*of_sinks, *sink);
  }
  sinks.send(of_inputs);
  sinks.send(of_sinks);
}

}  // namespace fifomux
