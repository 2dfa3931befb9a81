#include "daemon/sinks/sink_feed.hpp"

#include <algorithm>
#include <utility>

#include "os/log.hpp"

namespace fifomux {
namespace {

// How long an exit waits for a disk that does not answer.
constexpr std::chrono::seconds kLongestSave{10};
// For how long one sink is given points before the loop turns again.
constexpr std::chrono::milliseconds kSlice{2};
constexpr std::chrono::milliseconds kLongestTurn{10};
// A sink that has taken nothing for this long no longer sets the pace.
constexpr std::chrono::seconds kLongestStall{5};
// For how long one window of a zone may keep the host's windows waiting.
constexpr std::chrono::seconds kLongestForZone{10};
constexpr Bytes kLeastBacklog = 16 * kMiB;

}  // namespace

SinkFeed::SinkFeed(Loop& loop, const Policy& policy, SinkPlan plan, std::unique_ptr<Sink> sink)
    : loop_(loop),
      policy_(policy),
      plan_(std::move(plan)),
      sink_(std::move(sink)),
      windows_(sink_->receiver(), sink_->ledger()),
      wake_(loop, [] {}) {}

void SinkFeed::send(const std::shared_ptr<const ClosedWindow>& window) {
  // A sink that is leaving gets no points. It may yet stay, so it must learn which series have
  // gone.
  const bool was_empty = windows_.empty();
  windows_.push(window, is_active() ? WindowQueue::Points::kSend : WindowQueue::Points::kSkip);
  // A zone can close any number of small windows in one turn.
  const bool has_time = !window->catalog()->input().quota.is_in_zone() ||
                        std::chrono::steady_clock::now() - loop_.now() < kLongestTurn;
  if (was_empty && has_time) windows_.send_if_small();
  // Where windows close faster than slices can send them, the reading has to wait after all.
  while (windows_.backlog() > 2 * longest_backlog()) {
    // If one zone is the cause, it loses its windows instead.
    if (windows_.zone_backlog() > longest_backlog()) windows_.drop_if_of_zone();
    step();
  }
}

Bytes SinkFeed::longest_backlog() const { return std::max(policy_.queue_limit, kLeastBacklog); }

/// Until when the windows wait for room in a sink's queue. After that they go in regardless, and
/// the queue spools or drops them.
Instant SinkFeed::paces_windows_until() const {
  const auto delivery = sink_->delivery();
  if (!delivery || !delivery->is_congested || windows_.backlog() > longest_backlog()) {
    return {};
  }
  if (policy_.is_lossless) return gives_up_at(*delivery);
  // Points are safer in a spool than in their window.
  if (delivery->has_spool_room()) return {};
  if (sink_->link().is_failing()) return {};
  // Behind a slow receiver, the rest of a zone's window had better be queued than dropped.
  if (windows_.holds_up_host() && delivery->has_room) return {};
  return phase_ == Phase::kActive ? delivery->last_progress + kLongestStall
                                  : gives_up_at(*delivery);
}

/// Gives the sink the next few points. A zone's window that is in the way is dropped first.
void SinkFeed::step() {
  if (!windows_.holds_up_host()) {
    host_held_up_since_.reset();
  } else if (!host_held_up_since_) {
    host_held_up_since_ = loop_.now();
  } else if (loop_.now() - *host_held_up_since_ > kLongestForZone) {
    windows_.drop_if_of_zone();
  }
  // A zone that outruns a working sink loses its own points, and does not push out the others'.
  if (windows_.backlog() > longest_backlog() && windows_.zone_backlog() > longest_backlog() / 2) {
    const auto delivery = sink_->delivery();
    if (delivery && delivery->is_congested && !delivery->has_spool_room()) {
      windows_.drop_if_of_zone();
    }
  }
  windows_.step();
}

void SinkFeed::send_slice() {
  if (windows_.empty()) return;
  const Instant end = std::chrono::steady_clock::now() + kSlice;
  while (!windows_.empty() && loop_.now() >= paces_windows_until() &&
         std::chrono::steady_clock::now() < end) {
    step();
  }
}

/// When to stop waiting for the sink, if it takes nothing more.
Instant SinkFeed::gives_up_at(const Delivery& delivery) const {
  if (policy_.ending == Ending::kAtOnce) return {};
  const bool is_filter = phase_ == Phase::kActive || policy_.ending == Ending::kEndOfInput;
  if (!is_filter) return std::max(delivery.last_progress, phase_began_) + policy_.drain.usual;
  if (!plan_.over_network) return Instant::max();
  // A slow peer's window opens only now and then, so it can seem to take nothing.
  const bool is_worth_waiting =
      delivery.has_live_peer && !(delivery.can_spool && sink_->link().is_failing());
  return delivery.last_progress +
         (is_worth_waiting ? policy_.drain.for_paused_receiver : policy_.drain.usual);
}

bool SinkFeed::is_congested() const {
  const auto delivery = sink_->delivery();
  return is_active() && (!windows_.empty() || (delivery && delivery->is_congested &&
                                               loop_.now() < gives_up_at(*delivery)));
}

void SinkFeed::leave() {
  if (phase_ == Phase::kSaving) return;
  phase_ = Phase::kDraining;
  phase_began_ = loop_.now();
}

/// Until when a sink that is leaving goes on sending.
Instant SinkFeed::drains_until() const {
  const auto delivery = sink_->delivery();
  if (!delivery || !delivery->has_waiting) return {};
  if (delivery->is_safe && sink_->link().state == Link::State::kDown) return {};
  const Instant limit = gives_up_at(*delivery);
  // A slow receiver could take hours over a spool, which a successor can deliver as well.
  const bool is_in_hurry = policy_.ending == Ending::kStop && delivery->can_spool;
  return is_in_hurry ? std::min(limit, phase_began_ + policy_.drain.usual) : limit;
}

void SinkFeed::wake_at(Instant time) {
  if (time != Instant::max()) wake_.set_no_later_than(time);
}

/// Takes a sink that is leaving a step further. Returns true once it is done.
bool SinkFeed::advance_shutdown() {
  if (phase_ == Phase::kDraining) {
    // The series of a file are not ended, so that its results can be queried afterwards.
    if (policy_.ending != Ending::kEndOfInput) sink_->end_series();
    if (const Instant limit = drains_until(); loop_.now() < limit) {
      wake_at(limit);
      return false;
    }
    sink_->close();
    phase_ = Phase::kSaving;
    phase_began_ = loop_.now();
  }
  if (sink_->is_saving() && loop_.now() < phase_began_ + kLongestSave) {
    wake_at(phase_began_ + kLongestSave);
    return false;
  }
  sink_->give_up();
  const Ledger& ledger = sink_->ledger();
  ledger.log_totals();
  if (ledger.queued() > 0) {
    log::info("{}: {} {} in the spool", ledger.name(), points_text(ledger.queued()),
              ledger.queued() == 1 ? "stays" : "stay");
  }
  log::debug("{}: {} points produced, {} sent, {} dropped", ledger.name(), ledger.produced(),
             ledger.sent(), ledger.dropped());
  return true;
}

bool SinkFeed::after_turn() {
  send_slice();
  sink_->flush();
  if (!windows_.empty()) {
    wake_at(std::max(paces_windows_until(), loop_.now()));
  } else if (!is_active()) {
    return advance_shutdown();
  }
  if (const auto delivery = sink_->delivery()) {
    const Instant limit = gives_up_at(*delivery);
    const bool is_awaited = !delivery->has_waiting || loop_.now() < limit;
    sink_->set_lossless(policy_.is_lossless && is_awaited);
    if (delivery->is_congested && is_awaited) wake_at(limit);
  }
  return false;
}

}  // namespace fifomux
