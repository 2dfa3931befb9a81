#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "metric/unit.hpp"
#include "parse/recognise/vocabulary.hpp"
#include "parse/tracers/tracer.hpp"

// The log2 and linear histograms of the bcc tools, and of others that draw them alike.

namespace fifomux {
namespace bcc {
namespace {

/// A bound such as 7.9 stands for all of 7.
std::optional<Int128> read_bound(std::string_view text) {
  return parse_count(text.substr(0, text.find('.')));
}

/// "  2 -> 3   : 9   |****   |", or "  2   : 9   |****   |". Either bound of a range may be open.
std::optional<Bucket> read_range(std::string_view line) {
  std::string_view word = take_word(line);
  const auto low =
      word == "->" ? Int128{Bucket::kNoLow} : read_bound(std::exchange(word, take_word(line)));
  std::optional<Int128> high = low;
  if (word == "->") {
    word = take_word(line);
    high = word == ":" ? Int128{Bucket::kNoHigh} : read_bound(std::exchange(word, take_word(line)));
  }
  const auto count = parse_count(take_word(line));
  if (!low || !high || *high < *low || word != ":" || !count || !trim_left(line).starts_with('|')) {
    return std::nullopt;
  }
  return Bucket{clamp_to_int64(*low), clamp_to_int64(*high), *count};
}

/// The value of "disk = b'vdq'", without Python's quoting, and without an average after it.
std::string_view section_value(std::string_view line) {
  std::string_view value = trim(line.substr(line.find(" = ") + 3));
  if (value.ends_with(']')) value = trim(value.substr(0, value.find("[AVG ")));
  if (value.starts_with("b'")) value.remove_prefix(1);
  if (value.size() > 1 && value.starts_with('\'') && value.ends_with('\'')) {
    value = value.substr(1, value.size() - 2);
  }
  return value;
}

/// Each "name = value" between tabs is a part. A process goes by its name where it has one.
KeyBuilder key_of_section(std::string_view line, const ParseSettings& settings) {
  KeyBuilder key;
  bool has_lost_id = false;
  for (std::string_view rest = line; contains(rest, " = ");) {
    const std::size_t tab = rest.find('\t', rest.find(" = "));
    const std::string_view section =
        rest.substr(0, contains(rest.substr(std::min(tab, rest.size())), " = ") ? tab : kNowhere);
    rest.remove_prefix(section.size());
    std::string_view value = section_value(section);
    std::string_view name = value;
    if (settings.columns.empty() &&
        table::names_identifier(trim(section.substr(0, section.find(" = ")))) &&
        is_digits(take_word(name)) && !trim(name).empty()) {
      value = without_python_quotes(trim(name));
      has_lost_id = true;
    }
    if (value.empty() || value.find_first_not_of('*') != kNowhere) key.add_part(value);
  }
  if (has_lost_id) key.add_detail(line);
  return key;
}

bool is_header(std::string_view line) {
  if (!contains(line, " : ") || !contains(line, "istribution")) return false;
  const std::string_view last = trim(line.substr(line.rfind("istribution") + 11));
  return last.empty() || last == "|";
}

class Buckets final : public BucketLines {
 public:
  static constexpr std::string_view kKind = "bcc histogram";

  Buckets(KeyBuilder key, ReadContext& context) : BucketLines(context), key_(std::move(key)) {}

  [[nodiscard]] bool has_closing_line() const override { return false; }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override {
    BucketLines::persist(archive);
    archive(key_, last_high_, are_half_open_);
  }

 private:
  std::optional<LabelledCount> read_bucket(std::string_view line) override {
    const auto bucket = read_range(line);
    if (!bucket) return std::nullopt;
    are_half_open_ |= std::exchange(last_high_, bucket->high) == bucket->low;
    return LabelledCount::of(*bucket);
  }
  [[nodiscard]] bool is_like_bucket(std::string_view line) const override {
    return (contains(line, " |") || (contains(line, " -> ") && is_blank(line[0]))) &&
           !is_header(line);
  }
  void write(const Histogram& histogram) override {
    if (histogram.buckets().empty()) return;
    Histogram closed;
    for (Bucket bucket : are_half_open_ ? histogram.buckets() : std::span<const Bucket>()) {
      if (bucket.high > bucket.low && bucket.high != Bucket::kNoHigh) --bucket.high;
      closed.add(bucket);
    }
    std::optional<Histogram>& totals = context().histogram_totals;
    const Histogram& printed = are_half_open_ ? closed : histogram;
    // Only some versions of a tool keep totals. A count that falls shows that this one does not.
    const auto growth = totals && key_.key().empty() ? printed.growth_since(*totals) : std::nullopt;
    const ValueName name{.total = growth ? ValueName::Total::kGrowth : ValueName::Total::kUnknown};
    totals = growth ? std::optional(printed) : std::nullopt;
    if (growth && growth->count() == 0) return;  // or else the same again
    context().out.add_to_entry(key_.key(), name, growth ? *growth : printed);
  }

  KeyBuilder key_;
  std::optional<std::int64_t> last_high_;
  bool are_half_open_ = false;  // each range ends where the next begins
};

/// With no header, only a bucket from 0 opens a histogram. Any other may be the rest of one whose
/// start we missed.
bool is_first_bucket(std::string_view line) {
  const auto bucket = contains(line, " -> ") ? read_range(line) : std::nullopt;
  return bucket && bucket->low <= 0;
}

/// "avg = 31 usecs, total: 620 usecs, count: 20", which repeats what the histogram shows.
bool is_summary(std::string_view line) {
  return line.starts_with("avg = ") && contains(line, "total: ");
}

bool claims(std::string_view line) {
  return is_header(line) || is_summary(line) || is_first_bucket(line);
}

bool is_section(std::string_view title, std::string_view line) {
  return contains(title, " = ") && is_header(line);
}

std::unique_ptr<OpenEntry> read(const Line& line, const std::optional<Line>& section,
                                ReadContext& context) {
  if (is_summary(line.text)) {
    context.report.explain(line, "summary of the histogram");
    return nullptr;
  }
  KeyBuilder key;
  if (section) key = key_of_section(section->text, context.settings);
  const bool has_header = is_header(line.text);
  // Its first words are the unit, which is all that tells two histograms with no title apart.
  const std::string unit = name_of_heading(line.text.substr(0, line.text.find(" : ")));
  if (has_header) context.out.under_header({stable_hash(unit), unit});
  context.report.unit_printed(has_header && read_unit(unit) ? unit : "");
  begin_histogram_entry(key.key(), section, context);
  auto buckets = std::make_unique<Buckets>(std::move(key), context);
  has_header ? context.report.explain(line, "histogram header") : void(buckets->read(line));
  return buckets;
}

std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context) {
  return kind == Buckets::kKind ? std::make_unique<Buckets>(KeyBuilder(), context) : nullptr;
}

}  // namespace
}  // namespace bcc

Tracer bcc_tracer() {
  return {.format = Format::kBcc,
          .claims = bcc::claims,
          .read = bcc::read,
          .is_title = bcc::is_section,
          .make_entry = bcc::make_entry};
}

}  // namespace fifomux
