#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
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
  [[nodiscard]] bool has(WallTime time) const { return time > begin && time <= end; }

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
  /// The sum of each of an aggregation's stacks that has one in the span.
  using StackSums = std::unordered_map<const Track*, double>;
  [[nodiscard]] StackSums stack_sums(const std::string& aggregation, TimeSpan span) const;
  /// When that aggregation, or any, has printed, in rising order.
  [[nodiscard]] std::vector<WallTime> times(const std::optional<std::string>& aggregation) const;

  /// By the daemon's clock, at the last update().
  [[nodiscard]] WallTime now() const { return last_.now; }
  [[nodiscard]] WallTime began() const { return last_.began; }
  [[nodiscard]] WallTime forgotten_until() const { return last_.forgotten_until; }

 private:
  using Tracks = std::map<Track, std::size_t>;  // with how often the segments have each

  struct Record {
    std::uint32_t aggregation = 0;
    WallTime time;
    std::string entries;
  };
  struct Segment {
    std::vector<std::string> texts;
    std::vector<std::uint64_t> hashes;  // of those
    std::vector<Tracks::iterator> tracks;
    std::vector<Track::Kind> kinds;  // of those, and close together
    std::vector<Record> records;
  };

  void read_items(std::string_view bytes);
  void read_track(Archive& archive, Segment& segment);
  template <typename Take>
  static void for_each_amount(const Segment& segment, const Record& record, Take take);
  bool forget();
  template <typename Take>
  void for_each_record(const std::optional<std::string>& aggregation, Take take) const;

  Tracks tracks_;
  /// By a hash of how they are written, since every segment has most of them again.
  std::unordered_map<std::uint64_t, Tracks::iterator> known_;
  std::deque<Segment> segments_;
  HistoryPiece last_;
  std::string unread_;
};

}  // namespace fifomux
