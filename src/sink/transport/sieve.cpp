#include "sink/transport/sieve.hpp"

#include <algorithm>

namespace fifomux {
namespace {

// So at most one good record is lost for this many bad ones,
constexpr std::size_t kRunForEachGuess = 8;
// unless good and bad are so mixed that this many records have had this many refusals.
constexpr std::size_t kRecordsOfBudget = 4096;
constexpr std::size_t kMostRefusals = 128;
constexpr std::chrono::minutes kSameAge{10};

}  // namespace

void Sieve::taken() {
  run_ = 0;
  most_ = std::min(most_ * 2, kAll);
}

bool Sieve::refused(Batch batch) {
  if (batch.first >= refusals_end_) {
    refusals_end_ = batch.first + kRecordsOfBudget;
    refusals_ = 0;
  }
  const bool is_tired = ++refusals_ > kMostRefusals;
  const bool is_like_the_last = (is_tired || batch.records <= run_ / kRunForEachGuess) &&
                                batch.newest <= newest_given_up_ + kSameAge;
  if (batch.records > 1 && !is_like_the_last) {
    most_ = batch.records / 2;
    return false;
  }
  run_ += batch.records;
  newest_given_up_ = batch.newest;
  most_ = is_tired ? batch.records * 2
                   : std::clamp<std::size_t>(run_ / kRunForEachGuess, 1, batch.records * 2);
  return true;
}

}  // namespace fifomux
