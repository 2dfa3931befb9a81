#include "sink/transport/bisector.hpp"

#include <algorithm>

namespace fifomux {
namespace {

// For this many records dropped in a row, one more may go untested. So at most one good record is
// lost for this many bad ones.
constexpr std::size_t kDropsPerUntested = 8;
// Where good and bad are finely mixed, bisecting takes too many requests. After kMostRefusals
// within kRecordsPerBudget records, refused batches are dropped whole.
constexpr std::size_t kRecordsPerBudget = 4096;
constexpr std::size_t kMostRefusals = 128;
constexpr std::chrono::minutes kSameAge{10};

}  // namespace

void Bisector::taken() {
  dropped_in_a_row_ = 0;
  most_ = std::min(most_ * 2, kAll);
}

bool Bisector::refused(Batch batch) {
  if (batch.first >= budget_end_) {
    budget_end_ = batch.first + kRecordsPerBudget;
    refusals_ = 0;
  }
  const bool is_over_budget = ++refusals_ > kMostRefusals;
  const bool is_like_the_last =
      (is_over_budget || batch.records <= dropped_in_a_row_ / kDropsPerUntested) &&
      batch.newest <= newest_dropped_ + kSameAge;
  if (batch.records > 1 && !is_like_the_last) {
    most_ = batch.records / 2;
    return false;
  }
  dropped_in_a_row_ += batch.records;
  newest_dropped_ = batch.newest;
  most_ = is_over_budget ? batch.records * 2
                         : std::clamp<std::size_t>(dropped_in_a_row_ / kDropsPerUntested, 1,
                                                   batch.records * 2);
  return true;
}

}  // namespace fifomux
