// The log2 and linear histograms of the bcc tools. Their count tables are ordinary rows.

#include "parse/histogram_builder.hpp"
#include "parse/tracers/tracer.hpp"

namespace fifomux {
namespace bcc {
namespace {

/// "  2 -> 3   : 9   |****   |", or "  2   : 9   |****   |".
std::optional<Bucket> read_bucket(std::string_view line) {
  const auto low = parse_count(take_word(line));
  std::string_view word = take_word(line);
  std::optional<Int128> high = low;
  if (word == "->") {
    high = parse_count(take_word(line));
    word = take_word(line);
  }
  const auto count = parse_count(take_word(line));
  if (!low || !high || *high < *low || word != ":" || !count || !trim_left(line).starts_with('|')) {
    return std::nullopt;
  }
  return Bucket{clamp_to_int64(*low), clamp_to_int64(*high), *count};
}

/// The value of "disk = b'vdq'", without Python's quoting.
std::string_view section_value(std::string_view line) {
  std::string_view value = trim(line.substr(line.find(" = ") + 3));
  if (value.starts_with("b'")) value.remove_prefix(1);
  if (value.size() > 1 && value.starts_with('\'') && value.ends_with('\'')) {
    value = value.substr(1, value.size() - 2);
  }
  return value;
}

class Buckets final : public OpenEntry {
 public:
  Buckets(KeyBuilder key, ReadContext& context)
      : context_(context), key_(std::move(key)), builder_(context.settings.max_line) {}

  Step read(const Line& line) override {
    const auto bucket = read_bucket(line.text);
    if (!bucket || !builder_.add(LabelledCount::of(*bucket))) {
      finish();
      return Step::not_mine();
    }
    if (context_.report.explaining()) context_.report.explain(line, describe_bucket(*bucket));
    return Step::more();
  }

  void finish() override {
    if (!builder_.empty()) context_.out.add_to_entry(key_.key(), {}, builder_.take());
  }
  [[nodiscard]] bool has_last_line() const override { return false; }

 private:
  ReadContext& context_;
  KeyBuilder key_;
  HistogramBuilder builder_;
};

bool is_header(std::string_view line) {
  return line.ends_with('n') && take_last_word(line) == "distribution" &&
         take_last_word(line) == "count" && take_last_word(line) == ":";
}

/// "avg = 31 usecs, total: 620 usecs, count: 20", which repeats what the histogram shows.
bool is_summary(std::string_view line) {
  return line.starts_with("avg = ") && contains(line, "total: ");
}

bool claims(std::string_view line) { return is_header(line) || is_summary(line); }

bool is_section(std::string_view title, std::string_view line) {
  return contains(title, " = ") && is_header(line);
}

std::unique_ptr<OpenEntry> read(const Line& line, const std::optional<Line>& section,
                                ReadContext& context) {
  if (!is_header(line.text)) {
    context.report.explain(line, "summary of the histogram");
    return nullptr;
  }
  KeyBuilder key;
  if (section) key.add_part(section_value(section->text));
  context.out.begin_entry({.shape = Shape::kHistogram}, key.key());
  if (section && context.report.explaining()) {
    context.report.explain(*section, "histogram of" + describe_key(key.key()));
  }
  context.report.explain(line, "histogram header");
  return std::make_unique<Buckets>(std::move(key), context);
}

}  // namespace
}  // namespace bcc

Tracer bcc_tracer() { return {Format::kBcc, bcc::claims, bcc::read, bcc::is_section}; }

}  // namespace fifomux
