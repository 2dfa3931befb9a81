#include "daemon/inputs/abandoned.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "config/resolve.hpp"
#include "os/log.hpp"
#include "state/holder.hpp"

namespace fifomux {
namespace {

constexpr Note::Kind kState = Note::Kind::kState;

bool has_replaced_fifo(const std::string& key, const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return errno == ENOENT;
  return key_of_state(holder_of_state(key), FileId::of(status)) != key;
}

void send_state(const std::string& state, Stream::Shared& shared, bool may_wait = true) {
  const std::string path = Pipeline::label_of(state).path;
  log::info("{}: sending what an earlier daemon left", path);
  Stream(shared, {InputKind::kFifo, path}, {}).close_saved(state, may_wait);
}

}  // namespace

void send_abandoned(Stream::Shared& shared, const Config& config) {
  const Store& store = shared.store;
  const WallTime now = shared.loop.this_millisecond();
  for (const std::string& key : store.keys(Note::Kind::kLoss)) {
    store.remove(Note::Kind::kLoss, key);
    log::warning(
        "a sink did not take all the open windows that an earlier daemon left to its "
        "holder; use --spool");
  }
  store.remove_old(Note::Kind::kRunner, now);
  const std::vector<std::string> receivers = receivers_of(config);
  for (const std::string& key : store.keys(kState)) {
    const pid_t holder = holder_of_state(key);
    const auto file = holder > 0 ? store.read(kState, key) : std::nullopt;
    if (!file) continue;
    const bool has_holder = ::kill(holder, 0) == 0;
    try {
      const Pipeline::Label label = Pipeline::label_of(file->bytes);
      if (has_holder && !has_replaced_fifo(key, label.path)) continue;
      // Of two daemons, only the one that removes the file may send it.
      if (label.is_for_any(receivers)) {
        if (store.remove(kState, key)) send_state(file->bytes, shared);
      } else if (Store::is_old(kState, file->written, now) && store.remove(kState, key)) {
        log::warning("{}: the open window that an earlier daemon left for other sinks is dropped",
                     label.path);
      }
    } catch (const std::runtime_error& error) {
      if (has_holder) continue;  // its FIFO's reader will warn, and can name the FIFO
      store.remove(kState, key);
      log::warning("{}: the saved state {}, and is dropped", store.path_of(kState, key),
                   error.what());
    }
  }
}

void send_put_off(Stream::Shared& shared, const Config& config) {
  const Store& store = shared.store;
  const std::vector<std::string> receivers = receivers_of(config);
  for (const std::string& key : store.keys(Note::Kind::kPutOff)) {
    try {
      if (const auto state = take_put_off(store, key, receivers)) send_state(*state, shared);
    } catch (const std::runtime_error& error) {
      log::warning("{}: the saved state {}, and is dropped",
                   store.path_of(Note::Kind::kPutOff, key), error.what());
    }
  }
  store.remove_old(Note::Kind::kPutOff, shared.loop.this_millisecond());
}

void send_last_windows(const Store& store, DaemonSettings settings,
                       std::vector<SinkPlan> prepared) {
  std::erase_if(prepared, [](const SinkPlan& each) { return !each.over_network; });
  if (prepared.empty()) settings.spool_directory.clear();
  Loop loop(ride_left_in(store));
  Sinks sinks(loop, settings, prepared, std::nullopt);
  Stream::Shared shared{loop, sinks, store};

  std::map<std::string, std::string> taken;
  for (const std::string& key : store.keys(kState)) {
    auto file = holder_of_state(key) == ::getpid() ? store.read(kState, key) : std::nullopt;
    if (!file) continue;
    try {
      Pipeline::label_of(file->bytes);
      if (!store.remove(kState, key)) continue;
      send_state(taken[key] = std::move(file->bytes), shared, false);
    } catch (const std::runtime_error&) {
      // The next daemon warns of it.
    }
  }
  if (!prepared.empty()) shared.taken.save(loop.this_second());
  sinks.finish(Ending::kStop);
  for (sinks.after_turn(); !sinks.finished(); sinks.after_turn()) loop.turn();

  if (!sinks.failed()) return;
  if (sinks.has_sent()) {
    store.write(Note::Kind::kLoss, std::to_string(::getpid()), "");
    return;
  }
  for (const auto& [key, state] : taken) store.write(kState, key, state);
}

}  // namespace fifomux
