#pragma once

#include <string>

#include "daemon/inputs/inputs.hpp"
#include "daemon/sinks/sinks.hpp"

// What the daemon tells of itself: to fifomuxctl, and as metrics.

namespace fifomux {

/// What `fifomuxctl status` shows.
class Status {
 public:
  Status(const Inputs& inputs, const Sinks& sinks, Instant now)
      : streams_(inputs.streams()),
        inputs_(inputs),
        sinks_(sinks.active()),
        problems_(sinks.stranded()),
        now_(now) {
    problems_.insert(problems_.end(), inputs.problems().begin(), inputs.problems().end());
  }

  /// No sink is down, and no input of the host is unreadable, failing or stale, or gets data that
  /// yields no row.
  [[nodiscard]] bool healthy() const;
  [[nodiscard]] std::string tables() const;
  [[nodiscard]] std::string json() const;
  /// The table of inputs alone, in few words and with tabs between its cells.
  [[nodiscard]] std::string input_rows() const;

 private:
  using Table = std::vector<std::vector<std::string>>;

  [[nodiscard]] Table input_table() const;
  [[nodiscard]] std::string input_json(const NamedStream& input) const;

  std::vector<NamedStream> streams_;
  const Inputs& inputs_;
  std::vector<const Sink*> sinks_;
  std::vector<std::string> problems_;
  Instant now_;
};

/// Sends the daemon's own counts, under `fifomux.`.
void send_self_metrics(const Config& config, const Inputs& inputs, Sinks& sinks, const Loop& loop);

}  // namespace fifomux
