#include "parse/tracers/bpftrace_json.hpp"

#ifdef FIFOMUX_HAVE_SIMDJSON
#include <simdjson.h>
#endif

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/memory.hpp"
#include "base/words.hpp"
#include "parse/cells/histogram_builder.hpp"
#include "parse/recognise/infer_layout.hpp"
#include "parse/tracers/bpftrace.hpp"

namespace fifomux::bpftrace {

bool is_json(std::string_view line) {
  return take(line, "{") && trim_left(line).starts_with("\"type\"");
}

bool is_json_printf(std::string_view line) { return contains(line.substr(0, 20), "printf"); }

std::string_view without_rows(std::string_view line) {
  const std::size_t name = line.find("{\"@");
  const std::size_t rows = name == kNowhere ? kNowhere : line.find("\": {\"", name);
  return rows == kNowhere ? line : line.substr(0, rows + 4);
}

#ifdef FIFOMUX_HAVE_SIMDJSON

namespace {

constexpr std::string_view kBrokenEscape = "\\uffffff";

/// bpftrace writes each byte above 127 as that escape and two more digits.
void append_with_bytes(std::string& out, std::string_view line) {
  for (std::size_t at = line.find(kBrokenEscape); at != kNowhere; at = line.find(kBrokenEscape)) {
    out += line.substr(0, at);
    line.remove_prefix(at + kBrokenEscape.size());
    const std::string_view digits = line.substr(0, 2);
    unsigned byte = '_';
    std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
    out += static_cast<char>(byte < 0x80 ? '_' : byte);
    line.remove_prefix(digits.size());
  }
  out += line;
}

using Element = simdjson::dom::element;
using Result = simdjson::simdjson_result<Element>;

/// New versions quote the integers that a double cannot hold.
std::optional<Number> unusual_number(Element element) {
  std::uint64_t large = 0;
  double real = 0;
  std::string_view text;
  if (element.get(large) == simdjson::SUCCESS) return Number(large);
  if (element.get(real) == simdjson::SUCCESS && std::abs(real) < 1e30) {
    // By way of its shortest text, so that it is as exact as a decimal in a row.
    return Number::parse(fmt::format("{}", real)).value_or(Number::real(real));
  }
  if (element.get(text) == simdjson::SUCCESS && text.size() > 15) return Number::parse(text);
  return std::nullopt;
}

[[gnu::always_inline]] inline std::optional<Number> json_number(Element element) {
  std::int64_t integer = 0;
  return element.get(integer) == simdjson::SUCCESS ? Number(integer) : unusual_number(element);
}

std::optional<Number> json_number(const Result& result) {
  return result.error() == simdjson::SUCCESS ? json_number(result.value_unsafe()) : std::nullopt;
}

std::optional<Stats> json_stats(Element value) {
  const auto count = json_number(value["count"]);
  const auto average = json_number(value["average"]);
  const auto total = json_number(value["total"]);
  if (!count || !average || !total) return std::nullopt;
  return Stats{*count, *average, *total};
}

std::optional<Histogram> json_histogram(Element value, Bytes max_line) {
  simdjson::dom::array buckets;
  if (value.get(buckets) != simdjson::SUCCESS) return std::nullopt;
  HistogramBuilder builder(max_line);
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
    if (high < low || !builder.add(LabelledCount::of(next))) return std::nullopt;
  }
  return builder.take();
}

/// Writes the entries of the maps in one line. Each map is one block.
class MapReader {
 public:
  MapReader(const Line& line, std::string_view type, ReadContext& context)
      : line_(line),
        is_histogram_(type == "hist"),
        is_stats_(type == "stats"),
        has_escapes_(line.text.find('\\') != kNowhere),
        context_(context) {}

