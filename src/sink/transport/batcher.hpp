#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "sink/plan.hpp"
#include "sink/queue/queue.hpp"

namespace fifomux {

/// Cuts the queue's records into batches, one for each request, and finds those that a receiver
/// will not take. Different series may be posted out of order, but all is settled in order.
///
/// A refused batch is halved, by metric and then by series. A series that is refused alone is
/// posted again without its oldest records, and is at fault if even its newest is refused. That
/// holds whether the receiver undoes a refused request, as Prometheus does, or keeps its good
/// samples, as Mimir and Thanos do: both take a series' newest sample a second time.
class Batcher {
 public:
  using Identify = RecordIdentity (*)(std::string_view record);

  explicit Batcher(Queue& queue) : queue_(queue) {}

  void set_identify(Identify identify) { identify_ = identify; }

  /// Returns whether there is a batch to post. The methods below are about that one.
  bool prepare(Bytes limit);
  [[nodiscard]] std::string body() const;
  [[nodiscard]] Repeat repeat() const { return batches_.front().items.front().slice.repeat(); }
  /// Whether it is part of one that was refused.
  [[nodiscard]] bool is_searching() const { return !batches_.empty() && batches_.front().is_part; }

  /// Returns its points.
  std::uint64_t taken(Instant now);
  void drop(Drop why, Instant now);
  /// Drops its native histograms, and leaves the rest to be posted again. Returns false if it has
  /// none.
  bool drop_native(Instant now);
  /// There was no answer, so it may have arrived.
  void in_doubt(Instant now);
  /// For a refusal. Returns false if it cannot be halved; then it may be refused_alone().
  bool halve();
  void refused_alone(Instant now);
  /// The receiver or the records may be at fault. They are dropped only if they keep failing while
  /// others are taken. Returns whether they were.
  bool failed(Instant now);
  /// Returns false if it is one record. Otherwise prepare() cuts it anew.
  bool too_large();

  /// Gives the records back to the queue. `lost` is set if there is no spool to save them.
  void give_back(std::optional<Drop> lost, Instant now);

 private:
  struct Item {
    Slice slice;
    std::optional<RecordIdentity> identity;  // once it is one record

    [[nodiscard]] std::uint64_t series() const { return identity ? identity->series : 0; }
  };
  using Items = std::deque<Item>;
  struct Batch {
    Items items;  // in the queue's order
    bool is_part = false;
    std::uint64_t group = 0;  // what all its series have in common, once that is so
    unsigned failures = 0;
    unsigned lone_failures = 0;      // those before which another batch had just been taken
    std::uint64_t taken_before = 0;  // batches, at its last failure
  };
  /// What is known of a refused batch until all its parts are done.
  struct Search {
    Items again;                                 // for the next round
    Items passed;                                // older records, left out of that
    std::map<std::uint64_t, unsigned> patience;  // by group: how many more may be refused alone
    std::optional<WallTime> newest_bad;
    WallTime oldest_taken = WallTime::max();
    bool may_undo = false;  // so the receiver cannot be taken to have kept what was passed
  };
  struct Done {
    Records::Index records;
    Repeat repeat;
    std::optional<Drop> lost;
  };

  void add_batches(Bytes limit);
  Items take_waiting(Bytes limit);
  void itemise(Items& items) const;
  template <typename Key>
  static std::optional<Batch> take_half(Batch& batch, Key key);
  Batch take_front();
  void note_bad(std::uint64_t series);
  void retry_newer(Batch batch);
  void end_round();
  void go_on(Instant now);
  void put_back();
  void finish(const Item& item, std::optional<Drop> lost);

  Queue& queue_;
  Identify identify_ = nullptr;
  std::deque<Slice> unsettled_;  // all that is on offer
  Items waiting_;                // of that, what is in no batch yet
  std::deque<Batch> batches_;
  std::map<RecordNumber, Done> done_;
  Search search_;
  /// Those last found at fault get a batch of their own, which spares the others a search.
  std::unordered_set<std::uint64_t> bad_series_;
  RecordNumber in_doubt_end_ = 0;
  std::uint64_t taken_ = 0;
  bool has_failed_ = false;  // the last request
};

}  // namespace fifomux
