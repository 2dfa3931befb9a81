#include "sink/queue/eviction.hpp"

#include <algorithm>
#include <vector>

namespace fifomux {

void Eviction::count(const Shares& shares) {
  for (const Share& share : shares) held_[share.owner] += share.size;
}

void Eviction::plan(Bytes used, Bytes room) {
  if (used <= room) return;
  std::vector<Bytes> sizes;
  double total = 0;
  for (const auto& [owner, size] : held_) total += static_cast<double>(sizes.emplace_back(size));
  auto left = static_cast<Bytes>(total * static_cast<double>(room) / static_cast<double>(used));
  // Each may keep an equal part of what the smaller ones leave.
  std::ranges::sort(sizes);
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    most_ = left / (sizes.size() - index);
    if (sizes[index] > most_) return;
    left -= sizes[index];
  }
}

Shares Eviction::kept_of(const Shares& shares) {
  Shares kept;
  for (const Share& share : shares) {
    Bytes& held = held_[share.owner];
    held > most_ ? void(held -= share.size) : kept.push_back(share);
  }
  return kept;
}

}  // namespace fifomux
