#include "daemon/sinks.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "os/log.hpp"
#include "sink/queue/spool.hpp"

namespace fifomux {
namespace {

// How long an exit waits for a disk that does not answer.
constexpr std::chrono::seconds kLongestSave{10};
// For how long one sink is given points before the loop turns again.
constexpr std::chrono::milliseconds kSlice{2};
// A sink that has taken nothing for this long no longer sets the pace.
constexpr std::chrono::seconds kLongestStall{5};
// For how long one window of a zone may keep the host's from a sink.
constexpr std::chrono::seconds kLongestForZone{10};
constexpr Bytes kLeastBacklog = 16 * kMiB;

}  // namespace

Sinks::Sinks(Loop& loop, const DaemonSettings& settings, const std::vector<PreparedSink>& wanted,
             const std::optional<Account>& account)
    : loop_(loop), queue_(settings), wake_(loop, [] {}) {
  if (!queue_.spool_directory.empty()) open_spool(account);
  configure(settings, wanted, open_new(wanted));
}

void Sinks::open_spool(const std::optional<Account>& account) {
  const std::string& path = queue_.spool_directory;
  const bool is_new = ::access(path.c_str(), F_OK) != 0;
  spool_lock_ = lock_spool_directory(path);
  if (spool_lock_ &&
      (!is_new || !account || ::fchown(spool_lock_.get(), account->user, account->group) == 0)) {
    return;
  }
  if (errno == EWOULDBLOCK) {
    throw std::runtime_error(
        path + ": another fifomux is using this spool; give each a directory of its own");
  }
  if (errno != EROFS && errno != ENOSPC && errno != EDQUOT) {
    throw SettingError(fmt::format("{}: cannot be the spool: {}; make the directory, for this user",
                                   path, error_text()));
  }
  log::warning(
      "{}: cannot make the spool: {}; points wait in memory until the disk is mended and "
      "fifomux restarted",
      path, error_text());
  queue_.spool_directory.clear();
}

Sinks::Opened Sinks::open_new(const std::vector<PreparedSink>& wanted) const {
  Opened opened;
  for (const PreparedSink& each : wanted) {
    const bool is_there = std::ranges::any_of(
        sinks_, [&](const Entry& entry) { return entry.plan.name == each.plan.name; });
    opened.push_back(is_there ? nullptr : each.maker.open(loop_, queue_));
  }
  return opened;
}

void Sinks::configure(const DaemonSettings& settings, const std::vector<PreparedSink>& wanted,
                      Opened opened) {
  queue_.queue_limit = settings.queue_limit;
  queue_.spool_limit = settings.spool_limit;
  drain_ = settings.drain;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (opened[index]) sinks_.push_back({wanted[index].plan, std::move(opened[index])});
  }
  for (Entry& entry : sinks_) {
    const auto found = std::ranges::find_if(
        wanted, [&](const PreparedSink& each) { return each.plan.name == entry.plan.name; });
    if (found != wanted.end()) {
      found->maker.retune(*entry.sink);
      entry.sink->start(queue_);
      entry.phase = Entry::Phase::kActive;
    } else if (entry.phase == Entry::Phase::kActive) {
      entry.phase = Entry::Phase::kDraining;
      entry.phase_began = loop_.now();
    }
  }
}

void Sinks::send(const std::shared_ptr<const ClosedWindow>& window, Audience audience) {
  for (Entry& entry : sinks_) {
    if (audience == (entry.plan.over_network ? Audience::kLocalSinks : Audience::kNetworkSinks)) {
      continue;
    }
    // One that is leaving may yet be called back, so it still learns what is forgotten.
    const bool is_active = entry.phase == Entry::Phase::kActive;
    const bool was_empty = entry.windows.empty();
    entry.windows.push(window, is_active ? WindowQueue::Points::kSend : WindowQueue::Points::kSkip);
    if (was_empty) entry.windows.send_if_small();
    // Where windows close faster than slices can send them, the reading has to wait after all.
    while (entry.windows.backlog() > 2 * longest_backlog()) {
      // But not for one zone.
      if (entry.windows.zone_backlog() > longest_backlog()) entry.windows.drop_if_of_zone();
      step(entry);
    }
  }
}

Bytes Sinks::longest_backlog() const { return std::max(queue_.queue_limit, kLeastBacklog); }

/// Until when the windows wait for room in a sink's queue. After that they go in regardless, and
/// the queue spools or drops them.
Instant Sinks::paces_windows_until(const Entry& entry) const {
  const auto delivery = entry.sink->delivery();
  if (!delivery || !delivery->is_congested || entry.windows.backlog() > longest_backlog()) {
    return {};
  }
  if (lossless_) return gives_up_at(entry, *delivery);
  // Points are safer in a spool than in their window.
  if (delivery->has_spool_room()) return {};
  if (entry.sink->link().is_failing()) return {};
  // Behind a slow receiver, the rest of a zone's window had better be queued than dropped.
  if (entry.windows.holds_up_host() && delivery->has_room) return {};
  return entry.phase == Entry::Phase::kActive ? delivery->last_progress + kLongestStall
                                              : gives_up_at(entry, *delivery);
}

/// Hands over a step of a window, unless that is of a zone which has to give way.
void Sinks::step(Entry& entry) {
  WindowQueue& windows = entry.windows;
  if (!windows.holds_up_host()) {
    entry.host_held_up_since.reset();
  } else if (!entry.host_held_up_since) {
    entry.host_held_up_since = loop_.now();
  } else if (loop_.now() - *entry.host_held_up_since > kLongestForZone) {
    windows.drop_if_of_zone();
  }
  // A zone that outruns a working sink loses its own points, and does not push out the others'.
  if (windows.backlog() > longest_backlog() && windows.zone_backlog() > longest_backlog() / 2) {
    const auto delivery = entry.sink->delivery();
    if (delivery && delivery->is_congested && !delivery->has_spool_room()) {
      windows.drop_if_of_zone();
    }
  }
  windows.step();
}

