#include "aggregate/hints.hpp"

namespace fifomux {
namespace {

constexpr unsigned kFewestBlocks = 5;
constexpr unsigned kMostBlocks = 60;
constexpr unsigned kFewestRises = 6;
// A few keys that each rose once could be chance.
constexpr unsigned kFewestRisesOfOneKey = 3;

}  // namespace

void GrowthHint::follow(std::uint64_t key_hash, const Number& value) {
  if (!watching_) return;
  const double seen = value.to_double();
  const auto key = std::ranges::lower_bound(keys_, key_hash, {}, &Watched::hash);
  if (key == keys_.end() || key->hash != key_hash) {
    keys_.insert(key, {key_hash, seen});
    if (keys_.size() > kKeysWatched) keys_.pop_back();
  } else if (seen < key->value) {
    stop();
  } else if (seen > key->value) {
    key->value = seen;
    ++rises_;
    most_rises_of_one_key_ = std::max(most_rises_of_one_key_, ++key->rises);
  }
}

bool GrowthHint::end_block() {
  if (!watching_) return false;
  const bool convinced = ++blocks_ >= kFewestBlocks && rises_ >= kFewestRises &&
                         most_rises_of_one_key_ >= kFewestRisesOfOneKey;
  if (convinced || blocks_ >= kMostBlocks) stop();
  return convinced;
}

void GrowthHint::stop() {
  watching_ = false;
  keys_ = std::vector<Watched>();
}

}  // namespace fifomux
