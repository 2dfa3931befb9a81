#pragma once

#include <algorithm>
#include <optional>

#include "base/units.hpp"

namespace fifomux {

/// The time at which the bytes that are being read were printed. It is the daemon's own, unless
/// marks say that they have waited: then it runs behind by as much.
class PrintedClock {
 public:
  /// After a silence it catches up, until it is no more than `usual_delay` behind, or as far as the
  /// marks always are.
  explicit PrintedClock(Duration usual_delay) : usual_delay_(usual_delay) {}

  [[nodiscard]] Moment time(Moment now) const { return {now.wall - lag_, now.steady - lag_}; }
  [[nodiscard]] Duration lag() const { return lag_; }
  /// By how much the marks are late even with no backlog, as those of a slow clock are.
  [[nodiscard]] Duration offset() const { return std::min(waited_, waited_before_); }
  /// When the last bytes came, by the daemon's clock.
  [[nodiscard]] Instant last_bytes() const { return last_bytes_; }
  /// Whether the last bytes had their time from a mark.
  [[nodiscard]] bool is_marked() const { return is_marked_; }

  // These two take the `earliest` time that the open windows can still have.

  /// The bytes that follow were `printed` then.
  void set(WallTime printed, Moment now, WallTime earliest);
  /// More bytes have come. They get the last mark's time, however long they took to arrive.
  void note_bytes(Moment now, WallTime earliest);
  /// The bytes that follow get the time of their arrival, until the next mark.
  void unmark() { is_marked_ = false; }

  /// Nothing has come since the last bytes, though it could have. Returns whether any backlog is
  /// over.
  bool pass_silence(Instant now);
  /// When to call pass_silence(), if the clock has any catching up to do.
  [[nodiscard]] Instant deadline() const;
  /// We were not reading until `now`, so that time does not count as silence.
  void ignore_silence(Instant now) { last_bytes_ = last_mark_ = now; }

  void persist(auto& archive) {
    archive(lag_, waited_, waited_before_, printed_, is_marked_, last_bytes_, last_mark_);
  }

 private:
  Duration usual_delay_;
  Duration lag_{};
  // How long the latest mark had waited, and how long the one before the last silence had.
  Duration waited_{};
  Duration waited_before_{};
  std::optional<Instant> printed_;  // by the last mark
  bool is_marked_ = false;
  // When these came, by the daemon's clock.
  Instant last_bytes_;
  Instant last_mark_;
};

}  // namespace fifomux
