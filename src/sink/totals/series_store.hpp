#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "metric/point.hpp"
#include "sink/ledger.hpp"
#include "sink/plan.hpp"
#include "sink/totals/series_index.hpp"
#include "sink/totals/totals_format.hpp"

namespace fifomux {

/// A window that is cut short has the time at which it would have ended. That can be far ahead. A
/// sample an hour ahead makes Prometheus 2 refuse every other host's, and Prometheus 3 refuses one
/// that is ten minutes ahead.
inline constexpr std::chrono::minutes kFarthestAhead{6};

/// The running total or the last value of every series, for the sinks that send those in place of
/// each window's sums. Series are found by name and labels, so they outlive their keys and inputs.
class SeriesStore {
 public:
  /// Is told of each point that is added. The store itself counts those that it drops.
  class Listener {
   public:
    virtual ~Listener() = default;

    /// Comes before the first point that a tick adds to it. Its next is due within `period`.
    virtual void beginning_tick(StoredSeries& /*series*/, Duration /*period*/, Instant /*now*/) {}
    /// Comes when the series has the point's time, but still its old total. Returns false if its
    /// labels are too long for the sink.
    virtual bool adding(StoredSeries& /*series*/) { return true; }
    /// `points` is 0 for the second twin of a gauge, which only corrects the first.
    virtual void added(StoredSeries& series, std::uint32_t points) = 0;
  };

  /// `naming`, `listener` and `ledger` must outlive it.
  SeriesStore(const TotalsNaming& naming, Listener& listener, Ledger& ledger,
              StoreSettings settings)
      : naming_(naming),
        listener_(listener),
        ledger_(ledger),
        expire_(settings.expire),
        histograms_(settings.histograms),
        index_(naming, ledger, settings.max_series) {}

  void configure(StoreSettings settings) {
    expire_ = settings.expire;
    histograms_ = settings.histograms;
    index_.set_max_series(settings.max_series);
  }

  using Catalog = std::shared_ptr<const SeriesCatalog>;

  /// Call it before add(), so that even a window's first histogram gets the bounds of all the
  /// others.
  void survey(std::span<const Point> points);
  void add(const ClosedWindow& window, std::span<const Point> points, Moment now);
  void end_window(Instant now);
  void forget(const Catalog& catalog, std::span<const SeriesId> series);
  /// Whether it is a stale gauge, or has had no point for `expire`.
  [[nodiscard]] bool has_expired(const StoredSeries& series, Instant now) const;
  [[nodiscard]] bool prefers_native() const { return histograms_ == HistogramForm::kNative; }
  /// Whether it is a histogram that is to be sent in that form. Any point or reload can change
  /// that.
  [[nodiscard]] bool is_native(const StoredSeries& series) const {
    return prefers_native() && series.distribution && series.distribution->bounds->can_be_native();
  }

  /// For walking through the series.
  [[nodiscard]] SeriesIndex& index() { return index_; }

 private:
  /// Where the points of one quantity of a series go.
  struct Target {
    const Quantity* quantity;
    bool is_negative;
    std::shared_ptr<StoredSeries> series;
  };
  /// The targets of one catalog's series, so that each is named and looked up only once.
  struct Targets {
    std::vector<std::vector<Target>> by_id;
    std::size_t series = 0;
    std::shared_ptr<AggregationTimes> aggregation = std::make_shared<AggregationTimes>();
  };

  void begin_window(const ClosedWindow& window, const Targets& known, WallTime now);
  static void prefetch(const Targets& known, std::span<const Point> points);
  void update(StoredSeries& series, const Point& point, const Number& value);
  std::shared_ptr<StoredSeries> find_negative(const SeriesCatalog& catalog,
                                              std::span<const Tag> labels, const Point& point);

  const TotalsNaming& naming_;
  Listener& listener_;
  Ledger& ledger_;
  Duration expire_;
  HistogramForm histograms_;
  SeriesIndex index_;
  std::unordered_map<Catalog, Targets> targets_;
  Tally negatives_;
  std::uint64_t window_ = 1;
  std::shared_ptr<AggregationTimes> current_;      // of the window being added
  std::map<const Quantity*, Histogram> surveyed_;  // its buckets, until the bounds have them
};

}  // namespace fifomux
