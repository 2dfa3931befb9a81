#pragma once

#include <optional>

#include "parse/histogram_builder.hpp"
#include "parse/tracers/tracer.hpp"

namespace fifomux {

/// The lines of a histogram, a bucket to each. If one is bad, all are skipped: the percentiles of a
/// part would be wrong.
class BucketLines : public OpenEntry {
 public:
  explicit BucketLines(ReadContext& context)
      : context_(context), builder_(context.settings.max_line) {}

  Step read(const Line& line) override;
  [[nodiscard]] bool is_inner_line(std::string_view line) const override;
  void discard(const Line& bad) override;
  void finish() final;
  void persist(Archive& archive) override { archive(builder_, is_discarded_); }

 protected:
  [[nodiscard]] ReadContext& context() const { return context_; }
  [[nodiscard]] bool has_buckets() const { return !builder_.empty(); }

 private:
  virtual std::optional<LabelledCount> read_bucket(std::string_view line) = 0;
  /// Whether the line has the form of a bucket, however badly.
  [[nodiscard]] virtual bool is_like_bucket(std::string_view line) const = 0;
  virtual void write(const Histogram& histogram) = 0;

  ReadContext& context_;
  HistogramBuilder builder_;
  bool is_discarded_ = false;
};

/// Begins the entry of a histogram whose `key` was read from the `title` above it, if it has one.
void begin_histogram_entry(Key key, const std::optional<Line>& title, ReadContext& context);

}  // namespace fifomux
