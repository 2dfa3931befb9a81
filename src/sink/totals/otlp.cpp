// OTLP's metrics. A record is a ResourceMetrics with one metric of one source, and some data points
// of that.

#include "sink/totals/totals_format.hpp"

#ifdef FIFOMUX_HAVE_PROTOZERO

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "base/hash.hpp"
#include "metric/name.hpp"

namespace fifomux {
namespace {

using Field = protozero::pbf_tag_type;
using Writer = protozero::pbf_writer;

// The numbers of the fields of each message.
namespace export_request {
constexpr Field kResources = 1;
}
namespace resource_metrics {
constexpr Field kResource = 1, kScopes = 2;
}
namespace resource {
constexpr Field kAttributes = 1;
}
namespace key_value {
constexpr Field kKey = 1, kValue = 2, kStringOfValue = 1;
}
namespace scope_metrics {
constexpr Field kScope = 1, kMetrics = 2, kNameOfScope = 1, kVersionOfScope = 2;
}
namespace metric {
constexpr Field kName = 1, kDescription = 2, kUnit = 3, kGauge = 5, kSum = 7, kHistogram = 9,
                kExponentialHistogram = 10;
}
namespace data {
constexpr Field kPoints = 1, kTemporality = 2, kIsMonotonic = 3;
}
namespace any_point {
constexpr Field kStart = 2, kTime = 3;
}
namespace number_point {
constexpr Field kDouble = 4, kInteger = 6, kAttributes = 7, kFlags = 8;
}
namespace histogram_point {
constexpr Field kCount = 4, kSum = 5, kCounts = 6, kBounds = 7, kAttributes = 9, kFlags = 10;
}
// Its count, sum and flags are as in a histogram_point.
namespace exponential_point {
constexpr Field kAttributes = 1, kZeroCount = 7, kPositive = 8, kNegative = 9, kZeroThreshold = 14;
constexpr Field kOffsetOfSide = 1, kCountsOfSide = 2;
}  // namespace exponential_point
namespace export_response {
constexpr Field kPartialSuccess = 1;
}
// Of a partial success. A google.rpc.Status has its message in the same place.
namespace outcome {
constexpr Field kRejected = 1, kMessage = 2;
}

constexpr std::int32_t kCumulative = 2;
constexpr std::uint32_t kNoRecordedValue = 1;
constexpr Bytes kLargestRecord = 8 * kKiB;

void add_attribute(Writer& owner, Field field, const Tag& tag) {
  Writer pair(owner, field);
  pair.add_string(key_value::kKey, tag.name);
  Writer(pair, key_value::kValue).add_string(key_value::kStringOfValue, tag.value);
}

std::uint64_t nanoseconds_of(WallTime time) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(time.time_since_epoch().count(), 0)) *
         1'000'000;
}

void add_number(Writer& point, const Reading& reading) {
  const Number& value = reading.series.value;
  if (reading.kind == Reading::Kind::kEnd) point.add_uint32(number_point::kFlags, kNoRecordedValue);
  // Even an end gets a value, since a point with none is invalid.
  value.fits_int64() ? point.add_sfixed64(number_point::kInteger, value.int64())
                     : point.add_double(number_point::kDouble, value.to_double());
}

void add_side(Writer& point, Field field, const NativeBuckets::Side& side) {
  if (side.counts.empty()) return;
  Writer buckets(point, field);
  // OTLP numbers a bucket by its lower bound.
  buckets.add_sint32(exponential_point::kOffsetOfSide, side.first - 1);
  buckets.add_packed_int64(exponential_point::kCountsOfSide, side.counts.begin(),
                           side.counts.end());
}

void add_exponential(Writer& point, const Reading& reading) {
  const std::string_view labels = reading.series.labels;
  for (protozero::pbf_reader label(labels.data(), labels.size()); label.next();) {
    point.add_message(exponential_point::kAttributes, label.get_view());
  }
  const NativeBuckets buckets = reading.native_buckets();
  point.add_fixed64(exponential_point::kZeroCount, buckets.zero_count);
  point.add_double(exponential_point::kZeroThreshold, buckets.zero_threshold);
  add_side(point, exponential_point::kPositive, buckets.positive);
  add_side(point, exponential_point::kNegative, buckets.negative);
}

