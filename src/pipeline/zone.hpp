#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <string_view>
#include <utility>

#include "base/hash.hpp"
#include "base/tally.hpp"
#include "metric/quota.hpp"
#include "pipeline/memory_guard.hpp"

namespace fifomux {

/// The limits that the inputs of one zone share.
class Zone {
 public:
  explicit Zone(std::string_view name = {})
      : quota_(std::make_shared<Quota>(static_cast<Owner>(stable_hash(name) | 1))) {}

  void set_limits(std::size_t series, Bytes memory, Bytes per_second) {
    constexpr std::size_t kKeysPerSeries = 4;
    quota_->set_limits(series, series * kKeysPerSeries);
    memory_.account.set_limit(memory);
    rate_ = static_cast<double>(per_second);
  }

  [[nodiscard]] const std::shared_ptr<Quota>& quota() const { return quota_; }
  [[nodiscard]] MemoryGuard::Group& memory() { return memory_; }

  /// How many of `wanted` bytes may be parsed now. A second's worth can be saved up.
  std::size_t allow(std::size_t wanted, Instant now) {
    const std::chrono::duration<double> elapsed = now - std::exchange(refilled_, now);
    credit_ = std::min(rate_, credit_ + elapsed.count() * rate_);
    const std::size_t allowed = std::min(wanted, static_cast<std::size_t>(credit_));
    credit_ -= static_cast<double>(allowed);
    return allowed;
  }

  /// The same for a followed file, which can wait. It leaves half of the credit for FIFOs, which
  /// cannot.
  std::size_t reserve(std::size_t wanted, Instant now) {
    allow(0, now);
    return allow(std::min(wanted, static_cast<std::size_t>(credit_ / 2)), now);
  }
  void give_back(std::size_t reserved) { credit_ += static_cast<double>(reserved); }

  /// Whether another warning of its inputs may be logged. Each input limits its own rate, but a
  /// zone can have many inputs.
  bool may_warn(Instant now) {
    constexpr auto kGap = std::chrono::seconds(1);
    constexpr int kBurst = 200;
    warned_until_ = std::max(warned_until_, now - kBurst * kGap);
    if (warned_until_ + kGap > now) return false;
    warned_until_ += kGap;
    return true;
  }
  Tally& unlogged() { return unlogged_; }

 private:
  std::shared_ptr<Quota> quota_;
  MemoryGuard::Group memory_;
  double rate_ = 0;
  double credit_ = 0;
  Instant refilled_;
  Instant warned_until_ = Instant::min();
  Tally unlogged_;
};

}  // namespace fifomux
