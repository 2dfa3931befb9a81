#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metric/point.hpp"

namespace fifomux {

enum class MetricType : std::uint8_t { kCounter, kGauge, kHistogram };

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

}  // namespace fifomux
