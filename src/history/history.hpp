#pragma once

#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/memory.hpp"
#include "history/track.hpp"
#include "metric/histogram.hpp"
#include "metric/quota.hpp"

namespace fifomux {

class HistoryBudget;

using AutoUnlinkHook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// What one input has printed lately, second by second, in the form that track.hpp describes. It
/// is kept as it is sent, so an answer is only a copy.
///
/// Its memory is charged to its budget and not to its input, so it can never cost a metric.
class History : public AutoUnlinkHook {
 public:
  using TrackId = std::uint32_t;

  /// What gathers its records. That memory is charged to it too, and is the last to be taken back.
  class Writer : public AutoUnlinkHook {
   public:
    virtual ~Writer() = default;

    virtual void give_up() = 0;
  };

  /// `budget` must outlive it.
  History(HistoryBudget& budget, Owner owner, WallTime now);

  void add_writer(Writer& writer) { writers_.push_back(writer); }
  /// All that writes to it must be in this scope.
  [[nodiscard]] MemoryScope charged() const { return {account_, MemoryScope::Limit::kLenient}; }
  /// It is not for a while after its share has been too small even for its newest segment.
  [[nodiscard]] bool is_recording(Instant now) const;
  /// What was printed at this time will not be recorded.
  void miss(WallTime time) { forgotten_until_ = std::max(forgotten_until_, time); }

  /// Begins the record of what an aggregation printed at `time`, and we read at `arrived`. Returns
  /// the number of its segment, in which alone the ids of tracks hold.
  std::int64_t begin_record(std::string_view aggregation, WallTime time, Instant arrived);
  /// The track of that aggregation that `identity` is a hash of, if this segment has it.
  [[nodiscard]] std::optional<TrackId> find(std::uint64_t identity) const;
  /// A stack's name is its frames, root first, and a series' is one text.
  TrackId define(std::uint64_t identity, Track::Kind kind, std::string_view unit, double scale,
                 std::span<const std::string_view> name);
  /// What is to follow the id depends on the kind: an Amount; for a mean, its weight too; or a
  /// Histogram.
  template <typename... Amounts>
  void add(TrackId track, Amounts... amounts) {
    open_->record(track, amounts...);
  }
  /// Call it after taking memory. If false, the writers have given up, and any record is dropped.
  [[nodiscard]] bool has_room(Instant now);
  void end_record();

  [[nodiscard]] bool is_cut_short() const { return share_.has_value(); }
  [[nodiscard]] HistoryPiece read(HistoryCursor from, Moment now);

 private:
  friend HistoryBudget;

  struct Segment {
    std::int64_t number;
    Instant began;
    Instant arrived;  // of its last record
    WallTime latest = WallTime::min();
    std::string bytes;
  };
  /// What it takes to add to the newest segment.
  struct Open {
    std::unordered_map<std::uint64_t, std::uint32_t> texts;  // by their hashes
    std::unordered_map<std::uint64_t, TrackId> tracks;
    Archive definitions;
    Archive record;
    std::uint32_t aggregation = 0;
    WallTime time;
    bool is_in_record = false;
    Bytes first_size = 0;  // after one record
  };

  std::uint32_t id_of(std::string_view text);
  [[nodiscard]] Bytes size_of_segment() const;
  [[nodiscard]] bool is_segment_full() const;
  void close_segment();
  void drop_oldest();
  void expire(Instant now);
  void shrink_to(Bytes size, Instant now);

  HistoryBudget& budget_;
  Owner owner_;
  MemoryAccount account_;
  boost::intrusive::list<Writer, boost::intrusive::constant_time_size<false>> writers_;
  std::list<Segment> segments_;
  std::unique_ptr<Open> open_;
  std::optional<Bytes> share_;  // of the budget, while that is too small
  WallTime began_;
  WallTime forgotten_until_ = WallTime::min();
  Instant rests_until_ = Instant::min();
};

/// The time and the memory that the histories of all inputs share.
///
/// When memory is short, the largest lose their oldest segments. The zones together can then keep
/// half of it, which is shared evenly among zones, and within each among its inputs.
class HistoryBudget {
 public:
  void set_limits(Duration length, Bytes memory, Instant now);
  [[nodiscard]] Duration length() const { return length_; }
  [[nodiscard]] Bytes used() const { return account_.used(); }

 private:
  friend History;

  /// So that forgetting one loses only a small part.
  static constexpr int kSegments = 8;

  void enforce(Instant now, Bytes most);

  MemoryAccount account_ = MemoryAccount::open();
  boost::intrusive::list<History, boost::intrusive::constant_time_size<false>> members_;
  Duration length_{};
  Bytes memory_ = 0;
  Instant next_expiry_;
  std::int64_t last_segment_ = 0;
};

}  // namespace fifomux
