#include "daemon/sinks.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "os/log.hpp"
#include "sink/outbox.hpp"

namespace fifomux {
namespace {

// How long an exit waits for a disk that does not answer.
constexpr std::chrono::seconds kLongestSave{10};
// For how long one sink is given points before the loop turns again.
constexpr std::chrono::milliseconds kSlice{2};
// A sink that has taken nothing for this long no longer sets the pace.
constexpr std::chrono::seconds kLongestStall{5};
constexpr Bytes kLeastBacklog = 16 * kMiB;

}  // namespace

Sinks::Sinks(Loop& loop, const DaemonSettings& settings, const std::optional<Account>& account)
    : loop_(loop), queue_(settings), wake_(loop, [] {}) {
  if (!queue_.spool_directory.empty()) open_spool(account);
  configure(settings);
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

void Sinks::configure(const DaemonSettings& settings) {
  QueueSettings queue = static_cast<const QueueSettings&>(settings);
  queue.spool_directory = queue_.spool_directory;
  const auto find = [&](const std::string& name) {
    return std::ranges::find(sinks_, name, [](const Entry& entry) { return entry.plan.name; });
  };
  // First what can fail.
  std::list<Entry> added;
  for (const SinkPlan& plan : settings.sinks) {
    if (find(plan.name) == sinks_.end()) {
      added.push_back({plan, plan.make({loop_, queue, nullptr})});
    }
  }
  queue_ = queue;
  drain_ = settings.drain;

  for (Entry& entry : sinks_) {
    const auto plan = std::ranges::find(settings.sinks, entry.plan.name, &SinkPlan::name);
    if (plan == settings.sinks.end()) {
      if (entry.phase == Entry::Phase::kActive) {
        entry.phase = Entry::Phase::kDraining;
        entry.phase_began = loop_.now();
      }
      continue;
    }
    const std::shared_ptr<Outbox> outbox = entry.sink->outbox();
    if (outbox) outbox->configure(queue_);
    if (plan->settings != entry.plan.settings || entry.phase == Entry::Phase::kSaving) {
      entry.sink->hang_up();
      entry.sink = plan->make({loop_, queue_, entry.sink.get()});
    }
    entry.plan = *plan;
    entry.phase = Entry::Phase::kActive;
  }
  sinks_.splice(sinks_.end(), added);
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
    if (was_empty) entry.windows.send_if_small(*entry.sink, points_);
    // Where windows close faster than slices can send them, the reading has to wait after all.
    while (entry.windows.backlog() > 2 * longest_backlog()) {
      entry.windows.step(*entry.sink, points_);
    }
  }
}

Bytes Sinks::longest_backlog() const { return std::max(queue_.queue_limit, kLeastBacklog); }

/// Until when the windows wait for room in a sink's queue. After that they go in regardless, and
/// the queue spools or drops them.
Instant Sinks::paces_windows_until(const Entry& entry) const {
  const auto outbox = entry.sink->outbox();
  if (!outbox || !outbox->is_congested() || entry.windows.backlog() > longest_backlog()) return {};
  if (lossless_) return gives_up_at(entry);
  // Points are safer in a spool than in their window.
  if (outbox->can_spool() && !outbox->is_half_full()) return {};
  if (entry.sink->link().state >= Link::State::kDown) return {};
  return entry.phase == Entry::Phase::kActive ? outbox->last_progress() + kLongestStall
                                              : gives_up_at(entry);
}

void Sinks::send_slice(Entry& entry) {
  if (entry.windows.empty()) return;
  const Instant end = std::chrono::steady_clock::now() + kSlice;
  while (!entry.windows.empty() && loop_.now() >= paces_windows_until(entry) &&
         std::chrono::steady_clock::now() < end) {
    entry.windows.step(*entry.sink, points_);
  }
}

/// When a sink that takes nothing from now on is no longer waited for.
Instant Sinks::gives_up_at(const Entry& entry) const {
  if (ending_ == Ending::kAtOnce) return {};
  const bool is_filter = entry.phase == Entry::Phase::kActive || ending_ == Ending::kEndOfInput;
  if (is_filter && !entry.plan.over_network) return Instant::max();
  const Instant progress = entry.sink->outbox()->last_progress();
  return (is_filter ? progress : std::max(progress, entry.phase_began)) + drain_;
}

bool Sinks::congested() const {
  return std::ranges::any_of(sinks_, [&](const Entry& entry) {
    const auto outbox = entry.sink->outbox();
    return entry.phase == Entry::Phase::kActive &&
           (!entry.windows.empty() ||
            (outbox && outbox->is_congested() && loop_.now() < gives_up_at(entry)));
  });
}

/// Takes a sink that is leaving a step further. Returns true once it is done.
bool Sinks::advance_shutdown(Entry& entry) {
  const auto outbox = entry.sink->outbox();
  if (outbox && entry.phase == Entry::Phase::kDraining) {
    const bool is_down = entry.sink->link().state == Link::State::kDown;
    const bool is_safe = is_down && !outbox->is_recovering() &&
                         (outbox->can_spool() || outbox->ledger().queued() == 0);
    if (outbox->has_waiting() && !is_safe && loop_.now() < gives_up_at(entry)) {
      if (gives_up_at(entry) != Instant::max()) wake_.set_no_later_than(gives_up_at(entry));
      return false;
    }
    entry.sink->hang_up();
    outbox->save_all();
    entry.phase = Entry::Phase::kSaving;
    entry.phase_began = loop_.now();
  }
  if (outbox && !outbox->spool_is_idle() && loop_.now() < entry.phase_began + kLongestSave) {
    wake_.set_no_later_than(entry.phase_began + kLongestSave);
    return false;
  }
  if (outbox) outbox->give_up();
  const Ledger& ledger = entry.sink->ledger();
  ledger.log_totals();
  if (ledger.queued() > 0) {
    log::info("{}: {} points stay in the spool", ledger.name(), ledger.queued());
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
    if (const auto outbox = entry->sink->outbox()) {
      const Instant limit = gives_up_at(*entry);
      const bool is_awaited = !outbox->has_waiting() || loop_.now() < limit;
      outbox->set_lossless(lossless_ && is_awaited);
      if (outbox->is_congested() && is_awaited && limit != Instant::max()) {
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