void add_buckets(Writer& point, const Reading& reading) {
  const Histogram& histogram = reading.series.distribution->histogram;
  if (reading.kind == Reading::Kind::kEnd) {
    point.add_uint32(histogram_point::kFlags, kNoRecordedValue);
  }
  point.add_fixed64(histogram_point::kCount, static_cast<std::uint64_t>(histogram.count()));
  if (histogram.sum() != nullptr) {
    point.add_double(histogram_point::kSum, histogram.sum()->to_double());
  }
  if (reading.is_native) return add_exponential(point, reading);
  {
    protozero::packed_field_fixed64 counts(point, histogram_point::kCounts);
    for_each_count(histogram, reading.bounds,
                   [&](Int128 count) { counts.add_element(static_cast<std::uint64_t>(count)); });
  }
  protozero::packed_field_double bounds(point, histogram_point::kBounds);
  for (const Bound& bound : reading.bounds) bounds.add_element(bound.value);
}

/// The field of a metric that holds such points.
Field data_field(const Reading& reading) {
  const MetricType type = reading.series.family->type;
  if (type == MetricType::kGauge) return metric::kGauge;
  if (type == MetricType::kCounter) return metric::kSum;
  return reading.is_native ? metric::kExponentialHistogram : metric::kHistogram;
}

/// The data points of one metric that are to be a record.
struct PendingMetric {
  std::string name;
  Field data;
  std::shared_ptr<const Metadata> metadata;
  std::string source;
  Owner owner;
  std::string data_points;
  std::uint32_t points = 0;
};

void add_metric(Writer& scope, const PendingMetric& pending, std::string& buffer) {
  Writer whole(scope, scope_metrics::kMetrics);
  whole.add_string(metric::kName, pending.name);
  if (pending.metadata) {
    whole.add_string(metric::kDescription, pending.metadata->help);
    whole.add_string(metric::kUnit, pending.metadata->unit);
  }
  Writer points(whole, pending.data);
  buffer += pending.data_points;
  if (pending.data != metric::kGauge) points.add_enum(data::kTemporality, kCumulative);
  if (pending.data == metric::kSum) points.add_bool(data::kIsMonotonic, true);
}

/// The message in the first field of this number. Throws protozero::exception.
protozero::pbf_reader part_of(protozero::pbf_reader message, Field field) {
  return message.next(field, protozero::pbf_wire_type::length_delimited) ? message.get_message()
                                                                         : protozero::pbf_reader();
}

std::string_view bytes_of(const protozero::pbf_reader& message) {
  return {message.data().data(), message.data().size()};
}

/// It is the first label.
std::string_view source_of(const StoredSeries& series) {
  protozero::pbf_reader labels(series.labels.data(), series.labels.size());
  labels.next();
  return bytes_of(
      part_of(part_of(labels.get_message(), key_value::kValue), key_value::kStringOfValue));
}

class OtlpFormat final : public TotalsFormat {
 public:
  explicit OtlpFormat(OtlpResource resource) : resource_(std::move(resource)) {}

  [[nodiscard]] std::string metric_name(std::string_view dotted,
                                        MetricType /*type*/) const override {
    return legal_path(dotted);
  }
  [[nodiscard]] std::string label_name(std::string_view tag) const override {
    // Prometheus would replace these with the resource's. A scrape gives them the same new names.
    const bool is_replaced =
        tag == "job" || (tag == "instance" && resource_.contains("service.instance.id"));
    return (is_replaced ? "exported_" : "") + std::string(tag);
  }
  [[nodiscard]] std::span<const std::string_view> histogram_suffixes() const override { return {}; }

  [[nodiscard]] std::string encode_labels(std::span<const Tag> labels,
                                          MetricType type) const override {
    std::string encoded;
    Writer point(encoded);
    for (const Tag& tag : labels) {
      add_attribute(
          point,
          type == MetricType::kHistogram ? histogram_point::kAttributes : number_point::kAttributes,
          tag);
    }
    return encoded;
  }

  [[nodiscard]] Bytes size_of(const StoredSeries& series, std::size_t bounds) const override {
    return series.labels.size() + 16 * (bounds + 3);
  }

  void add(const Reading& reading, RecordReceiver& out) override {
    // An OTLP point carries all its bounds, so old ones need no ending.
    if (reading.kind == Reading::Kind::kEndOfBounds) return;
    const StoredSeries& series = reading.series;
    PendingMetric& pending = pending_for(series, data_field(reading));
    {
      Writer points(pending.data_points);
      Writer point(points, data::kPoints);
      if (!reading.is_native) pending.data_points += series.labels;
      if (pending.data != metric::kGauge) {
        point.add_fixed64(any_point::kStart, nanoseconds_of(series.first_pushed));
      }
      point.add_fixed64(any_point::kTime, nanoseconds_of(reading.time));
      series.distribution ? add_buckets(point, reading) : add_number(point, reading);
    }
    pending.points += reading.points;
    if (pending.data_points.size() >= kLargestRecord) write(pending, out);
  }

