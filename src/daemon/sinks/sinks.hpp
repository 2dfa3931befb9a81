#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "daemon/sinks/sink_feed.hpp"
#include "os/fd.hpp"
#include "os/process.hpp"
#include "os/worker.hpp"
#include "sink/sink.hpp"

namespace fifomux {

/// The set of sinks, which a reload can change. Each has a SinkFeed.
class Sinks {
 public:
  /// `wanted` is from prepare_sinks(). Throws std::runtime_error, for instance if the spool is in
  /// use.
  Sinks(Loop& loop, const DaemonSettings& settings, const std::vector<SinkPlan>& wanted,
        const std::optional<Account>& account);

  /// Parallel to `wanted`, with a null for each sink that is already open.
  using Opened = std::vector<std::unique_ptr<Sink>>;
  /// The part of a reload that can fail. It changes nothing, and throws std::runtime_error.
  [[nodiscard]] Opened open_new(const std::vector<SinkPlan>& wanted) const;
  /// Keeps the queue, the connection and the counters of every sink that stays.
  void configure(const DaemonSettings& settings, const std::vector<SinkPlan>& wanted,
                 Opened opened);

  void send(const std::shared_ptr<const ClosedWindow>& window,
            Audience audience = Audience::kAllSinks);
  void after_turn();

  /// With only files to read, nothing need be dropped while a sink still takes something.
  void set_lossless(bool lossless) { policy_.is_lossless = lossless; }
  /// Whether the reading of files should wait.
  [[nodiscard]] bool congested() const;
  [[nodiscard]] bool all_closed() const;

  void finish(Ending ending);
  [[nodiscard]] bool finished() const { return feeds_.empty(); }
  /// Some point was neither sent nor spooled.
  [[nodiscard]] bool failed() const { return failed_; }
  /// Some sink that has finished had sent or spooled a point.
  [[nodiscard]] bool has_sent() const { return has_sent_; }

  [[nodiscard]] std::vector<const Sink*> active() const;
  /// Warnings of spools that no sink will send.
  [[nodiscard]] const std::vector<std::string>& stranded() const { return stranded_; }

 private:
  void open_spool(const std::optional<Account>& account);
  [[nodiscard]] std::vector<std::string> names() const;
  void look_for_stranded();
  void note_stranded(std::vector<std::string> warnings);

  Loop& loop_;
  QueueSettings queue_;
  Fd spool_lock_;
  SinkFeed::Policy policy_;
  std::list<SinkFeed> feeds_;
  std::vector<std::string> stranded_;
  std::optional<Worker> disk_;  // with a spool
  bool failed_ = false;
  bool has_sent_ = false;
};

}  // namespace fifomux
