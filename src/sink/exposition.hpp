#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>

#include "metric/point.hpp"
#include "os/loop.hpp"
#include "sink/ledger.hpp"

namespace fifomux {

/// The running state of every series, written out in Prometheus's text format.
class Exposition {
 public:
  Exposition(Ledger& ledger, std::size_t max_series) : ledger_(ledger), max_series_(max_series) {}

  using Catalog = std::shared_ptr<const SeriesCatalog>;

  void add(const Catalog& catalog, std::span<const Point> points, Instant now);
  void end_window() { ++window_; }
  void forget(const Catalog& catalog, std::span<const SeriesId> series);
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
    std::uint64_t owner = 0;   // a hash of the name before it was made legal
    std::uint64_t window = 0;  // that last updated it
    Instant updated;
    bool expired = false;
  };
  struct Family {
    Type type = Type::kGauge;
    std::string help;
    std::map<std::string, std::shared_ptr<Sample>> samples;  // by labels
  };
  /// Where the points of one quantity of a series go.
  struct Target {
    const Quantity* quantity;
    std::shared_ptr<Sample> sample;
  };
  /// The targets of one catalog's series, so that each is named and looked up only once.
  struct Targets {
    std::vector<std::vector<Target>> by_id;
    std::size_t series = 0;
  };

  static std::optional<Type> type_of(const Quantity& quantity);
  [[nodiscard]] bool clashes(const std::string& name, Type type) const;
  Family* find_family(const std::string& name, Type type, const std::string& help);
  std::variant<std::shared_ptr<Sample>, Drop> find_sample(const SeriesCatalog& catalog,
                                                          const std::string& labels,
                                                          const Quantity& quantity, Type type);
  void update(Sample& sample, const Point& point, Type type, Instant now);
  static bool add_histogram(Sample& sample, const Point& point);
  static void write_histogram(const std::string& name, const std::string& labels,
                              const Sample& sample, std::string& out);

  Ledger& ledger_;
  std::size_t max_series_;
  std::size_t series_ = 0;
  std::map<std::string, Family> families_;
  std::unordered_map<Catalog, Targets> targets_;
  std::uint64_t window_ = 1;
};

}  // namespace fifomux
