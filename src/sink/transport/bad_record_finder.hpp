#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_set>

#include "sink/http_protocol.hpp"
#include "sink/transport/batcher.hpp"
#include "sink/transport/bisector.hpp"

namespace fifomux {

/// For a receiver that refuses a whole request because of one record: finds that record, so that
/// the others still arrive. Its series then becomes a suspect, and is posted apart from the rest
/// until it is taken again. Otherwise a series that is always refused would need a search each
/// time.
class BadRecordFinder {
 public:
  using Identify = RecordIdentity (*)(std::string_view record);

  explicit BadRecordFinder(Batcher& batcher) : batcher_(batcher) {}

  /// Only refused() needs one.
  void set_identify(Identify identify) { identify_ = identify; }

  /// Call it when the batcher has taken new records.
  void set_suspects_apart();
  /// How many records the next batch may have.
  [[nodiscard]] std::size_t most_records() const;

  // These two are for the batch that is posted, before the batcher is told how it went.

  void taken(const Batcher::Batch& batch);
  /// Returns whether to drop the batch. If not, it is to be posted in parts. A batch that
  /// `is_repeat` may be refused only because it has arrived before, so it makes no suspect.
  bool refused(const Batcher::Batch& batch, bool is_repeat);

  /// Goes back to batches of full size. The suspects stay.
  void end_search() { bisectors_ = {}; }

 private:
  Batcher& batcher_;
  Identify identify_ = nullptr;
  std::array<Bisector, 2> bisectors_;  // the second is for the suspects
  std::unordered_set<std::uint64_t> suspects_;
};

}  // namespace fifomux
