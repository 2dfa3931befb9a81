#pragma once

#include <string>
#include <utility>

#include "sink/totals/stored_series.hpp"

namespace fifomux {

/// Writes series in Prometheus's protobuf format, the only one in which a scrape can have native
/// histograms. It needs protozero.
class ProtobufFamilies {
 public:
  /// The series' labels must be in the text format.
  void add(const StoredSeries& series, bool is_native, Instant now);
  /// Of all that has been added.
  [[nodiscard]] std::size_t size() const { return done_.size() + family_.size(); }
  /// A message begins with its length, so a family that goes on after this gets another.
  std::string take() {
    end_family();
    return std::exchange(done_, {});
  }

 private:
  void end_family();

  std::string done_;
  std::string family_;
  std::string name_;
  bool is_native_ = false;
};

}  // namespace fifomux
