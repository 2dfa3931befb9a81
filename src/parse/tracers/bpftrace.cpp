#include "parse/tracers/bpftrace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "parse/recognise/infer_layout.hpp"
#include "parse/tracers/stack_key.hpp"

namespace fifomux {
namespace bpftrace {
namespace {

constexpr std::string_view kComma = ", ";

/// A bound such as `64`, `-8` or `4K`.
std::optional<Int128> read_bound(std::string_view text) {
  const std::size_t power = text.empty() ? kNowhere : std::string_view("KMGTPE").find(text.back());
  if (power == kNowhere) return parse_count(text);
  const auto value = parse_int64(text.substr(0, text.size() - 1));
  if (!value) return std::nullopt;
  return *value * (Int128{1} << (10 * (power + 1)));
}

/// "[2, 4)     7 |@@@   |", where the label and the count may touch.
std::optional<Bucket> read_range(std::string_view line) {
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
std::optional<Stats> read_stats(std::string_view text) {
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
  return Stats{*count, *average, *total};
}

KeyBuilder stack_key(std::string_view keys, std::string_view comma) {
  if (keys.starts_with('(') && keys.ends_with(')')) keys = keys.substr(1, keys.size() - 2);
  StackKey stack;
  for (bool is_first = true, is_last = false; !is_last; is_first = false) {
    is_last = !contains(keys, "\n");
    std::string_view line = take_until(keys, '\n');
    // Other keys share their lines with the commas on either side of a stack.
    if (!is_first && !line.empty() && !line.starts_with(',') && (!is_last || is_blank(line[0]))) {
      stack.add_frame(line);
      continue;
    }
    if (!is_first) stack.end_stack_even_if_empty();
    const bool follows_comma = !is_first && take(line, comma);
    const bool has_part = !line.empty() || (follows_comma && is_last);
    if (!is_last && line.ends_with(comma)) line.remove_suffix(comma.size());
    if (has_part && line.empty()) stack.end_stack_even_if_empty();
    if (line.empty()) continue;
    KeyBuilder others;
    for (const std::string_view part : split_keys(line, comma)) others.add_part(part);
    stack.add_keys(others.key());
  }
  return stack.finish();
}

/// The chart that is drawn for a tseries(), up to a blank line.
class Chart final : public OpenEntry {
 public:
  static constexpr std::string_view kKind = "bpftrace chart";

  explicit Chart(ReadContext& context) : context_(context) {}

  Step read(const Line& line) override {
    if (line.text.empty() || line.text.starts_with('@')) return Step::not_mine();
    context_.out.skip(line, Skip::kTimeSeries);
    return Step::more();
  }
  void finish() override {}
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& /*archive*/) override {}

 private:
  ReadContext& context_;
};

/// The buckets under "@name[keys]:", up to a blank line.
class Buckets final : public BucketLines {
 public:
  static constexpr std::string_view kKind = "bpftrace histogram";

  Buckets(std::string_view name, KeyBuilder key, ReadContext& context)
      : BucketLines(context), name_(name), key_(std::move(key)) {}

  Step read(const Line& line) override {
    if (line.text.empty()) {
      context().report.explain(line, "end of histogram");
      finish();
      return Step::last();
    }
    if (has_buckets() || !is_blank(line.text[0])) return BucketLines::read(line);
    context().out.skip(line, Skip::kTimeSeries);
    return Step::last(std::make_unique<Chart>(context()));
  }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override {
    BucketLines::persist(archive);
    archive(name_, key_);
  }

 private:
  std::optional<LabelledCount> read_bucket(std::string_view line) override {
    const auto bucket = read_range(line);
    return bucket ? std::optional(LabelledCount::of(*bucket)) : std::nullopt;
  }
  [[nodiscard]] bool is_like_bucket(std::string_view line) const override {
    return !line.starts_with('@') &&
           (contains(line, " |") ||
            ((line.starts_with('[') || line.starts_with('(')) && !read_time_line(line)));
  }
  void write(const Histogram& histogram) override {
    write_histogram(name_, key_.key(), histogram, context());
  }

