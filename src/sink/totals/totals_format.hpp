#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metric/point.hpp"
#include "sink/plan.hpp"
#include "sink/records.hpp"
#include "sink/totals/stored_series.hpp"

namespace fifomux {

/// How one protocol writes the names and the labels of running totals. The defaults are
/// Prometheus's.
class TotalsNaming {
 public:
  virtual ~TotalsNaming() = default;

  [[nodiscard]] virtual std::string metric_name(std::string_view dotted, MetricType type) const;
  [[nodiscard]] virtual std::string label_name(std::string_view tag) const;
  /// What a histogram adds to its name for the series that it consists of.
  [[nodiscard]] virtual std::span<const std::string_view> histogram_suffixes() const;
  /// As they go on the wire. The result identifies a series, so equal labels must give equal bytes.
  [[nodiscard]] virtual std::string encode_labels(std::span<const Tag> labels,
                                                  MetricType type) const = 0;

  /// The source, the keys, and then the tags by their names. No name is repeated, and every value
  /// is printable UTF-8 and not empty.
  [[nodiscard]] std::vector<Tag> labels_of(const SeriesCatalog& catalog, SeriesId id) const;
};

/// What one series has come to at one time.
struct Reading {
  enum class Kind : std::uint8_t {
    kValue,
    kEnd,
    kEndOfBounds,  // these bounds end, and the histogram goes on without them
  };

  [[nodiscard]] NativeBuckets native_buckets() const {
    return series.distribution->bounds->native().buckets_of(series.distribution->histogram);
  }

  const StoredSeries& series;
  WallTime time;
  Kind kind;
  std::span<const Bound> bounds;
  std::uint32_t points;    // 0 for a start, a repeat or an end
  bool is_native = false;  // then the bounds do not apply
};

/// How one protocol makes records of readings. Any records, concatenated, are a valid request.
class TotalsFormat : public TotalsNaming {
 public:
  /// About how many bytes a reading of the series takes.
  [[nodiscard]] virtual Bytes size_of(const StoredSeries& series, std::size_t bounds) const = 0;
  virtual void add(const Reading& reading, RecordReceiver& out) = 0;
  /// Adds the readings that it has held back.
  virtual void flush(RecordReceiver& /*out*/) {}
};

/// Throws SettingError if fifomux was built without protozero, which the functions below need.
void require_protozero(std::string_view features);

std::unique_ptr<TotalsFormat> remote_write_format();
RecordIdentity identify_remote_write(std::string_view record);

/// Attributes by name; one with no value is left out. Unless it is here, host.name is the source.
using OtlpResource = std::map<std::string, std::string>;
std::unique_ptr<TotalsFormat> otlp_format(const OtlpResource& resource);
/// All the series of one metric and resource count as one.
RecordIdentity identify_otlp(std::string_view record);
Answer read_otlp_answer(long status, std::string_view body);

}  // namespace fifomux
