#include "parse/tracers/tracer.hpp"

#include <fmt/format.h>

#include <vector>

// Declares and calls a function that a tracer's file defines, so that adding one takes one line.
#define FIFOMUX_ADD_TRACER(function) \
  extern Tracer function();          \
  tracers.push_back(function())

namespace fifomux {

static std::vector<Tracer> make_tracers() {
  std::vector<Tracer> tracers;
  FIFOMUX_ADD_TRACER(bpftrace_tracer);
  FIFOMUX_ADD_TRACER(bcc_tracer);
  FIFOMUX_ADD_TRACER(bcc_stack_tracer);
  FIFOMUX_ADD_TRACER(systemtap_tracer);
  FIFOMUX_ADD_TRACER(dtrace_tracer);
  FIFOMUX_ADD_TRACER(torn_entries);
  return tracers;
}

static const std::vector<Tracer>& all_tracers() {
  static const std::vector<Tracer> tracers = make_tracers();
  return tracers;
}

const Tracer* find_tracer(std::string_view line, const ParseSettings& settings) {
  for (const Tracer& tracer : all_tracers()) {
    if (settings.allows(tracer.format) && tracer.claims != nullptr && tracer.claims(line)) {
      return &tracer;
    }
  }
  return nullptr;
}

const Tracer* find_tracer(std::string_view above, std::string_view line,
                          const ParseSettings& settings) {
  for (const Tracer& tracer : all_tracers()) {
    if (settings.allows(tracer.format) && tracer.claims_pair != nullptr &&
        tracer.claims_pair(above, line)) {
      return &tracer;
    }
  }
  return nullptr;
}

std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context) {
  for (const Tracer& tracer : all_tracers()) {
    if (auto entry = tracer.make_entry != nullptr ? tracer.make_entry(kind, context) : nullptr) {
      return entry;
    }
  }
  return nullptr;
}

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
