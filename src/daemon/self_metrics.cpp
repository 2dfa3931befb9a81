#include "daemon/self_metrics.hpp"

#include <deque>
#include <utility>

#include "metric/key.hpp"
#include "sink/outbox.hpp"

namespace fifomux {
namespace {

/// The points about inputs, or those about sinks. Each is tagged with its subject.
class SelfBatch {
 public:
  explicit SelfBatch(std::string subject) : tag_names_{std::move(subject), "reason"} {}

  void about(std::string_view name) { name_ = name; }
  void total(const char* what, std::uint64_t value, std::string_view reason = {}) {
    add(Statistic::Kind::kRunningTotal, what, value, reason);
  }
  void level(const char* what, std::uint64_t value) {
    add(Statistic::Kind::kLevel, what, value, {});
  }

  void send(const Origin& origin, Timestamp time, Sinks& sinks) const {
    sinks.send({&origin, tag_names_.front(), tag_names_, time, points_, true});
  }

 private:
  void add(Statistic::Kind kind, const char* what, std::uint64_t value, std::string_view reason) {
    const Quantity& quantity =
        quantities_.try_emplace(what, Quantity{{kind}, std::string(".") + what}).first->second;
    std::string& tags = tags_.emplace_back();
    append_key(tags, name_);
    if (!reason.empty()) append_key(tags, reason);
    points_.push_back({{}, tags, &quantity, nullptr, Number(value)});
  }

  std::vector<std::string> tag_names_;
  std::string name_;
  std::map<std::string_view, Quantity> quantities_;
  std::deque<std::string> tags_;
  std::vector<Point> points_;
};

void add_input(SelfBatch& batch, const Stream& stream, Instant now) {
  const InputHealth& health = stream.health();
  batch.total("bytes", stream.bytes());
  batch.total("rows", stream.rows());
  batch.total("blocks", stream.blocks());
  batch.level("series", stream.series());
  batch.total("tracer_drops", health.tracer_drops());
  batch.total("tracer_errors", health.tracer_errors());
  batch.level("seconds_since_block",
              static_cast<std::uint64_t>((now - stream.last_block()) / std::chrono::seconds(1)));
  for (const auto& [reason, count] : health.skips()) batch.total("skipped", count, reason);
  for (const auto& [reason, count] : health.notes()) batch.total("warnings", count, reason);
  if (health.discarded_bytes() > 0) batch.total("discarded_bytes", health.discarded_bytes());
}

void add_sink(SelfBatch& batch, const Sink& sink) {
  const Ledger& ledger = sink.ledger();
  batch.total("produced", ledger.produced());
  batch.total("sent", ledger.sent());
  batch.level("queued", ledger.queued());
  batch.total("dropped", ledger.dropped());
  batch.level("connected", sink.link().state == Link::State::kUp ? 1 : 0);
  if (const auto outbox = sink.outbox()) batch.level("spooled_bytes", outbox->spooled_bytes());
  for (const auto& [reason, count] : ledger.drops()) batch.total("drops", count, reason);
}

}  // namespace

void send_self_metrics(const Config& config, const Inputs& inputs, Sinks& sinks, const Loop& loop) {
  // The top level's source, prefix and tags, which no rule has a say in.
  Origin origin = resolve_top_level(config).origin;
  origin.path = "fifomux";
  std::erase_if(origin.tags, [](const Tag& tag) {
    return tag.name == "input" || tag.name == "sink" || tag.name == "reason";
  });

  SelfBatch of_inputs("input");
  std::string_view previous;
  const std::vector<NamedStream> streams = inputs.streams();
  for (const NamedStream& input : streams) {
    if (std::exchange(previous, input.name) == input.name) continue;
    of_inputs.about(input.name);
    add_input(of_inputs, *input.stream, loop.now());
  }
  // All are read before any is sent, so that they add up.
  SelfBatch of_sinks("sink");
  for (const Sink* sink : sinks.active()) {
    of_sinks.about(sink->ledger().name());
    add_sink(of_sinks, *sink);
  }
  const Timestamp time = std::chrono::floor<std::chrono::seconds>(loop.wall_time());
  of_inputs.send(origin, time, sinks);
  of_sinks.send(origin, time, sinks);
}

}  // namespace fifomux
