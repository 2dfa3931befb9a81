#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "config/settings.hpp"
#include "sink/sink.hpp"
#include "sink/window_queue.hpp"

namespace fifomux {

/// Why the daemon is ending.
enum class Ending : std::uint8_t {
  kEndOfInput,  // stdout is waited for as long as it takes
  kStop,
  kAtOnce,
};

/// Gives one sink its windows as fast as it takes them, and in the end drains and closes it.
class SinkFeed {
 public:
  /// How long sinks are waited for. All feeds share one.
  struct Policy {
    Bytes queue_limit = 0;
    Drain drain;
    bool is_lossless = false;  // nothing is dropped while the sink still takes something
    std::optional<Ending> ending;
  };

  SinkFeed(Loop& loop, const Policy& policy, SinkPlan plan, std::unique_ptr<Sink> sink);

  /// A large window goes out in slices. A small one goes at once, unless others are waiting.
  void send(const std::shared_ptr<const ClosedWindow>& window);
  /// Sends a slice of what is waiting, and flushes. Returns true once a sink that is leaving is
  /// done.
  bool after_turn();

  /// Starts to drain the sink, or starts the wait for it afresh.
  void leave();
  /// A reload can bring back a sink that is leaving.
  void stay() { phase_ = Phase::kActive; }

  [[nodiscard]] bool is_active() const { return phase_ == Phase::kActive; }
  /// Whether the reading of files should wait for it.
  [[nodiscard]] bool is_congested() const;
  [[nodiscard]] const SinkPlan& plan() const { return plan_; }
  [[nodiscard]] Sink& sink() const { return *sink_; }

 private:
  enum class Phase : std::uint8_t { kActive, kDraining, kSaving };

  [[nodiscard]] Instant gives_up_at(const Delivery& delivery) const;
  [[nodiscard]] Instant drains_until() const;
  [[nodiscard]] Instant paces_windows_until() const;
  [[nodiscard]] Bytes longest_backlog() const;
  void step();
  void send_slice();
  bool advance_shutdown();
  void wake_at(Instant time);

  Loop& loop_;
  const Policy& policy_;
  SinkPlan plan_;
  std::unique_ptr<Sink> sink_;
  WindowQueue windows_;
  Timer wake_;
  Phase phase_ = Phase::kActive;
  Instant phase_began_;
  std::optional<Instant> host_held_up_since_;
};

}  // namespace fifomux
