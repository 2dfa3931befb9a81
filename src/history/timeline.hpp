#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "history/track.hpp"
#include "metric/histogram.hpp"

namespace fifomux {

/// The amounts of one track over some time.
struct Total {
  void add(Track::Kind kind, const Total& other);
  /// Unscaled. Nothing if there was none.
  [[nodiscard]] std::optional<double> value() const {
    return weight != 0 ? std::optional(amount / weight) : std::nullopt;
  }

  double amount = 0;
  double weight = 0;
  Histogram histogram;
};

/// After `begin`, up to and including `end`.
struct TimeSpan {
  WallTime begin = WallTime::min();
  WallTime end = WallTime::max();
};

/// A reader's view of a History.
class Timeline {
 public:
  using Source = std::function<HistoryPiece(HistoryCursor)>;

  /// Reads what is new, and returns whether anything was. Throws std::runtime_error.
  bool update(const Source& source);

  /// In the order of their kinds, aggregations and names. The pointers last until update().
  [[nodiscard]] std::vector<const Track*> tracks() const;
  /// Calls `take` with each amount in the span, of one aggregation or else of all.
  void visit(const std::optional<std::string>& aggregation, TimeSpan span,
             const std::function<void(const Track&, WallTime, const Total&)>& take) const;
  /// When that aggregation, or any, has printed, in rising order.
  [[nodiscard]] std::vector<WallTime> times(const std::optional<std::string>& aggregation) const;

  /// By the daemon's clock, at the last update().
  [[nodiscard]] WallTime now() const { return last_.now; }
  [[nodiscard]] WallTime began() const { return last_.began; }
  [[nodiscard]] WallTime forgotten_until() const { return last_.forgotten_until; }

 private:
  using Tracks = std::map<Track, std::size_t>;  // with how many segments have each

  struct Record {
    std::uint32_t aggregation = 0;
    WallTime time;
    std::string entries;
  };
  struct Segment {
    std::vector<std::string> texts;
    std::vector<Tracks::iterator> tracks;
    std::vector<Record> records;
  };

  void read_items(std::string_view bytes);
  static Track read_track(Archive& archive, const Segment& segment);
  bool forget();
  template <typename Take>
  void for_each_record(const std::optional<std::string>& aggregation, Take take) const;

  Tracks tracks_;
  std::deque<Segment> segments_;
  HistoryPiece last_;
  std::string unread_;
};

}  // namespace fifomux