  void flush(RecordReceiver& out) override {
    for (PendingMetric& pending : pending_) write(pending, out);
    pending_.clear();
  }

 private:
  PendingMetric& pending_for(const StoredSeries& series, Field data) {
    const MetricFamily& family = *series.family;
    const std::string_view source = source_of(series);
    const auto found = std::find_if(pending_.rbegin(), pending_.rend(), [&](const auto& each) {
      return each.source == source && each.name == family.name && each.data == data &&
             each.owner == series.zone();
    });
    if (found != pending_.rend()) return *found;
    pending_.push_back(
        {std::string(family.name), data, family.metadata, std::string(source), series.zone()});
    return pending_.back();
  }

  void write(PendingMetric& pending, RecordReceiver& out) {
    if (pending.data_points.empty()) return;
    record_.clear();
    {
      Writer request(record_);
      Writer resources(request, export_request::kResources);
      {
        // The source is also an attribute of each point, since Prometheus makes no labels of these.
        Writer own(resources, resource_metrics::kResource);
        for (const auto& [name, value] : resource_) {
          if (!value.empty()) add_attribute(own, resource::kAttributes, {name, value});
        }
        if (!resource_.contains("host.name")) {
          add_attribute(own, resource::kAttributes, {"host.name", pending.source});
        }
      }
      Writer scope(resources, resource_metrics::kScopes);
      {
        Writer own(scope, scope_metrics::kScope);
        own.add_string(scope_metrics::kNameOfScope, "fifomux");
        own.add_string(scope_metrics::kVersionOfScope, FIFOMUX_VERSION);
      }
      add_metric(scope, pending, record_);
    }
    pending.data_points.clear();
    out.add(pending.owner,
            [&](Records& records) { records.add(record_, {std::exchange(pending.points, 0)}); });
  }

  OtlpResource resource_;
  std::vector<PendingMetric> pending_;
  std::string record_;
};

Answer read_outcome(protozero::pbf_reader reader) {
  using protozero::pbf_wire_type;
  using protozero::tag_and_type;
  Answer answer;
  while (reader.next()) {
    if (reader.tag_and_type() == tag_and_type(outcome::kRejected, pbf_wire_type::varint)) {
      answer.rejected = static_cast<std::uint64_t>(std::max<std::int64_t>(reader.get_int64(), 0));
    } else if (reader.tag_and_type() ==
               tag_and_type(outcome::kMessage, pbf_wire_type::length_delimited)) {
      answer.message = reader.get_string();
    } else {
      reader.skip();
    }
  }
  return answer;
}

}  // namespace

std::unique_ptr<TotalsFormat> otlp_format(const OtlpResource& resource) {
  return std::make_unique<OtlpFormat>(resource);
}

RecordIdentity identify_otlp(std::string_view record) {
  try {
    const auto all = part_of({record.data(), record.size()}, export_request::kResources);
    const auto whole = part_of(part_of(all, resource_metrics::kScopes), scope_metrics::kMetrics);
    const std::uint64_t series =
        combine_hashes(hash(bytes_of(part_of(all, resource_metrics::kResource))),
                       hash(bytes_of(part_of(whole, metric::kName))));
    return {.series = series,
            .metric = series,
            .is_native = static_cast<bool>(part_of(whole, metric::kExponentialHistogram))};
  } catch (const protozero::exception&) {
    return {};  // a spool can hold anything
  }
}

Answer read_otlp_answer(long status, std::string_view body) {
  const bool is_taken = status / 100 == 2;
  protozero::pbf_reader reader(body.data(), body.size());
  try {
    if (!is_taken) {
      if (Answer said = read_outcome(reader); !said.message.empty()) {
        return {0, std::move(said.message)};
      }
    } else if (reader.next(export_response::kPartialSuccess,
                           protozero::pbf_wire_type::length_delimited)) {
      return read_outcome(reader.get_message());
    }
  } catch (const protozero::exception&) {
    // A proxy answers in text.
  }
  return {0, is_taken ? "" : std::string(body)};
}

}  // namespace fifomux

#else

namespace fifomux {

std::unique_ptr<TotalsFormat> otlp_format(const OtlpResource& /*resource*/) { return nullptr; }

RecordIdentity identify_otlp(std::string_view /*record*/) { return {}; }

Answer read_otlp_answer(long /*status*/, std::string_view /*body*/) { return {}; }

}  // namespace fifomux

#endif