  /// Returns false if some value was no number.
  bool read(std::string_view name, Element value) {
    take(name, "@");
    name_ = name;
    context_.out.end_block();
    simdjson::dom::object keyed;
    bool understood = true;
    if (value.get(keyed) != simdjson::SUCCESS || (is_stats_ && json_stats(value))) {
      understood = write_entry({}, value);
    } else {
      for (const auto [keys, entry] : keyed) understood &= read_entry(keys, entry);
    }
    write_gathered();
    context_.out.end_block();
    return understood;
  }

 private:
  bool read_entry(std::string_view keys, Element value) {
    const auto number = is_histogram_ ? std::nullopt : json_number(value);
    if (context_.settings.ignore && is_ignored(*context_.settings.ignore, keys, number)) {
      return true;
    }
    if (!number || (has_escapes_ && keys.find('\n') != kNowhere)) {
      write_gathered();
      return write_entry(read_key(keys, ",", context_).key(), value);
    }
    if (keys.find(',') == kNowhere) {
      gather({&keys, 1});
    } else {
      const Fields parts = split_keys(keys, ",");
      gather({parts.data(), parts.size()});
    }
    values_.push_back(*number);
    return true;
  }

  /// As a row of the text format, or as it stands in the line.
  bool is_ignored(const Pattern& pattern, std::string_view keys,
                  const std::optional<Number>& number) {
    const std::string value = number ? number->text() : "";
    const bool matches =
        pattern.found_in(
            fmt::format("@{}[{}]: {}", name_, fmt::join(split_keys(keys, ","), ", "), value)) ||
        pattern.found_in(fmt::format("\"{}\": {}", keys, value));
    if (!matches) return false;
    write_gathered();
    context_.report.explain(take_line(), "ignored row");
    return true;
  }

  void gather(std::span<const std::string_view> parts) {
    if (parts.size() != layout_.roles.size() || values_.size() == RowScanner::kMostRows) {
      write_gathered();
      layout_ = layout_of_keys(parts.size(), context_.settings);
    }
    context_.scanner.gather(parts);
  }

  void write_gathered() {
    if (values_.empty()) return;
    context_.out.add_rows(
        {.shape = Shape::kMap, .aggregation = name_},
        {context_.scanner.take_gathered(layout_).rows.keys, 1, std::span<const Number>(values_)},
        take_line());
    values_.clear();
  }

  bool write_entry(Key key, Element value) {
    if (is_histogram_) {
      const auto histogram = json_histogram(value, context_.settings.max_line);
      if (!histogram) return false;
      write_histogram(name_, key, *histogram, context_);
      explain_histogram(take_line(), name_, key, context_.report);
    } else if (const auto number = json_number(value)) {
      context_.out.add_row({.shape = Shape::kMap, .aggregation = name_}, key, {&*number, 1},
                           take_line());
    } else if (const auto stats = json_stats(value)) {
      write_stats(name_, key, *stats, take_line(), context_);
    } else {
      return false;
    }
    return true;
  }

  /// An explanation shows the text of the line only once.
  Line take_line() { return {std::exchange(line_.text, {}), line_.number}; }

  Line line_;
  bool is_histogram_;
  bool is_stats_;
  bool has_escapes_;  // without which no key holds the newlines of a stack
  std::string_view name_;
  ReadContext& context_;
  Layout layout_;               // of the keys that the scanner has gathered
  std::vector<Number> values_;  // of those keys
};

/// simdjson makes room for the worst text of that size, and touches only about this much of it.
Bytes memory_to_parse(std::string_view json) {
  constexpr Bytes kShort = 64 * kKiB;
  constexpr Bytes kPerToken = 24;
  if (json.size() < kShort) return 0;
  const auto begins_token = [](char c) { return c == ',' || c == ':' || c == '[' || c == '{'; };
  return 2 * json.size() +
         kPerToken * static_cast<Bytes>(std::ranges::count_if(json, begins_token));
}

Result parse_uncharged(simdjson::dom::parser& parser, std::string_view json) {
  const auto shared = MemoryScope::uncharged();
  return parser.parse(json.data(), json.size());
}

}  // namespace

