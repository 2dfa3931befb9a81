#include "daemon/sinks/sinks.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "os/access.hpp"
#include "os/log.hpp"
#include "sink/queue/spool.hpp"

namespace fifomux {

Sinks::Sinks(Loop& loop, const DaemonSettings& settings, const std::vector<SinkPlan>& wanted,
             const std::optional<Account>& account)
    : loop_(loop), queue_(settings) {
  if (!queue_.spool_directory.empty()) open_spool(account);
  if (!queue_.spool_directory.empty()) disk_.emplace(loop);  // unless that gave the spool up
  configure(settings, wanted, open_new(wanted));
  note_stranded(stranded_spools(queue_.spool_directory, names()));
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
    throw SettingError(fmt::format("{}: cannot be the spool: {}", path,
                                   path_error(path, errno, "make the directory, for this user")));
  }
  log::warning(
      "{}: cannot make the spool: {}; points wait in memory until the disk is fixed and "
      "fifomux restarted",
      path, error_text());
  queue_.spool_directory.clear();
}

Sinks::Opened Sinks::open_new(const std::vector<SinkPlan>& wanted) const {
  Opened opened;
  for (const SinkPlan& each : wanted) {
    const bool is_there = std::ranges::count(names(), each.name) > 0;
    opened.push_back(is_there ? nullptr : open_sink(loop_, each, queue_));
  }
  return opened;
}

void Sinks::configure(const DaemonSettings& settings, const std::vector<SinkPlan>& wanted,
                      Opened opened) {
  queue_.queue_limit = policy_.queue_limit = settings.queue_limit;
  queue_.spool_limit = settings.spool_limit;
  policy_.drain = settings.drain;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (!opened[index]) continue;
    feeds_.emplace_back(loop_, policy_, wanted[index], std::move(opened[index]));
  }
  for (SinkFeed& feed : feeds_) {
    const auto found = std::ranges::find(wanted, feed.plan().name, &SinkPlan::name);
    if (found != wanted.end()) {
      feed.sink().start(*found, queue_);
      feed.stay();
    } else if (feed.is_active()) {
      feed.leave();
    }
  }
  if (!stranded_.empty()) look_for_stranded();
}

std::vector<std::string> Sinks::names() const {
  std::vector<std::string> names;
  for (const SinkFeed& feed : feeds_) names.push_back(feed.plan().name);
  return names;
}

void Sinks::look_for_stranded() {
  if (!disk_) return;
  disk_->run([this, path = queue_.spool_directory, sinks = names()]() -> Worker::Report {
    return [this, found = stranded_spools(path, sinks)] { note_stranded(found); };
  });
}

void Sinks::note_stranded(std::vector<std::string> warnings) {
  const auto before = std::exchange(stranded_, std::move(warnings));
  for (const std::string& warning : stranded_) {
    if (std::ranges::count(before, warning) == 0) log::warning("{}", warning);
  }
}

void Sinks::send(const std::shared_ptr<const ClosedWindow>& window, Audience audience) {
  for (SinkFeed& feed : feeds_) {
    const Audience others =
        feed.plan().over_network ? Audience::kLocalSinks : Audience::kNetworkSinks;
    if (audience != others) feed.send(window);
  }
}

void Sinks::after_turn() {
  for (auto feed = feeds_.begin(); feed != feeds_.end();) {
    if (!feed->after_turn()) {
      ++feed;
      continue;
    }
    const Ledger& ledger = feed->sink().ledger();
    failed_ |= ledger.failed_to_deliver();
    has_sent_ |= ledger.sent() + ledger.queued() > 0;
    feed = feeds_.erase(feed);
    if (!policy_.ending) look_for_stranded();
  }
}

void Sinks::finish(Ending ending) {
  policy_.ending = ending;
  for (SinkFeed& feed : feeds_) feed.leave();
}

bool Sinks::congested() const { return std::ranges::any_of(feeds_, &SinkFeed::is_congested); }

bool Sinks::all_closed() const {
  return std::ranges::all_of(feeds_, [](const SinkFeed& feed) {
    return feed.sink().link().state == Link::State::kClosed;
  });
}

std::vector<const Sink*> Sinks::active() const {
  std::vector<const Sink*> found;
  for (const SinkFeed& feed : feeds_) {
    if (feed.is_active()) found.push_back(&feed.sink());
  }
  return found;
}

}  // namespace fifomux
