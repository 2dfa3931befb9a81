#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "metric/point.hpp"
#include "sink/ledger.hpp"
#include "sink/totals/shared_bounds.hpp"
#include "sink/totals/totals_naming.hpp"
#include "sink/url.hpp"

namespace fifomux {

struct StoreSettings {
  std::size_t max_series = 1'000'000;
  Duration expire = std::chrono::minutes(15);
};

/// Throws SettingError.
StoreSettings take_store_settings(SinkUrl& url);

/// The running total or the last value of every series, for the sinks that send those in place of
/// each window's sums. Series are found by name and labels, so they outlive their keys and inputs.
class SeriesStore {
 public:
  /// One aggregation. The windows that it makes of one tick are a tick.
  struct Aggregation {
    std::uint64_t tick = 0;
    Instant arrived;  // the blocks of that tick
    std::uint64_t ended_tick = 0;
    Instant ended;  // the first window of that one
    Timestamp time;
    Timestamp earlier_time;  // of a window before that, if it has had one
    bool has_series = true;
  };
  struct Distribution {
    Histogram histogram;
    std::shared_ptr<SharedBounds> bounds;
    std::shared_ptr<const BoundList> bounds_pushed;
  };
  struct Family;
  /// How many series each zone has.
  using Shares = std::map<std::shared_ptr<const Quota>, std::size_t>;

  struct Series {
    /// Whether a gauge's key has stopped appearing, or its whole aggregation has.
    [[nodiscard]] bool is_stale(Instant now) const;
    [[nodiscard]] bool is_overdue(Instant now) const {
      return std::chrono::floor<Duration>(now - updated) > lasts;
    }

    Number value;
    std::unique_ptr<Distribution> distribution;  // of a histogram
    const Family* family = nullptr;              // none once it has been removed
    std::string_view labels;
    Shares::value_type* share = nullptr;  // none for the host
    std::uint64_t owner = 0;  // a hash of its input, and of its name before that was made legal

    // Of its last point.
    std::shared_ptr<const Aggregation> aggregation;
    std::uint64_t tick = 0;
    std::uint64_t window = 0;
    Timestamp time;
    Instant updated;
    Duration lasts{};

    // What its receiver has had. These are the sink's.
    enum class Shown : std::uint8_t { kNothing, kZeroIsDue, kValue, kEnd };
    Shown shown = Shown::kNothing;
    WallTime first_pushed;  // since its total was last 0
    WallTime last_pushed;
  };

  struct Family {
    MetricType type = MetricType::kGauge;
    std::string_view name;
    std::string dotted;
    std::string input;
    std::shared_ptr<const Metadata> metadata;
    bool has_warned = false;
    bool is_of_host = false;  // some input outside the zones has had a series in it
    std::map<std::string, std::shared_ptr<Series>> series;  // by labels
    /// By a hash of the input and its scale, so that no zone has a say in the bounds of another.
    std::map<std::uint64_t, std::weak_ptr<SharedBounds>> bounds;
  };

  /// Is told of each point that is added. Those that it does not hear of are counted as dropped.
  class Listener {
   public:
    virtual ~Listener() = default;

    /// The series has the point's aggregation and time, and its total is still the old one. Returns
    /// false if its labels are too long for the sink.
    virtual bool adding(Series& /*series*/) { return true; }
    /// `points` is 0 for the second twin of a gauge, which only corrects the first.
    virtual void added(Series& series, std::uint32_t points) = 0;
  };

  /// All three must outlive it.
  SeriesStore(const TotalsNaming& naming, Listener& listener, Ledger& ledger,
              StoreSettings settings)
      : naming_(naming), listener_(listener), ledger_(ledger), settings_(settings) {}

  void configure(StoreSettings settings) { settings_ = settings; }
  [[nodiscard]] const StoreSettings& settings() const { return settings_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  using Catalog = std::shared_ptr<const SeriesCatalog>;

  /// Before add(), so that the first histogram of a window already has the bounds of its last.
  void survey(std::span<const Point> points);
  void add(const ClosedWindow& window, std::span<const Point> points, Moment now);
  void end_window(Instant now);
  void forget(const Catalog& catalog, std::span<const SeriesId> series);
  /// Whether it is a stale gauge, or has had no point for `expire`.
  [[nodiscard]] bool has_expired(const Series& series, Instant now) const;

  /// How far a walk has got. It holds names, so series may come and go between its steps.
  struct Cursor {
    std::string family;
    std::optional<std::string> labels;
  };
  struct Visit {
    bool removes = false;
    bool pauses = false;
  };
  /// Goes on through the series, family by family. `visit(series)` returns a Visit. Returns
  /// whether that has paused the walk; otherwise the cursor is at the start again.
  template <typename Visitor>
  bool walk(Cursor& cursor, Visitor visit);

 private:
  /// Where the points of one quantity of a series go.
  struct Target {
    const Quantity* quantity;
    std::shared_ptr<Series> series;
  };
  /// The targets of one catalog's series, so that each is named and looked up only once.
  struct Targets {
    std::vector<std::vector<Target>> by_id;
    std::size_t series = 0;
    std::shared_ptr<Aggregation> aggregation = std::make_shared<Aggregation>();
  };
  using Families = std::map<std::string, Family>;

  void begin_window(const ClosedWindow& window, const Targets& known, WallTime now);
  static void prefetch(const Targets& known, std::span<const Point> points);
  Families::iterator conflicting_family(const std::string& name, MetricType type);
  std::shared_ptr<Series> find_series(const SeriesCatalog& catalog, std::span<const Tag> labels,
                                      const Quantity& quantity, MetricType type);
  bool has_room_for_series(const Quota& quota);
  static void share_bounds(Family& family, Series& series, const Origin& origin,
                           const Quantity& quantity);
  void update(Series& series, const Point& point);
  void retire(Series& series);
  Families::iterator tidy(Families::iterator family);

  const TotalsNaming& naming_;
  Listener& listener_;
  Ledger& ledger_;
  StoreSettings settings_;
  std::size_t size_ = 0;
  Shares shares_;
  Families families_;
  std::unordered_map<Catalog, Targets> targets_;
  std::uint64_t window_ = 1;
  std::shared_ptr<Aggregation> current_;           // of that window, once it has begun
  std::map<const Quantity*, Histogram> surveyed_;  // all its buckets, until they are learnt
};

template <typename Visitor>
bool SeriesStore::walk(Cursor& cursor, Visitor visit) {
  for (auto family = families_.lower_bound(cursor.family); family != families_.end();
       family = tidy(family)) {
    auto& all = family->second.series;
    const bool goes_on = cursor.labels && cursor.family == family->first;
    for (auto entry = goes_on ? all.upper_bound(*cursor.labels) : all.begin();
         entry != all.end();) {
      const Visit visited = visit(*entry->second);
      if (visited.pauses) cursor = {family->first, entry->first};
      if (visited.removes) retire(*entry->second);
      entry = visited.removes ? all.erase(entry) : std::next(entry);
      if (visited.pauses) return true;
    }
  }
  cursor = {};
  return false;
}

}  // namespace fifomux
