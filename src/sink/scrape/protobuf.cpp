#include "sink/scrape/protobuf.hpp"

#ifdef FIFOMUX_HAVE_PROTOZERO

#include <algorithm>
#include <limits>
#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>

#include "base/text.hpp"
#include "sink/scrape/spread.hpp"

namespace fifomux {
namespace {

using Field = protozero::pbf_tag_type;
using Writer = protozero::pbf_writer;

// The numbers of the fields of each message.
namespace scraped_family {
constexpr Field kName = 1, kHelp = 2, kType = 3, kMetrics = 4;
}
namespace scraped_metric {
constexpr Field kLabels = 1, kGauge = 2, kCounter = 3, kHistogram = 7, kValueOfNumber = 1;
}
namespace scraped_label {
constexpr Field kName = 1, kValue = 2;
}
namespace scraped_histogram {
constexpr Field kCount = 1, kSum = 2, kBuckets = 3, kSchema = 5;
constexpr NativeFields kNative{
    .zero_threshold = 6, .zero_count = 7, .negative_spans = 9, .positive_spans = 12};
}  // namespace scraped_histogram
namespace scraped_bucket {
constexpr Field kTotal = 1, kBound = 2;
}

/// `labels` is like a="b",c="d\"e".
void add_text_labels(Writer& metric, std::string_view labels) {
  while (!labels.empty()) {
    Writer pair(metric, scraped_metric::kLabels);
    pair.add_string(scraped_label::kName, std::string(take_until(labels, '=')));
    std::string value;
    std::size_t at = 1;
    for (; labels[at] != '"'; ++at) {
      if (labels[at] == '\\') ++at;
      value += labels[at];
    }
    pair.add_string(scraped_label::kValue, value);
    labels.remove_prefix(std::min(at + 2, labels.size()));
  }
}

std::uint64_t saturated(Int128 count) {
  return static_cast<std::uint64_t>(std::min<Int128>(count, UINT64_MAX));
}

void add_scraped_histogram(Writer& metric, const StoredSeries& series, bool is_native,
                           Instant now) {
  const Histogram shown = histogram_shown(series, now);
  SharedBounds& bounds = *series.distribution->bounds;
  Writer histogram(metric, scraped_metric::kHistogram);
  histogram.add_uint64(scraped_histogram::kCount, saturated(shown.count()));
  // A sum that is left out would read as 0.
  histogram.add_double(scraped_histogram::kSum, is_native || shown.sum() != nullptr
                                                    ? native_sum(shown)
                                                    : std::numeric_limits<double>::quiet_NaN());
  // Even beside the native form, since a server that asks for protobuf may not keep that.
  for_each_total(shown, *bounds.list(), [&](const Bound& bound, Int128 total) {
    Writer bucket(histogram, scraped_histogram::kBuckets);
    bucket.add_uint64(scraped_bucket::kTotal, saturated(total));
    bucket.add_double(scraped_bucket::kBound, bound.value);
  });
  if (!is_native) return;
  histogram.add_sint32(scraped_histogram::kSchema, 0);
  add_native_buckets(histogram, scraped_histogram::kNative, bounds.native().buckets_of(shown));
  // Only this tells an empty one from a classic one.
  if (shown.count() == 0) add_span(histogram, scraped_histogram::kNative.positive_spans, {});
}

}  // namespace

void ProtobufFamilies::add(const StoredSeries& series, bool is_native, Instant now) {
  constexpr std::int32_t kCounterType = 0, kGaugeType = 1, kHistogramType = 4;
  const MetricFamily& family = *series.family;
  const bool is_gauge = family.type == MetricType::kGauge;
  // Older servers take all the histograms of a message to have the form of the first.
  if (family.name != name_ || is_native != is_native_) end_family();
  Writer message(family_);
  if (family_.empty()) {
    name_ = family.name;
    is_native_ = is_native;
    message.add_string(scraped_family::kName, name_);
    message.add_string(scraped_family::kHelp, family.help());
    message.add_enum(scraped_family::kType, series.distribution ? kHistogramType
                                            : is_gauge          ? kGaugeType
                                                                : kCounterType);
  }
  Writer metric(message, scraped_family::kMetrics);
  add_text_labels(metric, series.labels);
  if (series.distribution) return add_scraped_histogram(metric, series, is_native, now);
  Writer(metric, is_gauge ? scraped_metric::kGauge : scraped_metric::kCounter)
      .add_double(scraped_metric::kValueOfNumber, value_shown(series, now).to_double());
}

void ProtobufFamilies::end_family() {
  if (family_.empty()) return;
  protozero::add_varint_to_buffer(&done_, family_.size());
  done_ += std::exchange(family_, {});
}

}  // namespace fifomux

#else

namespace fifomux {

void ProtobufFamilies::add(const StoredSeries& /*series*/, bool /*is_native*/, Instant /*now*/) {}

void ProtobufFamilies::end_family() {}

}  // namespace fifomux

#endif
