// Prometheus's remote-write 1.0. A record is one reading, as TimeSeries of one sample each.

#include "sink/totals/totals_format.hpp"

#ifdef FIFOMUX_HAVE_PROTOZERO

#include <algorithm>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/hash.hpp"

namespace fifomux {
namespace {

// The numbers of the fields of each message.
namespace write_request {
constexpr protozero::pbf_tag_type kSeries = 1;
}
namespace time_series {
constexpr protozero::pbf_tag_type kLabels = 1, kSamples = 2, kHistograms = 4;
}
namespace label {
constexpr protozero::pbf_tag_type kName = 1, kValue = 2;
}
namespace sample {
constexpr protozero::pbf_tag_type kValue = 1, kTime = 2;
}
namespace native_sample {
constexpr protozero::pbf_tag_type kCount = 1, kSum = 3, kTime = 15;
constexpr NativeFields kBuckets{
    .zero_threshold = 5, .zero_count = 6, .negative_spans = 8, .positive_spans = 11};
}  // namespace native_sample

constexpr std::uint64_t kStalenessMarker = 0x7ff0000000000002;
constexpr std::string_view kNameLabel = "__name__";
constexpr std::string_view kBoundLabel = "le";

void append_label(std::string& out, std::string_view name, std::string_view value) {
  protozero::pbf_writer series(out);
  protozero::pbf_writer pair(series, time_series::kLabels);
  pair.add_string(label::kName, name.data(), name.size());
  pair.add_string(label::kValue, value.data(), value.size());
}

/// Removes and returns those of the encoded `labels` that come before `name`.
std::string_view take_labels_before(std::string_view& labels, std::string_view name) {
  protozero::pbf_reader series(labels.data(), labels.size());
  std::size_t size = 0;
  while (series.next()) {
    protozero::pbf_reader pair = series.get_message();
    pair.next();
    const protozero::data_view found = pair.get_view();
    if (std::string_view(found.data(), found.size()) > name) break;
    size = labels.size() - series.length();
  }
  return std::exchange(labels, labels.substr(size)).substr(0, size);
}

/// One encoded label. Its value is usually the same as last time, so it is seldom encoded again.
class CachedLabel {
 public:
  const std::string& of(std::string_view name, std::string_view value) {
    if (value != value_) {
      encoded_.clear();
      append_label(encoded_, name, value);
      value_ = value;
    }
    return encoded_;
  }

 private:
  std::string value_;
  std::string encoded_;
};

class RemoteWriteFormat final : public TotalsFormat {
 public:
  [[nodiscard]] std::string encode_labels(std::span<const Tag> labels,
                                          MetricType /*type*/) const override {
    std::vector<Tag> sorted(labels.begin(), labels.end());
    std::ranges::sort(sorted, {}, &Tag::name);
    std::string encoded;
    for (const auto& [name, value] : sorted) append_label(encoded, name, value);
    return encoded;
  }

  [[nodiscard]] Bytes size_of(const StoredSeries& series, std::size_t bounds) const override {
    constexpr Bytes kRest = 64;
    return (series.family->name.size() + series.labels.size() + kRest) * (bounds + 1);
  }

  void add(const Reading& reading, RecordReceiver& out) override {
    record_.clear();
    if (reading.is_native) {
      add_native(reading);
    } else if (reading.series.distribution) {
      add_histogram(reading);
    } else {
      begin_sample(reading.time);
      begin_metric(reading.series, {});
      add_series(reading, {}, reading.series.value);
    }
    out.add(reading.series.zone(),
            [&](Records& records) { records.add(record_, {reading.points}); });
  }

 private:
  /// The series of one histogram differ only in the bytes of their values.
  void begin_sample(WallTime time) {
    sample_.clear();
    protozero::pbf_writer series(sample_);
    protozero::pbf_writer point(series, time_series::kSamples);
    point.add_int64(sample::kTime, time.time_since_epoch().count());
    point.add_fixed64(sample::kValue, 0);
  }

  void begin_metric(const StoredSeries& series, std::string_view suffix) {
    rest_ = series.labels;
    start_ = take_labels_before(rest_, kNameLabel);
    start_ += name_label_.of(kNameLabel, name_.assign(series.family->name).append(suffix));
    if (series.distribution) start_ += take_labels_before(rest_, kBoundLabel);
  }

