#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "os/fd.hpp"
#include "os/process.hpp"
#include "sink/sink.hpp"
#include "sink/window_queue.hpp"

namespace fifomux {

/// All the sinks: gives each every window at its own pace, and shuts them down at a reload or at
/// the end.
class Sinks {
 public:
  /// Throws std::runtime_error, for instance if the spool is in use.
  Sinks(Loop& loop, const DaemonSettings& settings, const std::vector<PreparedSink>& wanted,
        const std::optional<Account>& account);

  /// By their places in `wanted`; none for a sink that is there already.
  using Opened = std::vector<std::unique_ptr<Sink>>;
  /// The part of a reload that can fail. It changes nothing, and throws std::runtime_error.
  [[nodiscard]] Opened open_new(const std::vector<PreparedSink>& wanted) const;
  /// Keeps the queue, the connection and the counters of every sink that stays.
  void configure(const DaemonSettings& settings, const std::vector<PreparedSink>& wanted,
                 Opened opened);

  /// A large window goes to each sink in slices. A small one goes at once, unless others wait.
  void send(const std::shared_ptr<const ClosedWindow>& window,
            Audience audience = Audience::kAllSinks);
  /// Sends a slice of what waits, and flushes.
  void after_turn();

  /// With only files to read, nothing need be dropped while a sink still takes something.
  void set_lossless(bool lossless) { lossless_ = lossless; }
  /// Whether the reading of files should wait.
  [[nodiscard]] bool congested() const;
  [[nodiscard]] bool all_closed() const;

  enum class Ending : std::uint8_t {
    kEndOfInput,  // stdout is waited for as long as it takes
    kStop,
    kAtOnce,
  };
  void finish(Ending ending);
  [[nodiscard]] bool finished() const { return sinks_.empty(); }
  /// Some point was neither sent nor spooled.
  [[nodiscard]] bool failed() const { return failed_; }
  /// Some sink that is done had sent or spooled a point.
  [[nodiscard]] bool has_sent() const { return has_sent_; }

  [[nodiscard]] std::vector<const Sink*> active() const;

 private:
  struct Entry {
    enum class Phase : std::uint8_t { kActive, kDraining, kSaving };

    SinkPlan plan;
    std::unique_ptr<Sink> sink;
    Phase phase = Phase::kActive;
    Instant phase_began;
    std::optional<Instant> host_held_up_since;
    WindowQueue windows{sink->receiver(), sink->ledger()};
  };

  void open_spool(const std::optional<Account>& account);
  [[nodiscard]] Instant gives_up_at(const Entry& entry, const Delivery& delivery) const;
  [[nodiscard]] Instant drains_until(const Entry& entry) const;
  [[nodiscard]] Instant paces_windows_until(const Entry& entry) const;
  [[nodiscard]] Bytes longest_backlog() const;
  void step(Entry& entry);
  void send_slice(Entry& entry);
  bool advance_shutdown(Entry& entry);

  Loop& loop_;
  QueueSettings queue_;
  Fd spool_lock_;
  Drain drain_;
  std::list<Entry> sinks_;
  Timer wake_;
  std::optional<Ending> ending_;
  bool lossless_ = false;
  bool failed_ = false;
  bool has_sent_ = false;
};

}  // namespace fifomux
