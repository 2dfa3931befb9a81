// Prometheus's remote-write 1.0. A record is the TimeSeries of one reading, each with one sample.

#include "sink/totals/totals_format.hpp"

#ifdef FIFOMUX_HAVE_PROTOZERO

#include <algorithm>
#include <bit>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace fifomux {
namespace {

// The numbers of the fields of each message.
namespace write_request {
constexpr protozero::pbf_tag_type kSeries = 1;
}
namespace time_series {
constexpr protozero::pbf_tag_type kLabels = 1, kSamples = 2;
}
namespace label {
constexpr protozero::pbf_tag_type kName = 1, kValue = 2;
}
namespace sample {
constexpr protozero::pbf_tag_type kValue = 1, kTime = 2;
}

constexpr std::uint64_t kStalenessMarker = 0x7ff0000000000002;
constexpr std::string_view kNameLabel = "__name__";
constexpr std::string_view kBoundLabel = "le";

void append_label(std::string& out, std::string_view name, std::string_view value) {
  protozero::pbf_writer series(out);
  protozero::pbf_writer pair(series, time_series::kLabels);
  pair.add_string(label::kName, name.data(), name.size());
  pair.add_string(label::kValue, value.data(), value.size());
}

/// Removes and returns those of the spelt `labels` that come before `name`.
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

class RemoteWriteFormat final : public TotalsFormat {
 public:
  [[nodiscard]] std::string spell(std::span<const Tag> labels, MetricType /*type*/) const override {
    std::vector<Tag> sorted(labels.begin(), labels.end());
    std::ranges::sort(sorted, {}, &Tag::name);
    std::string spelt;
    for (const auto& [name, value] : sorted) append_label(spelt, name, value);
    return spelt;
  }

  [[nodiscard]] Bytes size_of(const SeriesStore::Series& series,
                              std::size_t bounds) const override {
    constexpr Bytes kRest = 64;
    return (series.family->name.size() + series.labels.size() + kRest) * (bounds + 1);
  }

  void add(const Reading& reading, RecordReceiver& out) override {
    record_.clear();
    if (reading.series.distribution) {
      add_histogram(reading);
    } else {
      begin_metric(reading.series, {});
      add_series(reading, {}, reading.series.value);
    }
    out.add([&](Records& records) { records.add(record_, {reading.points}); });
  }

 private:
  void begin_metric(const SeriesStore::Series& series, std::string_view ending) {
    rest_ = series.labels;
    start_ = take_labels_before(rest_, kNameLabel);
    append_label(start_, kNameLabel, name_.assign(series.family->name).append(ending));
    if (series.distribution) start_ += take_labels_before(rest_, kBoundLabel);
  }

  void add_series(const Reading& reading, std::string_view bound, const Number& value) {
    protozero::pbf_writer request(record_);
    protozero::pbf_writer series(request, write_request::kSeries);
    record_ += start_;
    if (!bound.empty()) append_label(record_, kBoundLabel, bound);
    record_ += rest_;
    protozero::pbf_writer point(series, time_series::kSamples);
    point.add_fixed64(sample::kValue, reading.kind == Reading::Kind::kValue
                                          ? std::bit_cast<std::uint64_t>(value.to_double())
                                          : kStalenessMarker);
    point.add_int64(sample::kTime, reading.time.time_since_epoch().count());
  }

  void add_histogram(const Reading& reading) {
    const Histogram& histogram = reading.series.distribution->histogram;
    begin_metric(reading.series, "_bucket");
    for_each_total(histogram, reading.bounds, [&](const Bound& bound, Int128 total) {
      add_series(reading, bound.text, Number(total));
    });
    if (reading.kind == Reading::Kind::kEndOfBounds) return;
    const Number count(histogram.count());
    add_series(reading, "+Inf", count);
    begin_metric(reading.series, "_count");
    add_series(reading, {}, count);
    if (histogram.sum() == nullptr) return;
    begin_metric(reading.series, "_sum");
    add_series(reading, {}, *histogram.sum());
  }

  std::string record_;
  std::string name_;
  // The labels on either side of the bound's.
  std::string start_;
  std::string_view rest_;
};

}  // namespace

void require_protozero() {}

std::unique_ptr<TotalsFormat> remote_write_format() {
  return std::make_unique<RemoteWriteFormat>();
}

WallTime time_of_remote_write(std::string_view record) {
  protozero::pbf_reader reader(record.data(), record.size());
  try {
    for (const auto field : {write_request::kSeries, time_series::kSamples}) {
      if (!reader.next(field, protozero::pbf_wire_type::length_delimited)) return {};
      reader = reader.get_message();
    }
    if (!reader.next(sample::kTime, protozero::pbf_wire_type::varint)) return {};
    return WallTime(Duration(reader.get_int64()));
  } catch (const protozero::exception&) {
    return {};  // a spool can hold anything
  }
}

}  // namespace fifomux

#else

namespace fifomux {

void require_protozero() {
  throw SettingError("remote-write and OTLP need protozero; install it and build fifomux again");
}

std::unique_ptr<TotalsFormat> remote_write_format() { return nullptr; }

WallTime time_of_remote_write(std::string_view /*record*/) { return {}; }

}  // namespace fifomux

#endif
