#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/log.hpp"

namespace fifomux {

/// Why a sink lost a point.
enum class Drop : std::uint8_t {
  kQueueFull,
  kSpoolFull,
  kRejected,
  kClosed,
  kGivenUp,
  kSpoolDamaged,
  kInDoubt,
  kUnconfirmed,
  kRepeatRefused,
  kZoneBacklog,
  kNoMemory,
  kTwin,
  kTooLarge,
  kTooLong,
  kNegative,
  kNameTaken,
  kTooManySeries,
  kMaxValue = kTooManySeries,
};
Reason reason_for(Drop drop);

/// "1 point", "2 points".
std::string points_text(std::uint64_t count);

/// Accounts for every point of one sink. What is neither sent nor dropped is queued.
class Ledger {
 public:
  explicit Ledger(std::string sink_name) : name_(std::move(sink_name)) {}

  void produce(std::uint64_t points) { produced_ += points; }
  void send(std::uint64_t points) { sent_ += points; }
  /// Logs at a limited rate, with the remedy.
  void drop(Drop why, std::uint64_t points);
  /// For points that have just been counted as sent.
  void drop_after_all(Drop why, std::uint64_t points) {
    sent_ -= points;
    drop(why, points);
  }
  /// For the log to quote with the drops of this kind.
  void set_example(Drop why, std::string example) {
    examples_[static_cast<std::size_t>(why)] = std::move(example);
  }
  /// For points that were never queued.
  void refuse(Drop why, std::uint64_t points, std::string example = {});
  /// For points that count as sent, but were dropped before `resend` could repeat them.
  void miss_repeats(std::uint64_t points);
  /// For points that count as sent, though their connection was closed before they had gone.
  void left_to_kernel(std::uint64_t points) const;
  /// Logs the totals that the limited rate has held back.
  void log_totals() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t produced() const { return produced_; }
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }
  [[nodiscard]] std::uint64_t dropped(Drop why) const { return drops_[why].total(); }
  /// By the name of the reason; only those that are not zero.
  [[nodiscard]] std::vector<ReasonCount> drops() const { return drops_.counts(); }
  [[nodiscard]] std::uint64_t queued() const { return produced_ - sent_ - dropped_; }
  /// Some point that was fit to send was neither sent nor spooled.
  [[nodiscard]] bool failed_to_deliver() const { return failed_; }

 private:
  void log_drops(Drop why) const;
  void log_missed_repeats() const;

  std::string name_;
  std::uint64_t produced_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t dropped_ = 0;
  bool failed_ = false;
  Tallies<Drop> drops_;
  std::array<std::string, Tallies<Drop>::kSize> examples_;
  Tally missed_repeats_;
};

}  // namespace fifomux
