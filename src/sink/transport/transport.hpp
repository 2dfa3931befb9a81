#pragma once

#include <chrono>
#include <memory>
#include <random>
#include <string>

#include "os/loop.hpp"
#include "sink/queue/queue.hpp"
#include "sink/sink.hpp"

namespace fifomux {

/// Carries the records in a queue to a receiver. It knows nothing of what they say.
class Transport {
 public:
  Transport(Loop& loop, Queue& queue, Ledger& ledger)
      : loop_(loop), queue_(queue), ledger_(ledger) {}
  virtual ~Transport() = default;

  /// Takes its own part of the plan: before the first pump(), and at each reload.
  virtual void configure(const SinkPlan& /*plan*/) {}
  /// Sends what can be sent without waiting. The first call, and the first after hang_up(), begins
  /// to connect.
  virtual void pump() = 0;
  /// What will become of the records that the receiver has not taken.
  enum class Unsent : bool { kLost, kKept };
  /// Disconnects, and gives those records back to the queue.
  virtual void hang_up(Unsent unsent) = 0;

  [[nodiscard]] const Link& link() const { return link_; }
  [[nodiscard]] virtual bool has_live_peer() const { return false; }

 protected:
  // These log an outage and its end, rather than each attempt.
  void went_up();
  void went_down(std::string error);
  /// The receiver answers, but refuses all that it is sent.
  void refuses_everything(std::string error);
  void stalled(Duration timeout);

  /// How long to wait before the next attempt: longer each time, with some jitter.
  Duration back_off();
  void reset_back_off() { failures_ = 0; }

  Loop& loop_;
  Queue& queue_;
  Ledger& ledger_;
  Link link_;

 private:
  void fail(Link link, const char* consequence);

  unsigned failures_ = 0;
  Tally outages_;
  bool outage_logged_ = false;
  std::minstd_rand random_{std::random_device{}()};
};

std::unique_ptr<Transport> stdout_transport(Loop& loop, Queue& queue, Ledger& ledger);
std::unique_ptr<Transport> tcp_transport(Loop& loop, Queue& queue, Ledger& ledger);
std::unique_ptr<Transport> http_transport(Loop& loop, Queue& queue, Ledger& ledger);

}  // namespace fifomux