  std::string name_;
  KeyBuilder key_;
};

/// Takes the parentheses of tuples off their parts. Those of a name such as (sd-pam) pair up in it.
void drop_parentheses(Fields& parts) {
  Fields bare = parts;
  std::ptrdiff_t depth = 0;
  for (std::string_view& part : bare) {
    std::ptrdiff_t open = std::ranges::count(part, '(') - std::ranges::count(part, ')');
    for (; open > 0 && take(part, "("); --open) ++depth;
    for (; open < 0 && depth > 0 && part.ends_with(')'); ++open, --depth) part.remove_suffix(1);
  }
  if (depth == 0) parts = std::move(bare);
}

/// Leaves the values of a record, such as "{ .who = sh, .size = 3 }", or in JSON
/// "{.who=sh,.size=3}".
void drop_field_names(Fields& parts) {
  int depth = 0;
  for (std::string_view& part : parts) {
    for (std::string_view rest = part;; part = rest) {
      const bool opens = take(rest, "{ .") || take(rest, "{.");
      if ((!opens && (depth == 0 || !take(rest, "."))) ||
          take_while(rest, is_identifier_char).empty() ||
          (!take(rest, " = ") && !take(rest, "="))) {
        break;
      }
      depth += opens ? 1 : 0;
    }
    for (; depth > 0 && part.ends_with('}'); --depth) {
      part = trim_right(part.substr(0, part.size() - 1));
    }
  }
}

/// Later rows of this map with as many keys can be scanned.
void remember_layout(std::string_view opening, std::string_view keys, ReadContext& context) {
  if (contains(keys, "\n") || contains(keys, "{")) return;
  Layout layout = layout_of_keys(split_keys(keys, kComma).size(), context.settings);
  layout.cut = Delimiters{Delimiters::Kind::kBrackets, ',', std::string(opening)};
  layout.roles.push_back(Layout::Role::kValue);
  layout.shape = Shape::kMap;
  context.layouts.remember(layout);
}

/// `text` runs from the `@` to the end of `line`.
std::unique_ptr<OpenEntry> read_entry(const Line& line, std::string_view text,
                                      ReadContext& context) {
  const std::string_view whole = text;
  text.remove_prefix(1);
  const std::string_view name = take_while(text, is_identifier_char);
  text = trim_right(text);
  std::optional<std::string_view> keys;
  if (take(text, "[")) {
    // Keys are not quoted, so it is the last "]:" that ends them.
    const std::size_t end = text.ends_with("]:") ? text.size() - 2 : text.rfind("]: ");
    if (end == kNowhere) {
      context.out.skip(line, Skip::kStray);
      return nullptr;
    }
    keys = text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  take(text, ":");
  text = trim_left(text);

  KeyBuilder key = keys ? read_key(*keys, kComma, context) : KeyBuilder();
  if (text.empty()) {
    explain_histogram(line, name, key.key(), context.report);
    return std::make_unique<Buckets>(name, std::move(key), context);
  }
  const Entry entry{.shape = Shape::kMap, .aggregation = name};
  if (const auto value = Number::parse(text)) {
    const Number known = value == Number(INT64_MAX) ? Number(Values::kAbsent) : *value;
    context.out.add_row(entry, key.key(), {&known, 1}, line);
    if (keys) remember_layout(whole.substr(0, name.size() + 2), *keys, context);
  } else if (const auto stats = read_stats(text)) {
    write_stats(name, key.key(), *stats, line, context);
  } else {
    context.report.skipped(line, Skip::kNoValue);
  }
  return nullptr;
}

/// The lines of an entry whose keys hold a stack, up to the one with the closing bracket.
class StackedKeys final : public OpenEntry {
 public:
  static constexpr std::string_view kKind = "bpftrace stack";

  StackedKeys(const Line& first, ReadContext& context)
      : context_(context), text_(first.text), first_number_(first.number) {}

  Step read(const Line& line) override {
    // Raw frames, and those with a build ID, have no indent.
    std::string_view words = line.text;
    const bool is_frame = !words.empty() && (is_blank(words[0]) || words.starts_with("0x") ||
                                             is_hex(take_word(words)));
    const bool is_keys = line.text.starts_with(',') || line.text.starts_with(']');
    if ((!is_frame && !is_keys) || text_.size() > context_.settings.max_line) {
      finish();
      return Step::not_mine();
    }
    text_.append("\n").append(line.text);
    if (!is_frame && !line.text.ends_with(kComma)) {
      return Step::last(read_entry(line, text_, context_));
    }
    context_.report.explain(line, is_frame ? "frame" : "between stacks");
    return Step::more();
  }

  void finish() override {
    context_.out.skip({std::string_view(text_).substr(0, text_.find('\n')), first_number_},
                      Skip::kStray);
  }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override { archive(text_, first_number_); }

 private:
  ReadContext& context_;
  std::string text_;
  std::uint64_t first_number_;
};

bool is_map_line(std::string_view line) {
  if (!take(line, "@")) return false;
  take_while(line, is_identifier_char);
  return line.starts_with('[') || line.starts_with(':');
}

std::unique_ptr<OpenEntry> read_map_line(const Line& line, const std::optional<Line>& /*title*/,
                                         ReadContext& context) {
  // A stack opens with a newline, just after the bracket or after the comma before it.
  const std::string_view text = line.text;
  if (!text.ends_with('[') && !text.ends_with("[(") &&
      (!text.ends_with(kComma) || contains(text, "]: "))) {
    return read_entry(line, text, context);
  }
  context.report.explain(line, "start of a stack key");
  return std::make_unique<StackedKeys>(line, context);
}

std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context) {
  if (kind == Chart::kKind) return std::make_unique<Chart>(context);
  if (kind == Buckets::kKind) return std::make_unique<Buckets>("", KeyBuilder(), context);
  return kind == StackedKeys::kKind ? std::make_unique<StackedKeys>(Line{}, context) : nullptr;
}

}  // namespace

Fields split_keys(std::string_view keys, std::string_view comma) {
  Fields parts;
  const bool has_tuple = contains(keys, "(");
  const bool has_record = contains(keys, "{");
  for (std::size_t end = keys.find(comma); end != kNowhere; end = keys.find(comma)) {
    parts.push_back(keys.substr(0, end));
    keys.remove_prefix(end + comma.size());
    // A comma and a space inside a key split it alike in text and in JSON.
    if (comma.size() == 1) take(keys, " ");
  }
  parts.push_back(keys);
  if (has_record) drop_field_names(parts);
  if (has_tuple) drop_parentheses(parts);
  return parts;
}

KeyBuilder read_key(std::string_view keys, std::string_view comma, ReadContext& context) {
  if (contains(keys, "\n")) return stack_key(keys, comma);
  const Fields parts = split_keys(keys, comma);
  return KeyBuilder(
      context.scanner.key_of({layout_of_keys(parts.size(), context.settings), parts}));
}

void write_stats(std::string_view name, Key key, const Stats& stats, const Line& line,
                 ReadContext& context) {
  const std::array values{stats.count, stats.average, stats.total};
  context.out.add_row({.shape = Shape::kMap, .aggregation = name, .values = kStatsNames}, key,
                      values, line);
}

void write_histogram(std::string_view name, Key key, const Histogram& histogram,
                     ReadContext& context) {
  context.out.begin_entry({.shape = Shape::kMap, .aggregation = name}, key);
  context.out.add_to_entry(key, {}, histogram);
}

void explain_histogram(const Line& line, std::string_view name, Key key, ParseReport& report) {
  if (!report.explaining()) return;
  report.explain(line, fmt::format("histogram: name \"{}\"{}", name, describe_key(key)));
}

}  // namespace bpftrace

Tracer bpftrace_tracer() {
  return {.format = Format::kBpftrace,
          .claims = bpftrace::is_map_line,
          .read = bpftrace::read_map_line,
          .make_entry = bpftrace::make_entry};
}

}  // namespace fifomux