struct JsonReader::Buffers {
  simdjson::dom::parser parser;
  std::string decoded;
  std::string repaired;
};

void JsonReader::read(const Line& line, ReadContext& context, JsonStream& stream) {
  longest_line_ = std::max<Bytes>(longest_line_, line.text.size());
  if (!buffers_) buffers_ = std::make_unique<Buffers>();
  auto& [parser, decoded, repaired] = *buffers_;
  ParseReport& report = context.report;
  std::string_view json = line.text;
  if (contains(json, kBrokenEscape)) {
    // From version 0.24, writing that escape leaves the stream in hexadecimal for good.
    stream.may_be_hexadecimal = true;
    decoded.clear();
    append_with_bytes(decoded, json);
    json = decoded;
  }
  const bool is_histogram = contains(json.substr(0, 20), "\"hist\"");
  if (is_histogram && stream.may_be_hexadecimal) return context.out.skip(line, Skip::kHexJson);
  const MemoryCharge charge(memory_to_parse(json));
  Result parsed = parse_uncharged(parser, json);
  // We may have started reading after the escape. A number such as 1a then reveals the hexadecimal,
  // though one such as 64 does not.
  stream.may_be_hexadecimal |= is_histogram && parsed.error() == simdjson::NUMBER_ERROR;
  if (parsed.error() == simdjson::UTF8_ERROR) {
    // One process name cut in mid-character must not cost the whole map.
    repaired.clear();
    append_legal(repaired, json, [](Character c) { return c.code != Character::kInvalid; });
    parsed = parse_uncharged(parser, repaired);
  }
  if (parsed.error() == simdjson::MEMALLOC) throw std::bad_alloc();
  Element document;
  std::string_view type;
  if (std::move(parsed).get(document) != simdjson::SUCCESS ||
      document["type"].get(type) != simdjson::SUCCESS) {
    return context.out.skip(line, Skip::kBadJson);
  }

  std::string_view text;
  simdjson::dom::object data;
  if (type == "map" || type == "hist" || type == "stats") {
    if (document["data"].get(data) != simdjson::SUCCESS) {
      return context.out.skip(line, Skip::kBadJson);
    }
    MapReader maps(line, type, context);
    bool understood = true;
    for (const auto [name, value] : data) understood &= maps.read(name, value);
    if (!understood) report.skipped(line, Skip::kNoValue);
  } else if (type == "tseries") {
    context.out.skip(line, Skip::kTimeSeries);
  } else if (type == "lost_events") {
    auto count = json_number(document["data"]["events"]);
    if (!count) count = json_number(document["count"]);
    const auto lost = static_cast<std::uint64_t>(count.value_or(Number(1)).integer());
    report.tracer_said(line, {Diagnostic::Kind::kDrops, lost});
  } else if (type.ends_with("error") || type == "errorf") {
    report.tracer_said(line, {Diagnostic::Kind::kError});
  } else if (document["data"].get(text) == simdjson::SUCCESS && type != "value") {
    stream.printed += text;
  } else if (const auto value = json_number(document["data"]); value && type == "value") {
    stream.printed += value->text() + '\n';
  } else if (type == "attached_probes" || type == "warnf") {
    report.explain(line, "banner");
  } else {
    report.skipped(line, Skip::kNoValue);
  }
}

#else

struct JsonReader::Buffers {};

void JsonReader::read(const Line& line, ReadContext& context, JsonStream& /*stream*/) {
  context.out.skip(line, Skip::kJsonLibrary);
}

#endif

JsonReader::JsonReader() = default;
JsonReader::~JsonReader() = default;

void JsonReader::trim(Bytes longest) {
  if (longest_line_ <= longest) return;
  longest_line_ = 0;
  buffers_.reset();
}

}  // namespace fifomux::bpftrace
