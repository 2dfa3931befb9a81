#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "metric/point.hpp"
#include "sink/ledger.hpp"
#include "sink/scrape/shared_bounds.hpp"

namespace fifomux {

/// The running state of every series, written out in Prometheus's text format.
class Exposition {
 public:
  /// What the first scrape shows of a counter that was born after another scrape.
  enum class Start : std::uint8_t { kValue, kZero };

  Exposition(Ledger& ledger, std::size_t max_series, Start start)
      : ledger_(ledger), max_series_(max_series), start_(start) {}

  void configure(std::size_t max_series, Start start) {
    max_series_ = max_series;
    start_ = start;
  }

  using Catalog = std::shared_ptr<const SeriesCatalog>;

  void add(const ClosedWindow& window, std::span<const Point> points, Instant now);
  void end_window(Instant now);
  void forget(const Catalog& catalog, std::span<const SeriesId> series);
  /// Drops the series that have had no point since `before`, and the gauges that are stale `now`.
  void expire(Instant before, Instant now);

  /// How far a scrape has got. It holds names, so series may come and go between its steps.
  struct Progress {
    bool is_stored = true;  // unlike the answer to HEAD
    std::string family;
    std::optional<std::string> labels;
    /// Of a histogram that was read at one moment, and may be far too long to write at once.
    std::string bucket_start;
    std::deque<std::string> bucket_ends;
    std::string ending;
  };
  /// Appends about `enough` bytes. Returns false once there is no more.
  bool write(Progress& progress, std::size_t enough, Instant now, std::string& out);

 private:
  enum class Type : std::uint8_t { kCounter, kGauge, kHistogram };

  /// One aggregation. The windows that it makes of one tick are a round.
  struct Sender {
    std::uint64_t round = 0;
    Instant arrived;  // the blocks of that round
    std::uint64_t ended_round = 0;
    Instant ended;  // the first window of that one
    bool has_series = true;
  };
  /// How many series each zone has.
  using Shares = std::map<std::shared_ptr<const Quota>, std::size_t>;
  struct Sample {
    [[nodiscard]] bool is_stale(Instant now) const;

    Number value;
    Histogram histogram;
    double scale = 1;
    std::shared_ptr<SharedBounds> bounds;
    Shares::value_type* share = nullptr;  // none for the host
    std::uint64_t owner = 0;  // a hash of its input, and of its name before that was made legal
    // Of its last point.
    std::shared_ptr<const Sender> sender;
    std::uint64_t round = 0;
    std::uint64_t window = 0;
    Instant updated;
    Duration lasts{};
    bool shows_zero = false;
    bool expired = false;
  };
  struct Family {
    Type type = Type::kGauge;
    std::string help;
    std::string input;
    bool has_warned = false;
    bool is_of_host = false;  // some input outside the zones has had a series in it
    std::map<std::string, std::shared_ptr<Sample>> samples;  // by labels
    /// By a hash of the input and its scale, so that no zone has a say in the bounds of another.
    std::map<std::uint64_t, std::weak_ptr<SharedBounds>> bounds;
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
    std::shared_ptr<Sender> sender = std::make_shared<Sender>();
  };

  static std::optional<Type> type_of(const Quantity& quantity);
  using Families = std::map<std::string, Family>;
  Families::iterator rival_of(const std::string& name, Type type);
  std::shared_ptr<Sample> find_sample(const SeriesCatalog& catalog, const std::string& labels,
                                      const Quantity& quantity, Type type);
  bool has_room_for_series(const Quota& quota);
  static void share_bounds(Family& family, Sample& sample, const Origin& origin,
                           const Quantity& quantity);
  bool update(Sample& sample, const Point& point, Type type);
  static void read_histogram(const std::string& name, const std::string& labels,
                             const Sample& sample, Progress& progress);
  static bool write_buckets(Progress& progress, std::size_t enough, std::string& out);
  void retire(Sample& sample);

  Ledger& ledger_;
  std::size_t max_series_;
  Start start_;
  bool has_been_scraped_ = false;
  std::size_t series_ = 0;
  Shares shares_;
  Families families_;
  std::unordered_map<Catalog, Targets> targets_;
  std::uint64_t window_ = 1;
  std::shared_ptr<Sender> sender_;  // of that window, once it has begun
};

}  // namespace fifomux
