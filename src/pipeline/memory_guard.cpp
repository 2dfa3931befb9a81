#include "pipeline/memory_guard.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>
#include <vector>

namespace fifomux {

bool MemoryGuard::PressureTimer::has_expired(bool is_under_pressure, Instant now) {
  constexpr std::chrono::seconds kLongest{5};
  if (!is_under_pressure) {
    since_.reset();
    return false;
  }
  if (!since_) since_ = now;
  if (now - *since_ < kLongest) return false;
  since_ = now;
  return true;
}

MemoryGuard::MemoryGuard(Group* zone, Input& input)
    : zone_(zone),
      input_(input),
      account_(MemoryAccount::open(zone != nullptr ? zone->account : MemoryAccount())) {
  if (zone != nullptr) zone->members.push_back(*this);
}

/// Calls `free` on the zone's largest inputs first, since the one that ran short may hold next to
/// nothing.
template <typename Free>
void MemoryGuard::relieve_zone(Free free) {
  std::vector<std::pair<Bytes, MemoryGuard*>> holders;
  for (MemoryGuard& each : zone_->members) holders.emplace_back(each.account_.used(), &each);
  std::ranges::sort(holders, std::greater());
  // The sinks let go of their part only later, so the account cannot yet say when it is enough.
  const Bytes wanted = zone_->account.used() / 4;
  Bytes freed = 0;
  for (const auto& [used, guard] : holders) {
    if (freed >= wanted || used < wanted / holders.size()) return;
    if (!guard->has_parsed_ || !free(guard->input_)) continue;
    guard->has_parsed_ = false;
    freed += used;
  }
}

bool MemoryGuard::has_room(Moment now) {
  const bool is_stuck =
      while_full_.has_expired(account_.own_pressure() >= Pressure::kFull, now.steady);
  if ((account_.take_exhaustion() || is_stuck) && std::exchange(has_parsed_, false)) {
    input_.reset(now);
  }
  if (zone_ != nullptr) {
    const auto is_stuck_at = [&](Pressure level, PressureTimer& timer) {
      return timer.has_expired(zone_->account.pressure() >= level, now.steady);
    };
    if (is_stuck_at(Pressure::kTight, zone_->while_tight)) {
      relieve_zone([&](Input& other) { return &other != &input_ && other.release_if_idle(now); });
    }
    if (is_stuck_at(Pressure::kFull, zone_->while_full)) {
      relieve_zone([&](Input& any) {
        any.reset(now);
        return true;
      });
    }
  }
  const bool has_room = account_.pressure() < Pressure::kFull;
  has_parsed_ |= has_room;
  return has_room;
}

}  // namespace fifomux
