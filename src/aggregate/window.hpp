#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "aggregate/context.hpp"
#include "aggregate/measure.hpp"
#include "aggregate/series_set.hpp"

namespace fifomux {

/// One measure over another, key by key.
struct Quotient {
  MeasureId of;
  MeasureId per;
  double scale;
  Quantity quantity;
};

/// What one aggregation has gathered since it last sent, and the making of points from it.
class Window {
 public:
  Window(AggregateContext& context, SeriesSet& series, const std::vector<Measure>& measures)
      : context_(context), series_(series), table_(series.table()), measures_(measures) {}

  void enter(SeriesId id) {
    table_[id].in_window = true;
    order_.push_back(id);
  }
  void add(SeriesId id, std::uint32_t block, const Number& value);
  void add(SeriesId id, const Histogram& histogram);
  /// Keeps a sum for the whole stack as well. `key` is none if it could not be remembered.
  void add_to_stack(SeriesId key, const Number& value);
  void add_quotient(Quotient quotient) { quotients_.push_back(std::move(quotient)); }

  [[nodiscard]] bool empty() const { return order_.empty(); }
  /// Whether any series here was sent with this time already.
  [[nodiscard]] bool repeats(Timestamp time) const;

  /// Merges all but the `count` largest keys into `_other`.
  void keep_top(std::size_t count, std::uint32_t number);

  struct Closing {
    std::string_view aggregation;
    Timestamp time;
    std::optional<double> seconds;  // over which rates are taken
    std::uint32_t number;
  };
  /// Sends the points, and empties the window.
  void send(const Closing& closing);

 private:
  /// Marks series as sent, and counts those that were sent in the same second before.
  struct Stamp {
    std::uint32_t window;
    std::uint32_t second;
    std::uint64_t repeats = 0;

    void put_on(Series& series) {
      repeats += series.last_second == second ? 1 : 0;
      series.last_second = second;
      series.last_window = window;
    }
  };

  std::size_t add_plain_sums(std::span<const SeriesId> ids, Stamp& stamp);
  void merge_into_remainder(SeriesId id, std::map<SeriesId, std::vector<SeriesId>>& merged);
  void merge_samples(SeriesId remainder, const std::vector<SeriesId>& parts);
  void add_row_points(Series& series, Point point, std::optional<double> seconds);
  void add_histogram_points(Series& series, Point point, std::optional<double> seconds);
  void add_stack_points();
  [[nodiscard]] std::optional<Number> sum_of(const Series& series, MeasureId measure) const;
  [[nodiscard]] std::optional<Number> average_of(const Series& series) const;
  const Quantity& bucket_quantity(const Quantity& buckets, std::int64_t high);
  void reset(Series& series);

  AggregateContext& context_;
  SeriesSet& series_;
  SeriesTable& table_;
  const std::vector<Measure>& measures_;
  std::vector<Quotient> quotients_;
  std::vector<SeriesId> order_;
  std::vector<SeriesId> stacks_;
  std::optional<Number> unlisted_stacks_;
  std::map<std::pair<const Quantity*, std::int64_t>, Quantity> bucket_quantities_;
};

}  // namespace fifomux