void Sinks::send_slice(Entry& entry) {
  if (entry.windows.empty()) return;
  const Instant end = std::chrono::steady_clock::now() + kSlice;
  while (!entry.windows.empty() && loop_.now() >= paces_windows_until(entry) &&
         std::chrono::steady_clock::now() < end) {
    step(entry);
  }
}

/// When a sink that takes nothing from now on is no longer waited for.
Instant Sinks::gives_up_at(const Entry& entry, const Delivery& delivery) const {
  if (ending_ == Ending::kAtOnce) return {};
  const bool is_filter = entry.phase == Entry::Phase::kActive || ending_ == Ending::kEndOfInput;
  if (!is_filter) return std::max(delivery.last_progress, entry.phase_began) + drain_.usual;
  if (!entry.plan.over_network) return Instant::max();
  // A slow peer's window opens only now and then, so it can seem to take nothing.
  const bool is_worth_waiting =
      delivery.has_live_peer && !(delivery.can_spool && entry.sink->link().is_failing());
  return delivery.last_progress + (is_worth_waiting ? drain_.for_paused_receiver : drain_.usual);
}

bool Sinks::congested() const {
  return std::ranges::any_of(sinks_, [&](const Entry& entry) {
    const auto delivery = entry.sink->delivery();
    return entry.phase == Entry::Phase::kActive &&
           (!entry.windows.empty() ||
            (delivery && delivery->is_congested && loop_.now() < gives_up_at(entry, *delivery)));
  });
}

/// Until when a sink that is leaving goes on sending.
Instant Sinks::drains_until(const Entry& entry) const {
  const auto delivery = entry.sink->delivery();
  if (!delivery || !delivery->has_waiting) return {};
  if (delivery->is_safe && entry.sink->link().state == Link::State::kDown) return {};
  const Instant limit = gives_up_at(entry, *delivery);
  // A slow receiver could take hours over a spool, which a successor can deliver as well.
  const bool is_in_hurry = ending_ == Ending::kStop && delivery->can_spool;
  return is_in_hurry ? std::min(limit, entry.phase_began + drain_.usual) : limit;
}

/// Takes a sink that is leaving a step further. Returns true once it is done.
bool Sinks::advance_shutdown(Entry& entry) {
  if (entry.phase == Entry::Phase::kDraining) {
    // What a file has come to is to be there for a query afterwards.
    if (ending_ != Ending::kEndOfInput) entry.sink->end_series();
    if (const Instant limit = drains_until(entry); loop_.now() < limit) {
      if (limit != Instant::max()) wake_.set_no_later_than(limit);
      return false;
    }
    entry.sink->close();
    entry.phase = Entry::Phase::kSaving;
    entry.phase_began = loop_.now();
  }
  if (entry.sink->is_saving() && loop_.now() < entry.phase_began + kLongestSave) {
    wake_.set_no_later_than(entry.phase_began + kLongestSave);
    return false;
  }
  entry.sink->give_up();
  const Ledger& ledger = entry.sink->ledger();
  ledger.log_totals();
  if (ledger.queued() > 0) {
    log::info("{}: {} {} in the spool", ledger.name(), points_text(ledger.queued()),
              ledger.queued() == 1 ? "stays" : "stay");
  }
  log::debug("{}: {} points produced, {} sent, {} dropped", ledger.name(), ledger.produced(),
             ledger.sent(), ledger.dropped());
  failed_ |= ledger.failed_to_deliver();
  has_sent_ |= ledger.sent() + ledger.queued() > 0;
  return true;
}

void Sinks::after_turn() {
  for (auto entry = sinks_.begin(); entry != sinks_.end();) {
    send_slice(*entry);
    entry->sink->flush();
    if (!entry->windows.empty()) {
      const Instant next = std::max(paces_windows_until(*entry), loop_.now());
      if (next != Instant::max()) wake_.set_no_later_than(next);
    } else if (entry->phase != Entry::Phase::kActive) {
      entry = advance_shutdown(*entry) ? sinks_.erase(entry) : std::next(entry);
      continue;
    }
    if (const auto delivery = entry->sink->delivery()) {
      const Instant limit = gives_up_at(*entry, *delivery);
      const bool is_awaited = !delivery->has_waiting || loop_.now() < limit;
      entry->sink->set_lossless(lossless_ && is_awaited);
      if (delivery->is_congested && is_awaited && limit != Instant::max()) {
        wake_.set_no_later_than(limit);
      }
    }
    ++entry;
  }
}

void Sinks::finish(Ending ending) {
  ending_ = ending;
  for (Entry& entry : sinks_) {
    if (entry.phase == Entry::Phase::kSaving) continue;
    entry.phase = Entry::Phase::kDraining;
    entry.phase_began = loop_.now();
  }
}

bool Sinks::all_closed() const {
  return std::ranges::all_of(
      sinks_, [](const Entry& entry) { return entry.sink->link().state == Link::State::kClosed; });
}

std::vector<const Sink*> Sinks::active() const {
  std::vector<const Sink*> found;
  for (const Entry& entry : sinks_) {
    if (entry.phase == Entry::Phase::kActive) found.push_back(entry.sink.get());
  }
  return found;
}

}  // namespace fifomux
