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

namespace fifomux {

/// All the sinks: gives each every point, and sees them out at a reload or at the end.
class Sinks {
 public:
  /// Throws std::runtime_error, for instance if the spool is in use.
  Sinks(Loop& loop, const DaemonSettings& settings, const std::optional<Account>& account);

  /// Keeps the queue of every receiver that stays. If it throws, nothing has changed.
  void configure(const DaemonSettings& settings);

  void send(const Batch& batch);
  /// Called after each turn of the loop.
  void tend();

  /// With only files to read, nothing need be dropped while a sink still takes something.
  void set_lossless(bool lossless) { lossless_ = lossless; }
  /// Whether the reading of files should wait.
  [[nodiscard]] bool congested() const;
  [[nodiscard]] bool any_over_network() const;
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

  [[nodiscard]] std::vector<const Sink*> active() const;

 private:
  struct Entry {
    enum class Phase : std::uint8_t { kActive, kDraining, kSaving };

    SinkPlan plan;
    std::unique_ptr<Sink> sink;
    Phase phase = Phase::kActive;
    Instant phase_began;
  };

  void open_spool(const std::optional<Account>& account);
  [[nodiscard]] Instant gives_up_at(const Entry& entry) const;
  bool see_out(Entry& entry);

  Loop& loop_;
  QueueSettings queue_;
  Fd spool_lock_;
  Duration drain_{};
  std::list<Entry> sinks_;
  Timer wake_;
  std::optional<Ending> ending_;
  bool lossless_ = false;
  bool failed_ = false;
};

}  // namespace fifomux
