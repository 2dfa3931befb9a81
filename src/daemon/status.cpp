#include "daemon/status.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "base/json.hpp"
#include "config/resolve.hpp"

namespace fifomux {
namespace {

constexpr const char* kNeverText = "never received data";

const char* state_name(Link::State state) {
  switch (state) {
    case Link::State::kUp: return "up";
    case Link::State::kStalled:
    case Link::State::kDown: return "down";
    case Link::State::kClosed: return "closed";
    case Link::State::kConnecting: break;
  }
  return "idle";
}

std::uint64_t skipped_lines(const Health& health) {
  std::uint64_t total = 0;
  for (const auto& skip : health.skips()) total += skip.count;
  return total;
}

std::string age_text(const Pipeline& pipeline, Instant now) {
  if (pipeline.bytes() == 0) return kNeverText;
  if (pipeline.blocks() == 0) return "no row yet";
  const auto age = (now - pipeline.liveness().last_block()) / std::chrono::seconds(1);
  if (age < 120) return fmt::format("{}s ago", age);
  return age < 7200 ? fmt::format("{}m ago", age / 60) : fmt::format("{}h ago", age / 3600);
}

const char* writer_name(Liveness::Writer writer) {
  switch (writer) {
    case Liveness::Writer::kNone: return "none";
    case Liveness::Writer::kPresent: return "present";
    case Liveness::Writer::kRunning: return "running";
    case Liveness::Writer::kEnded: return "ended";
    case Liveness::Writer::kUnknown: break;
  }
  return "unknown";
}

/// The input's state in one word. If several apply, the worst is chosen.
const char* state_text(const Liveness& liveness, Instant now) {
  if (liveness.is_failing(now)) return "failed";
  if (liveness.is_stale(now)) return "stale";
  if (liveness.writer() == Liveness::Writer::kNone) return "closed";
  return liveness.writer() == Liveness::Writer::kEnded ? "ended" : "up";
}

bool is_healthy(const Pipeline& pipeline, Instant now) {
  const bool yields_no_rows = pipeline.health().yields_no_rows() && pipeline.rows() == 0;
  return !yields_no_rows && !pipeline.liveness().is_failing(now) &&
         !pipeline.liveness().is_stale(now);
}

std::string memory_text(Bytes size) {
  return size < 10 * kMiB ? fmt::format("{}K", size / kKiB) : fmt::format("{}M", size / kMiB);
}

/// The columns from `first_number` up to the last but one are numbers, and are set to the right.
std::string lay_out(const std::vector<std::vector<std::string>>& table, std::size_t first_number) {
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      text += i < first_number ? fmt::format("{:<{}}  ", row[i], widths[i])
                               : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    text += row.back() + '\n';
  }
  return text;
}

std::string sink_json(const Sink& sink) {
  const Ledger& ledger = sink.ledger();
  return JsonObject()
      .text("name", ledger.name())
      .text("state", state_name(sink.link().state))
      .text_or_null("last_error", sink.link().error)
      .count("produced", ledger.produced())
      .count("sent", ledger.sent())
      .count("queued", ledger.queued())
      .count("dropped", ledger.dropped())
      .counts("dropped_by_reason", ledger.drops())
      .count("spooled_bytes", sink.delivery().value_or(Delivery()).spooled)
      .str();
}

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

bool Status::healthy() const {
  const auto is_down = [](const Sink* sink) { return sink->link().is_failing(); };
  // A zone is not trusted, so it cannot make the host look unhealthy.
  const auto is_unhealthy = [this](const NamedStream& input) {
    return input.zone.empty() && !is_healthy(input.stream->pipeline(), now_);
  };
  return !inputs_.is_failing() && std::ranges::none_of(sinks_, is_down) &&
         std::ranges::none_of(streams_, is_unhealthy);
}

Status::Table Status::input_table() const {
  Table table{{"INPUT", "SOURCE", "FORMAT", "STATE", "ROWS/S", "SERIES", "SKIPPED", "DROPS",
               "MEMORY", "LAST BLOCK"}};
  for (const auto& [name, zone, stream] : streams_) {
    const Pipeline& pipeline = stream->pipeline();
    table.push_back(
        {log::printable(name), log::printable(pipeline.origin().source),
         format_name(pipeline.format()), state_text(pipeline.liveness(), now_),
         fmt::format("{:.1f}", pipeline.rows_per_second(now_)), std::to_string(pipeline.series()),
         std::to_string(skipped_lines(pipeline.health())),
         std::to_string(pipeline.health().tracer_drops()), memory_text(pipeline.memory()),
         pipeline.refusal().empty() ? age_text(pipeline, now_) : "not sent"});
  }
  return table;
}

std::string Status::input_rows() const {
  std::string text;
  for (auto& row : input_table()) {
    if (row.back() == kNeverText) row.back() = "no data";
    // A screen of 80 columns has no room for the memory, nor for both the format and the state.
    row.erase(row.end() - 2);
    row.erase(row.begin() + 2);
    text += fmt::format("{}\n", fmt::join(row, "\t"));
  }
  return text;
}

std::string Status::tables() const {
  Table sinks{{"SINK", "STATE", "SENT", "QUEUED", "DROPPED", "LAST ERROR"}};
  for (const Sink* sink : sinks_) {
    const Ledger& ledger = sink->ledger();
    sinks.push_back({ledger.name(), state_name(sink->link().state), std::to_string(ledger.sent()),
                     std::to_string(ledger.queued()), std::to_string(ledger.dropped()),
                     sink->link().error.empty() ? "-" : log::printable(sink->link().error)});
  }
  std::string remarks;
  const auto remark = [&](const std::string& text) { remarks += log::printable(text) + '\n'; };
  std::map<std::string, std::vector<std::string_view>> by_describer;
  for (const auto& [name, zone, stream] : streams_) {
    const Pipeline& pipeline = stream->pipeline();
    if (pipeline.rows() > 0) by_describer[pipeline.described_by()].push_back(name);
    if (const std::string end = pipeline.liveness().last_end(); !end.empty()) {
      const bool has_new = pipeline.liveness().writer() == Liveness::Writer::kRunning;
      remark(fmt::format("{}: its {} tracer {}", name, has_new ? "previous" : "last", end));
    }
    if (const std::string& words = pipeline.liveness().complaint(); !words.empty()) {
      remark(fmt::format("{}: its tracer says: {}", name, words));
    }
    if (const std::uint64_t ticks = pipeline.health().lost_ticks(); ticks > 0) {
      remark(fmt::format("{}: ticks that its fifomux-run has dropped: {}", name, ticks));
    }
    if (const auto skip = pipeline.health().last_skip()) {
      remark(fmt::format("{}: last skipped {}: {}", name, log::excerpt(skip->line),
                         reason_for(skip->why).why));
    }
  }
  for (const auto& [describer, names] : by_describer) {
    remark(fmt::format("described by {}: {}", describer, fmt::join(names, ", ")));
  }
  for (const std::string& problem : problems_) remark(problem);
  for (const std::string& rule : inputs_.unused_rules()) remark(rule);
  return lay_out(input_table(), 4) + '\n' + lay_out(sinks, 2) +
         (remarks.empty() ? "" : '\n' + remarks);
}

std::string Status::input_json(const NamedStream& input) const {
  const Pipeline& pipeline = input.stream->pipeline();
  const Health& health = pipeline.health();
  const Liveness& liveness = pipeline.liveness();
  const auto skip = health.last_skip();
  const std::chrono::duration<double> age = now_ - liveness.last_block();
  return JsonObject()
      .text("name", input.name)
      .text("path", pipeline.path())
      .text("source", pipeline.origin().source)
      .text_or_null("zone", input.zone)
      .text("format", format_name(pipeline.format()))
      .text_or_null("described_by", pipeline.described_by())
      .text_or_null("not_sent", pipeline.refusal())
      .flag("healthy", is_healthy(pipeline, now_))
      .flag("up", liveness.is_up(now_))
      .flag("stale", liveness.is_stale(now_))
      .text("writer", writer_name(liveness.writer()))
      .text_or_null("last_end", liveness.last_end())
      .text_or_null("complaint", liveness.complaint())
      .count("tracer_failures", liveness.failures())
      .count("lost_ticks", health.lost_ticks())
      .count("bytes", pipeline.bytes())
      .count("rows", pipeline.rows())
      .count("blocks", pipeline.blocks())
      .raw("rows_per_second", fmt::format("{:.1f}", pipeline.rows_per_second(now_)))
      .count("series", pipeline.series())
      .count("memory_bytes", pipeline.memory())
      .count("skipped", skipped_lines(health))
      .counts("skipped_by_reason", health.skips())
      .raw("last_skipped", skip ? JsonObject()
                                      .text("line", skip->line)
                                      .text("reason", reason_for(skip->why).name)
                                      .str()
                                : "null")
      .counts("warnings", health.warnings())
      .count("discarded_bytes", health.discarded_bytes())
      .count("since_boot_values", health.values_since_boot())
      .count("tracer_drops", health.tracer_drops())
      .count("tracer_errors", health.tracer_errors())
      .raw("seconds_since_block",
           pipeline.blocks() == 0 ? "null" : fmt::format("{:.1f}", age.count()))
      .str();
}

std::string Status::json() const {
  std::vector<std::string> inputs;
  std::vector<std::string> sinks;
  std::vector<std::string> problems;
  for (const NamedStream& input : streams_) inputs.push_back(input_json(input));
  for (const Sink* sink : sinks_) sinks.push_back(sink_json(*sink));
  for (const std::string& problem : problems_) {
    append_json(problems.emplace_back(), problem);
  }
  std::vector<std::string> rules;
  for (const std::string& rule : inputs_.unused_rules()) append_json(rules.emplace_back(), rule);
  const auto array = [](const std::vector<std::string>& items) {
    return fmt::format("[{}]", fmt::join(items, ","));
  };
  return JsonObject()
             .flag("healthy", healthy())
             .raw("inputs", array(inputs))
             .raw("sinks", array(sinks))
             .raw("problems", array(problems))
             .raw("unused_rules", array(rules))
             .str() +
         '\n';
}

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