  void add_series(const Reading& reading, std::string_view bound_label, const Number& value) {
    const bool is_value = reading.kind == Reading::Kind::kValue;
    boost::endian::store_little_u64(
        reinterpret_cast<unsigned char*>(&sample_[sample_.size() - sizeof(double)]),
        is_value ? std::bit_cast<std::uint64_t>(value.to_double()) : kStalenessMarker);
    protozero::pbf_writer(record_).add_bytes_vectored(write_request::kSeries, start_, bound_label,
                                                      rest_, sample_);
  }

  void add_histogram(const Reading& reading) {
    const Histogram& histogram = reading.series.distribution->histogram;
    begin_sample(reading.time);
    begin_metric(reading.series, "_bucket");
    bound_labels_.resize(std::max(bound_labels_.size(), reading.bounds.size() + 1));
    auto encoded = bound_labels_.begin();
    for_each_total(histogram, reading.bounds, [&](const Bound& bound, Int128 total) {
      add_series(reading, encoded++->of(kBoundLabel, bound.text), Number(total));
    });
    if (reading.kind == Reading::Kind::kEndOfBounds) return;
    const Number count(histogram.count());
    add_series(reading, encoded->of(kBoundLabel, "+Inf"), count);
    begin_metric(reading.series, "_count");
    add_series(reading, {}, count);
    if (histogram.sum() == nullptr) return;
    begin_metric(reading.series, "_sum");
    add_series(reading, {}, *histogram.sum());
  }

  void add_native(const Reading& reading) {
    const Histogram& histogram = reading.series.distribution->histogram;
    // An end is a histogram too. Prometheus stores a request's plain samples first, and would then
    // find the histograms before them out of order.
    const bool is_value = reading.kind == Reading::Kind::kValue;
    sample_.clear();
    {
      protozero::pbf_writer series(sample_);
      protozero::pbf_writer point(series, time_series::kHistograms);
      point.add_int64(native_sample::kTime, reading.time.time_since_epoch().count());
      point.add_uint64(native_sample::kCount,
                       is_value ? static_cast<std::uint64_t>(histogram.count()) : 0);
      point.add_fixed64(
          native_sample::kSum,
          is_value ? std::bit_cast<std::uint64_t>(native_sum(histogram)) : kStalenessMarker);
      add_native_buckets(point, native_sample::kBuckets,
                         is_value ? reading.native_buckets() : NativeBuckets());
    }
    begin_metric(reading.series, {});
    protozero::pbf_writer(record_).add_bytes_vectored(write_request::kSeries, start_, rest_,
                                                      sample_);
  }

  std::string record_;
  std::string sample_;
  std::string name_;
  CachedLabel name_label_;
  std::vector<CachedLabel> bound_labels_;
  // The labels on either side of the bound's.
  std::string start_;
  std::string_view rest_;
};

}  // namespace

void require_protozero(std::string_view /*features*/) {}

std::unique_ptr<TotalsFormat> remote_write_format() {
  return std::make_unique<RemoteWriteFormat>();
}

RecordIdentity identify_remote_write(std::string_view record) {
  using protozero::pbf_wire_type;
  try {
    protozero::pbf_reader request(record.data(), record.size());
    if (!request.next(write_request::kSeries, pbf_wire_type::length_delimited)) return {};
    const protozero::data_view whole = request.get_view();
    RecordIdentity identity;
    for (protozero::pbf_reader series(whole); series.next();) {
      if (series.wire_type() != pbf_wire_type::length_delimited) return {};
      const bool is_label = series.tag() == time_series::kLabels;
      identity.is_native = series.tag() == time_series::kHistograms;
      const protozero::data_view part = series.get_view();
      const std::string_view bytes(part.data(), part.size());
      if (is_label) {
        identity.series = combine_hashes(identity.series, hash(bytes));
        // The name comes after a tag and a size.
        if (bytes.find(kNameLabel) == 2) identity.metric = hash(bytes);
      } else if (protozero::pbf_reader point(part);
                 point.next(identity.is_native ? native_sample::kTime : sample::kTime,
                            pbf_wire_type::varint)) {
        identity.time = WallTime(Duration(point.get_int64()));
      }
    }
    return identity;
  } catch (const protozero::exception&) {
    return {};  // a spool can hold anything
  }
}

}  // namespace fifomux

#else

namespace fifomux {

void require_protozero(std::string_view features) {
  throw SettingError(std::string(features) + " need protozero; install it and build fifomux again");
}

std::unique_ptr<TotalsFormat> remote_write_format() { return nullptr; }

RecordIdentity identify_remote_write(std::string_view /*record*/) { return {}; }

}  // namespace fifomux

#endif
