#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "parse/recognise/dtrace_lines.hpp"
#include "parse/recognise/infer_layout.hpp"
#include "parse/tracers/tracer.hpp"

// SystemTap's @hist_log() and @hist_linear(). All else that it prints is the script's own.

namespace fifomux {
namespace systemtap {
namespace {

bool is_header(std::string_view line) {
  line = trim(line);
  return line.starts_with("value |-----") && line.ends_with("- count");
}

class Buckets final : public BucketLines {
 public:
  static constexpr std::string_view kKind = "systemtap histogram";

  Buckets(KeyBuilder key, ReadContext& context) : BucketLines(context), key_(std::move(key)) {}

  Step read(const Line& line) override {
    if (trim(line.text) != "~") return BucketLines::read(line);
    context().report.explain(line, "empty buckets");
    last_label_.reset();
    return Step::more();
  }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override {
    BucketLines::persist(archive);
    archive(key_, last_label_, step_);
  }

 private:
  std::optional<LabelledCount> read_bucket(std::string_view line) override {
    using Relation = LabelledCount::Relation;
    auto row = dtrace::read_bar_row(line);
    if (!row) return std::nullopt;
    const Relation relation = take(row->label, "<")   ? Relation::kBelow
                              : take(row->label, ">") ? Relation::kAtLeast
                                                      : Relation::kAt;
    const auto label = parse_int64(row->label);
    if (!label) return std::nullopt;
    // ">100" repeats the last label, and begins a step above it.
    if (relation == Relation::kAtLeast) {
      return LabelledCount{row->count, 0, clamp_to_int64(*label + step_), relation};
    }
    if (last_label_ && *label > *last_label_) step_ = Int128{*label} - *last_label_;
    if (relation == Relation::kAt) last_label_ = label;
    return LabelledCount{row->count, 0, *label, relation};
  }
  [[nodiscard]] bool is_like_bucket(std::string_view line) const override {
    return contains(line, " |") && !is_header(line);
  }
  void write(const Histogram& histogram) override {
    context().out.add_to_entry(key_.key(), {}, histogram);
  }

  KeyBuilder key_;
  std::optional<std::int64_t> last_label_;
  Int128 step_ = 1;
};

/// As in DTrace, what stands just above a histogram is its key.
bool is_title(std::string_view /*above*/, std::string_view /*line*/) { return true; }

std::unique_ptr<OpenEntry> read(const Line& line, const std::optional<Line>& title,
                                ReadContext& context) {
  const auto keys = title ? infer_keys(title->text, context.settings) : std::nullopt;
  KeyBuilder key(keys ? context.scanner.key_of(*keys) : Key());
  if (title && !keys) key.add_part(trim(title->text));
  begin_histogram_entry(key.key(), title, context);
  context.report.explain(line, "histogram header");
  return std::make_unique<Buckets>(std::move(key), context);
}

std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context) {
  return kind == Buckets::kKind ? std::make_unique<Buckets>(KeyBuilder(), context) : nullptr;
}

}  // namespace
}  // namespace systemtap

Tracer systemtap_tracer() {
  return {.format = Format::kAuto,
          .claims = systemtap::is_header,
          .read = systemtap::read,
          .is_title = systemtap::is_title,
          .make_entry = systemtap::make_entry};
}

}  // namespace fifomux
