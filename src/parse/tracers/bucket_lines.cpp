#include "parse/tracers/bucket_lines.hpp"

#include <fmt/format.h>

#include "parse/text.hpp"

namespace fifomux {

OpenEntry::Step BucketLines::read(const Line& line) {
  if (!is_like_bucket(line.text)) {
    const bool may_go_on =
        !trim(line.text).empty() && find_tracer(line.text, context_.settings) == nullptr;
    if (may_go_on) return Step::in_doubt();
    finish();
    return Step::not_mine();
  }
  const auto bucket = is_discarded_ ? std::nullopt : read_bucket(line.text);
  if (!bucket || !builder_.add(*bucket)) {
    discard(line);
  } else if (context_.report.explaining()) {
    context_.report.explain(line,
                            bucket->relation == LabelledCount::Relation::kRange
                                ? describe_bucket({bucket->low, bucket->label, bucket->count})
                                : fmt::format("bucket: {} count {}", bucket->label, bucket->count));
  }
  return Step::more();
}

bool BucketLines::is_inner_line(std::string_view line) const { return is_like_bucket(line); }

void BucketLines::discard(const Line& bad) {
  is_discarded_ = true;
  context_.out.skip(bad, Skip::kStray);
}

void BucketLines::finish() {
  const Histogram histogram = builder_.take();
  if (!is_discarded_) write(histogram);
}

void begin_histogram_entry(Key key, const std::optional<Line>& title, ReadContext& context) {
  context.out.begin_entry({.shape = Shape::kHistogram}, key);
  if (title && context.report.explaining()) {
    context.report.explain(*title, "histogram of" + describe_key(key));
  }
}

}  // namespace fifomux
