#include "parse/frame/key_set.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

namespace fifomux {
namespace {

constexpr std::size_t kFewestSlots = 32;
constexpr std::size_t kSlotsPerKey = 4;
// Keys beyond these are not kept. The next tick of so large a block will repeat one that was.
constexpr std::size_t kMostKeys = (std::size_t{1} << 16) - 1;

/// Never 0, which marks a free slot.
std::uint64_t salted(std::uint64_t hash, std::uint64_t salt) {
  return (hash + salt) | std::uint64_t{1} << 63;
}

std::uint64_t& slot_for(std::uint64_t hash, std::span<std::uint64_t> slots) {
  const std::size_t mask = slots.size() - 1;
  std::size_t at = hash & mask;
  while (slots[at] != 0 && slots[at] != hash) at = (at + 1) & mask;
  return slots[at];
}

}  // namespace

void KeySet::make_room(std::size_t more) {
  const std::size_t needed = std::min(size_ + more, kMostKeys) * kSlotsPerKey;
  if (needed <= slots_.size()) return;
  std::vector<std::uint64_t> larger(std::max(std::bit_ceil(needed), kFewestSlots));
  for (const std::uint64_t hash : slots_) {
    if (hash != 0) slot_for(hash, larger) = hash;
  }
  slots_ = std::move(larger);
}

bool KeySet::was_seen_earlier(const HashedKey& key, std::uint64_t salt) const {
  return std::ranges::any_of(earlier_, [&](const Earlier& each) {
    return std::ranges::binary_search(each.hashes, salted(hash(key.key.bytes(), each.seeds), salt));
  });
}

std::size_t KeySet::add_until_repeat(std::span<const HashedKey> keys, std::uint64_t salt) {
  if (!earlier_.empty()) [[unlikely]] {
    const auto was_seen = [&](const HashedKey& key) { return was_seen_earlier(key, salt); };
    keys = {keys.begin(), std::ranges::find_if(keys, was_seen)};
  }
  make_room(waiting_.size() + keys.size());
  place_waiting();
  const std::span slots(slots_);
  const std::size_t room = kMostKeys - size_;
  std::size_t count = 0;
  for (; count < keys.size(); ++count) {
    const std::uint64_t hash = salted(keys[count].hash, salt);
    std::uint64_t& slot = slot_for(hash, slots);
    if (slot == hash) break;
    if (count < room) slot = hash;
  }
  size_ += std::min(count, room);
  return count;
}

void KeySet::place_waiting() {
  for (const std::uint64_t hash : waiting_) {
    std::uint64_t& slot = slot_for(hash, slots_);
    if (slot != 0 || size_ == kMostKeys) continue;
    slot = hash;
    ++size_;
  }
  waiting_.clear();
}

void KeySet::add(std::span<const HashedKey> keys, std::uint64_t salt) {
  const std::size_t before = waiting_.size();
  waiting_.resize(std::min(before + keys.size(), kMostKeys));
  std::ranges::transform(keys.first(waiting_.size() - before), waiting_.data() + before,
                         [salt](const HashedKey& key) { return salted(key.hash, salt); });
}

void KeySet::clear() {
  // After one huge block, small ones must neither keep its memory nor pay for wiping it.
  const std::size_t worth_keeping = std::max((size_ + waiting_.size()) * 64, kFewestSlots);
  if (slots_.size() > worth_keeping) slots_ = std::vector<std::uint64_t>();
  if (waiting_.capacity() > worth_keeping) waiting_ = std::vector<std::uint64_t>();
  if (size_ > 0) std::ranges::fill(slots_, 0);
  waiting_.clear();
  earlier_.clear();
  size_ = 0;
}

void KeySet::persist(Archive& archive) {
  constexpr std::size_t kMostRestartsInBlock = 16;
  if (archive.is_loading()) return archive(earlier_);
  std::vector<Earlier> all = earlier_;
  Earlier own{kHashSeeds, waiting_};
  std::ranges::remove_copy(slots_, std::back_inserter(own.hashes), 0U);
  std::ranges::sort(own.hashes);
  if (!own.hashes.empty() && all.size() < kMostRestartsInBlock) all.push_back(std::move(own));
  archive(all);
}

}  // namespace fifomux
