#include "pipeline/memory_guard.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace fifomux {
namespace {

constexpr std::chrono::seconds kLongestFull{5};

/// Returns true each time that the account has been full for too long.
bool is_stuck(const MemoryAccount& account, std::optional<Instant>& full_since, Instant now) {
  if (account.own_pressure() < Pressure::kFull) {
    full_since.reset();
    return false;
  }
  if (!full_since) full_since = now;
  if (now - *full_since < kLongestFull) return false;
  full_since = now;
  return true;
}

}  // namespace

MemoryGuard::MemoryGuard(Group* zone, std::function<void(Moment)> reset)
    : zone_(zone),
      account_(MemoryAccount::open(zone != nullptr ? zone->account : MemoryAccount())),
      reset_(std::move(reset)) {
  if (zone != nullptr) zone->members.push_back(*this);
}

void MemoryGuard::reset(Moment now) {
  if (std::exchange(has_parsed_, false)) reset_(now);
}

/// The largest go first, since the one that asks may have next to nothing.
void MemoryGuard::relieve_zone(Moment now) {
  std::vector<std::pair<Bytes, MemoryGuard*>> holders;
  for (MemoryGuard& each : zone_->members) holders.emplace_back(each.account_.used(), &each);
  std::ranges::sort(holders, std::greater());
  // The sinks let go of their part only later, so the account cannot yet say when it is enough.
  const Bytes wanted = zone_->account.used() / 2;
  Bytes freed = 0;
  for (auto holder = holders.begin(); holder != holders.end() && freed < wanted; ++holder) {
    freed += holder->first;
    holder->second->reset(now);
  }
}

bool MemoryGuard::has_room(Moment now) {
  if (account_.take_exhaustion() || is_stuck(account_, full_since_, now.steady)) reset(now);
  if (zone_ != nullptr && is_stuck(zone_->account, zone_->full_since, now.steady)) {
    relieve_zone(now);
  }
  const bool has_room = account_.pressure() < Pressure::kFull;
  has_parsed_ |= has_room;
  return has_room;
}

}  // namespace fifomux
