#include "parse/bpftrace.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "metric/key.hpp"
#include "parse/row_run.hpp"

namespace fifomux {
namespace {

bool is_name_char(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// A bound such as `64`, `-8` or `4K`.
std::optional<Int128> read_bound(std::string_view text) {
  const std::size_t power = text.empty() ? kNowhere : std::string_view("KMGTPE").find(text.back());
  if (power == kNowhere) return parse_count(text);
  const auto value = parse_int64(text.substr(0, text.size() - 1));
  if (!value) return std::nullopt;
  return *value * (Int128{1} << (10 * (power + 1)));
}

/// "[2, 4)     7 |@@@   |", where the label and the count may touch.
std::optional<Bucket> read_map_bucket(std::string_view line) {
  const std::size_t bar = line.find('|');
  if (bar == kNowhere || (line[0] != '[' && line[0] != '(')) return std::nullopt;
  std::string_view label = line.substr(1, bar - 1);
  const std::string_view from = take_while(label, [](char c) { return c != ',' && c != ']'; });
  const bool is_range = take(label, ", ");
  const std::string_view to = take_while(label, [](char c) { return c != ')' && c != ']'; });
  const auto count = label.empty() ? std::nullopt : parse_count(trim(label.substr(1)));
  const auto low = from == "..." ? Int128{Bucket::kNoLow} : read_bound(from);
  const auto end = to == "..." ? Int128{Bucket::kNoHigh} + 1 : read_bound(to);
  if (!count || !low || (is_range && !end)) return std::nullopt;
  const Int128 high = is_range ? *end - 1 : *low;
  if (high < *low) return std::nullopt;
  return Bucket{clamp_to_int64(*low), clamp_to_int64(high), *count};
}

/// "count 2, average 15, total 31", or "{ .count = 2, .average = 15, .total = 31 }".
std::optional<MapStats> read_stats(std::string_view text) {
  const bool braced = take(text, "{ ");
  const auto member = [&](std::string_view name) -> std::optional<Number> {
    if ((braced && !take(text, ".")) || !take(text, name) || !take(text, braced ? " = " : " ")) {
      return std::nullopt;
    }
    const auto value = Number::parse(take_while(text, [](char c) { return c != ',' && c != ' '; }));
    take(text, ", ");
    return value;
  };
  const auto count = member("count");
  const auto average = member("average");
  const auto total = member("total");
  if (!count || !average || !total) return std::nullopt;
  return MapStats{*count, *average, *total};
}

}  // namespace

void MapWriter::split_keys(std::string_view keys, std::string_view comma) {
  parts_.clear();
  // Some versions keep the parentheses of a tuple.
  if (keys.starts_with('(') && keys.ends_with(')') && contains(keys, comma)) {
    keys = keys.substr(1, keys.size() - 2);
  }
  for (std::size_t end = keys.find(comma); end != kNowhere; end = keys.find(comma)) {
    parts_.push_back(keys.substr(0, end));
    keys.remove_prefix(end + comma.size());
    // A comma and a space inside a key split it alike in text and in JSON.
    if (comma.size() == 1) take(keys, " ");
  }
  parts_.push_back(keys);
}

std::string_view MapWriter::stack_key(std::string_view keys, std::string_view comma) {
  stack_.clear();
  std::string plain;
  for (bool first = true; !keys.empty(); first = false) {
    std::string_view line = take_until(keys, '\n');
    if (!first && !line.empty() && is_blank(line[0])) {
      stack_.add_frame(line);
      continue;
    }
    // Other keys share their lines with the commas on either side of a stack.
    stack_.end_stack();
    if (!first) take(line, comma);
    if (!keys.empty() && line.ends_with(comma)) line.remove_suffix(comma.size());
    if (line.empty()) continue;
    split_keys(line, comma);
    plain.clear();
    for (const std::string_view part : parts_) append_key(plain, part);
    stack_.add_keys(plain);
  }
  return stack_.finish();
}

void MapWriter::begin(std::string_view name, std::optional<std::string_view> keys,
                      std::string_view comma) {
  entry_ = {.shape = Entry::Shape::kMap, .aggregation = name};
  if (!keys) return;
  if (contains(*keys, "\n")) {
    entry_.key = stack_key(*keys, comma);
  } else {
    split_keys(*keys, comma);
    entry_.key = splitter_.choose_keys(parts_);
  }
}

void MapWriter::explain(const Line& line, std::string_view kind, std::string_view rest) {
  if (!report_.explaining()) return;
  report_.explain(line, fmt::format("{}: name \"{}\"{}{}", kind, entry_.aggregation,
                                    describe_keys(entry_.key), rest));
}

void MapWriter::add(const Line& line, const Number& value) {
  framer_.add(entry_, value);
  if (report_.explaining()) explain(line, "row", " value " + value.text());
}

void MapWriter::add(const Line& line, const MapStats& stats) {
  framer_.admit(entry_);
  framer_.receiver().add(entry_.key, {"count"}, stats.count);
  framer_.receiver().add(entry_.key, {"average", true}, stats.average);
  framer_.receiver().add(entry_.key, {"total"}, stats.total);
  if (!report_.explaining()) return;
  explain(line, "row",
          fmt::format(" count {} average {} total {}", stats.count.text(), stats.average.text(),
                      stats.total.text()));
}

void MapWriter::add(const Histogram& histogram) {
  framer_.admit(entry_);
  framer_.receiver().add(entry_.key, {}, histogram);
}

bool BpftraceReader::is_map_line(std::string_view line) {
  if (!take(line, "@")) return false;
  take_while(line, is_name_char);
  return line.starts_with('[') || line.starts_with(':');
}

void BpftraceReader::read(const Line& line) {
  const std::string_view text = line.text;
  // A stack opens with a newline, just after the bracket or after the comma before it.
  if (text.ends_with('[') || (text.ends_with(", ") && !contains(text, "]: "))) {
    mode_ = Mode::kStack;
    entry_ = text;
    return report_.explain(line, "start of a stack key");
  }
  read_entry(line, text);
}

void BpftraceReader::read_entry(const Line& line, std::string_view text) {
  const std::string_view whole = text;
  text.remove_prefix(1);
  const std::string_view name = take_while(text, is_name_char);
  text = trim_right(text);
  std::optional<std::string_view> keys;
  if (take(text, "[")) {
    // Keys are not quoted, so it is the last "]:" that ends them.
    const std::size_t end = text.ends_with("]:") ? text.size() - 2 : text.rfind("]: ");
    if (end == kNowhere) return framer_.skip(line, Skip::kStray);
    keys = text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  take(text, ":");
  text = trim_left(text);

  if (text.empty()) {
    // The name and the keys must outlive the buffer that they are in.
    title_.assign(name).append(keys.value_or(""));
    const std::string_view kept = title_;
    maps_.begin(kept.substr(0, name.size()),
                keys ? std::optional(kept.substr(name.size())) : std::nullopt, ", ");
    mode_ = Mode::kBuckets;
    histogram_.clear();
    return maps_.explain(line, "histogram");
  }
  maps_.begin(name, keys, ", ");
  if (const auto value = Number::parse(text)) {
    maps_.add(line, *value);
    if (keys) opening_ = whole.substr(0, name.size() + 2);
    last_row_ = keys ? line.number : 0;
  } else if (const auto stats = read_stats(text)) {
    maps_.add(line, *stats);
  } else {
    report_.skipped(line, Skip::kNoValue);
  }
}

bool BpftraceReader::read_inside(const Line& line) {
  if (mode_ == Mode::kBuckets) {
    const auto bucket = read_map_bucket(line.text);
    if (bucket && histogram_.ends_below(*bucket) &&
        histogram_.buckets().size() * sizeof(Bucket) < settings_.max_line) {
      histogram_.add(*bucket);
      if (report_.explaining()) report_.explain(line, describe_bucket(*bucket));
      return true;
    }
    const bool is_end = line.text.empty();
    if (is_end) report_.explain(line, "end of histogram");
    finish();
    return is_end;
  }

  const bool is_frame = !line.text.empty() && is_blank(line.text[0]);
  const bool is_keys = line.text.starts_with(',') || line.text.starts_with(']');
  if ((!is_frame && !is_keys) || entry_.size() > settings_.max_line) {
    finish();
    return false;
  }
  entry_.append("\n").append(line.text);
  if (is_frame || line.text.ends_with(", ")) {
    report_.explain(line, is_frame ? "frame" : "between stacks");
    return true;
  }
  mode_ = Mode::kBetween;
  read_entry(line, entry_);
  return true;
}

std::size_t BpftraceReader::read_run(std::string_view data, std::uint64_t& line_number) {
  if (last_row_ != line_number || last_row_ == 0 || !settings_.columns.empty()) return 0;
  static thread_local std::array<Row, kRunLength> rows;
  std::size_t taken = 0;
  for (std::size_t count = kRunLength; count == kRunLength;) {
    count =
        framer_.admit_run(std::span(rows).first(scan_map_rows(data.substr(taken), opening_, rows)));
    if (count == 0) break;
    framer_.receiver().add(std::span(rows).first(count));
    taken = size_through(data, rows[count - 1]);
    line_number += count;
  }
  return taken;
}

void BpftraceReader::finish() {
  const Mode mode = std::exchange(mode_, Mode::kBetween);
  if (mode == Mode::kBuckets) maps_.add(histogram_);
  if (mode == Mode::kStack) {
    framer_.skip({std::string_view(entry_).substr(0, entry_.find('\n'))}, Skip::kStray);
  }
}

}  // namespace fifomux
