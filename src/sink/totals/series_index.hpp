#pragma once

#include <cstddef>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "metric/point.hpp"
#include "sink/ledger.hpp"
#include "sink/totals/stored_series.hpp"
#include "sink/totals/totals_format.hpp"

namespace fifomux {

/// The series of a SeriesStore, by name and labels. It decides who may have a name, how many series
/// there may be, and which histograms share their bounds.
class SeriesIndex {
 public:
  SeriesIndex(const TotalsNaming& naming, Ledger& ledger, std::size_t max_series)
      : naming_(naming), ledger_(ledger), max_series_(max_series) {}

  void set_max_series(std::size_t max_series) { max_series_ = max_series; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// The series for a point. If there can be none, it counts the point as dropped.
  std::shared_ptr<StoredSeries> find_or_add(const SeriesCatalog& catalog,
                                            std::span<const Tag> labels, const Quantity& quantity,
                                            MetricType type);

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
  using Families = std::map<std::string, MetricFamily>;

  Families::iterator conflicting_family(const std::string& name, MetricType type);
  bool has_room_for_series(const Quota& quota);
  static void share_bounds(MetricFamily& family, StoredSeries& series, const Origin& origin,
                           const Quantity& quantity);
  void retire(StoredSeries& series);
  Families::iterator tidy(Families::iterator family);

  const TotalsNaming& naming_;
  Ledger& ledger_;
  std::size_t max_series_;
  std::size_t size_ = 0;
  ZoneShares shares_;
  Families families_;
};

template <typename Visitor>
bool SeriesIndex::walk(Cursor& cursor, Visitor visit) {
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
