#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "metric/point.hpp"
#include "os/loop.hpp"
#include "sink/ledger.hpp"

namespace fifomux {

/// The running state of every series, written out in Prometheus's text format.
class Exposition {
 public:
  Exposition(Ledger& ledger, std::size_t max_series) : ledger_(ledger), max_series_(max_series) {}

  void add(const Batch& batch, Instant now);
  void expire(Instant before);

  /// How far a scrape has got. It holds names, so series may come and go between its steps.
  struct Progress {
    std::string family;
    std::optional<std::string> labels;
  };
  /// Appends about `enough` bytes. Returns false once there is no more.
  bool write(Progress& progress, std::size_t enough, std::string& out) const;

 private:
  enum class Type : std::uint8_t { kCounter, kGauge, kHistogram };

  struct Sample {
    Number value;
    Histogram histogram;
    double scale = 1;
    std::uint64_t owner = 0;  // a hash of the name before it was made legal
    Instant updated;
  };
  struct Family {
    Type type = Type::kGauge;
    std::string help;
    std::map<std::string, Sample> samples;  // by labels
  };

  static std::optional<Type> type_of(const Quantity& quantity);
  [[nodiscard]] bool clashes(const std::string& name, Type type) const;
  Family* find_family(const std::string& name, Type type, const std::string& help);
  std::optional<Drop> add_point(Family& family, std::string labels, const Point& point,
                                std::uint64_t owner, Instant now);
  static void write_histogram(const std::string& name, const std::string& labels,
                              const Sample& sample, std::string& out);

  Ledger& ledger_;
  std::size_t max_series_;
  std::size_t series_ = 0;
  std::map<std::string, Family> families_;
};

}  // namespace fifomux
