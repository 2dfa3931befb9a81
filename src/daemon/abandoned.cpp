#include "daemon/abandoned.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "config/resolve.hpp"
#include "daemon/runner_notes.hpp"

namespace fifomux {
namespace {

// A state that is meant for other sinks is kept this long, for another daemon of this user.
constexpr std::chrono::hours kLongestKept{24};
// An empty file, by which a holder tells the next daemon of a loss. It has no log of its own.
constexpr std::string_view kLossName = "lost-";

bool has_replaced_fifo(const HandoverNotes::StateFile& state, const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return errno == ENOENT;
  return HandoverNotes::name_of_state(FileId::of(status), state.holder) != state.name;
}

void send_state(const std::string& state, Stream::Shared& shared, const NotesDirectory& notes) {
  const std::string path = Pipeline::label_of(state).path;
  log::info("{}: sending what an earlier daemon left", path);
  Stream(shared, {InputKind::kFifo, path}, {}).close_saved(state, notes);
}

}  // namespace

void send_abandoned(const HandoverNotes& notes, Stream::Shared& shared, const Config& config) {
  const NotesDirectory& directory = notes.directory();
  for (const std::string& name : directory.names_beginning(kLossName)) {
    directory.remove(name);
    log::warning(
        "a sink did not take all the open windows that an earlier daemon left to its "
        "holder; use --spool");
  }
  runner_notes::remove_old(directory, shared.loop.this_millisecond());
  const std::vector<std::string> receivers = receivers_of(config);
  for (const HandoverNotes::StateFile& state : notes.states()) {
    const auto file = directory.read(state.name);
    if (!file) continue;
    const bool has_holder = ::kill(state.holder, 0) == 0;
    try {
      const Pipeline::Label label = Pipeline::label_of(file->bytes);
      if (has_holder && !has_replaced_fifo(state, label.path)) continue;
      // Of two daemons, only the one that removes the file may send it.
      if (std::ranges::find_first_of(label.receivers, receivers) != label.receivers.end()) {
        if (directory.remove(state.name)) send_state(file->bytes, shared, directory);
      } else if (shared.loop.wall_time() - file->written > kLongestKept &&
                 directory.remove(state.name)) {
        log::warning("{}: the open window that an earlier daemon left for other sinks is dropped",
                     label.path);
      }
    } catch (const std::runtime_error& error) {
      if (has_holder) continue;  // its FIFO's reader will warn, and can name the FIFO
      directory.remove(state.name);
      log::warning("{}/{}: the saved state {}, and is dropped", directory.path(), state.name,
                   error.what());
    }
  }
}

void send_last_windows(const HandoverNotes& notes, DaemonSettings settings,
                       std::vector<SinkPlan> prepared) {
  const NotesDirectory& directory = notes.directory();
  std::erase_if(prepared, [](const SinkPlan& each) { return !each.over_network; });
  if (prepared.empty()) settings.spool_directory.clear();
  Loop loop;
  Sinks sinks(loop, settings, prepared, std::nullopt);
  Stream::Shared shared{loop, sinks, TakenNotes(directory, loop.this_second())};

  std::map<std::string, std::string> taken;
  for (const auto& [name, holder] : notes.states()) {
    auto file = holder == ::getpid() ? directory.read(name) : std::nullopt;
    if (!file) continue;
    try {
      Pipeline::label_of(file->bytes);
      if (!directory.remove(name)) continue;
      send_state(taken[name] = std::move(file->bytes), shared, directory);
    } catch (const std::runtime_error&) {
      // The next daemon warns of it.
    }
  }
  if (!prepared.empty()) shared.taken.save(loop.this_second());
  sinks.finish(Ending::kStop);
  for (sinks.after_turn(); !sinks.finished(); sinks.after_turn()) loop.turn();

  if (!sinks.failed()) return;
  if (sinks.has_sent()) {
    directory.write(fmt::format("{}{}", kLossName, ::getpid()), "");
    return;
  }
  for (const auto& [name, state] : taken) directory.write(name, state);
}

}  // namespace fifomux
