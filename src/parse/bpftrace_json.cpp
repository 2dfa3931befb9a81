#include "parse/bpftrace_json.hpp"

#ifdef FIFOMUX_HAVE_SIMDJSON
#include <simdjson.h>
#endif

namespace fifomux {

bool is_bpftrace_json(std::string_view line) {
  return take(line, "{") && trim_left(line).starts_with("\"type\"");
}

bool opens_dtrace_json(std::string_view text) {
  if (!take(text, "{")) return false;
  take(text, " ");
  return text.starts_with("\"dtrace\":") || text.starts_with("\"__version\":");
}

#ifdef FIFOMUX_HAVE_SIMDJSON

namespace {

using Element = simdjson::dom::element;
using Result = simdjson::simdjson_result<Element>;

/// New versions quote the integers that a double cannot hold.
std::optional<Number> json_number(const Result& result) {
  Element element;
  std::int64_t integer = 0;
  std::uint64_t large = 0;
  double real = 0;
  std::string_view text;
  if (result.error() != simdjson::SUCCESS) return std::nullopt;
  element = result.value_unsafe();
  if (element.get(integer) == simdjson::SUCCESS) return Number(integer);
  if (element.get(large) == simdjson::SUCCESS) return Number(large);
  if (element.get(real) == simdjson::SUCCESS && std::abs(real) < 1e30) return Number::real(real);
  if (element.get(text) == simdjson::SUCCESS && text.size() > 15) return Number::parse(text);
  return std::nullopt;
}

std::optional<MapStats> json_stats(Element value) {
  const auto count = json_number(value["count"]);
  const auto average = json_number(value["average"]);
  const auto total = json_number(value["total"]);
  if (!count || !average || !total) return std::nullopt;
  return MapStats{*count, *average, *total};
}

std::optional<Histogram> json_histogram(Element value) {
  simdjson::dom::array buckets;
  if (value.get(buckets) != simdjson::SUCCESS) return std::nullopt;
  Histogram histogram;
  for (const Element bucket : buckets) {
    const auto count = json_number(bucket["count"]);
    if (!count) return std::nullopt;
    Int128 low = json_number(bucket["min"]).value_or(Number(Bucket::kNoLow)).integer();
    Int128 high = json_number(bucket["max"]).value_or(Number(Bucket::kNoHigh)).integer();
    // Version 0.17 works out the bounds of hist() in 32 bits, and they wrap at 2G.
    if (low == INT32_MIN && high >= -1 && high <= 0) {
      low = Int128{1} << 31;
      high = 2 * low - 1;
    }
    const Bucket next{clamp_to_int64(low), clamp_to_int64(high), count->integer()};
    if (high < low || !histogram.ends_below(next)) return std::nullopt;
    histogram.add(next);
  }
  return histogram;
}

/// One line of JSON that holds a map.
class JsonMap {
 public:
  JsonMap(const Line& line, std::string_view type, MapWriter& maps, BlockFramer& framer)
      : line_(line), type_(type), maps_(maps), framer_(framer) {}

  /// Returns false if some value was no number.
  bool read(std::string_view name, Element value) {
    take(name, "@");
    framer_.end_block();
    simdjson::dom::object keyed;
    const bool keyless =
        value.get(keyed) != simdjson::SUCCESS || (type_ == "stats" && json_stats(value));
    bool understood = true;
    if (keyless) {
      understood = read_entry(name, std::nullopt, value);
    } else {
      for (const auto [keys, entry] : keyed) understood &= read_entry(name, keys, entry);
    }
    framer_.end_block();
    return understood;
  }

 private:
  bool read_entry(std::string_view name, std::optional<std::string_view> keys, Element value) {
    maps_.begin(name, keys, ",");
    if (type_ == "hist") {
      const auto histogram = json_histogram(value);
      if (!histogram) return false;
      maps_.add(*histogram);
      maps_.explain(line_, "histogram");
    } else if (const auto number = json_number(Element(value))) {
      maps_.add(line_, *number);
    } else if (const auto stats = json_stats(value)) {
      maps_.add(line_, *stats);
    } else {
      return false;
    }
    line_.text = {};  // an explanation shows the line once
    return true;
  }

  Line line_;
  std::string_view type_;
  MapWriter& maps_;
  BlockFramer& framer_;
};

}  // namespace

void read_bpftrace_json(const Line& line, MapWriter& maps, BlockFramer& framer, ParseReport& report,
                        std::string& printed) {
  // Shared by all inputs, since its buffers grow to the longest line.
  static thread_local simdjson::dom::parser parser;
  static thread_local std::string repaired;
  Result parsed = parser.parse(line.text.data(), line.text.size());
  if (parsed.error() == simdjson::UTF8_ERROR) {
    // One process name cut in mid-character must not cost the whole map.
    repaired.clear();
    append_legal(repaired, line.text, [](Character c) { return c.code != Character::kInvalid; });
    parsed = parser.parse(repaired);
  }
  Element document;
  std::string_view type;
  if (std::move(parsed).get(document) != simdjson::SUCCESS ||
      document["type"].get(type) != simdjson::SUCCESS) {
    return framer.skip(line, Skip::kBadJson);
  }

  std::string_view text;
  simdjson::dom::object data;
  if (type == "map" || type == "hist" || type == "stats") {
    if (document["data"].get(data) != simdjson::SUCCESS) return framer.skip(line, Skip::kBadJson);
    JsonMap map(line, type, maps, framer);
    bool understood = true;
    for (const auto [name, value] : data) understood &= map.read(name, value);
    if (!understood) report.skipped(line, Skip::kNoValue);
  } else if (type == "lost_events") {
    auto count = json_number(document["data"]["events"]);
    if (!count) count = json_number(document["count"]);
    const auto lost = static_cast<std::uint64_t>(count.value_or(Number(1)).integer());
    report.tracer_said(line, {Diagnostic::Kind::kDrops, lost});
  } else if (type.ends_with("error") || type == "errorf") {
    report.tracer_said(line, {Diagnostic::Kind::kError});
  } else if (document["data"].get(text) == simdjson::SUCCESS && type != "value") {
    printed += text;
  } else if (const auto value = json_number(document["data"]); value && type == "value") {
    printed += value->text() + '\n';
  } else if (type == "attached_probes" || type == "warnf") {
    report.explain(line, "banner");
  } else {
    report.skipped(line, Skip::kNoValue);
  }
}

#else

void read_bpftrace_json(const Line& line, MapWriter& /*maps*/, BlockFramer& framer,
                        ParseReport& /*report*/, std::string& /*printed*/) {
  framer.skip(line, Skip::kJsonLibrary);
}

#endif

}  // namespace fifomux
