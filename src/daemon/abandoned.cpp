#include "daemon/abandoned.hpp"

#include <unistd.h>

#include <csignal>

#include "config/resolve.hpp"

namespace fifomux {
namespace {

// Another daemon of this user may yet come for one until then.
constexpr std::chrono::hours kLongestKept{24};

/// `is_wanted` gets the receivers that the state was meant for.
template <typename Wanted>
void send_state(const NotesDirectory& directory, const std::string& name, Stream::Shared& shared,
                Wanted is_wanted) {
  const auto file = directory.read(name);
  if (!file) return;
  try {
    const Pipeline::Label label = Pipeline::label_of(file->bytes);
    if (is_wanted(label.receivers)) {
      // Whoever removes it has it.
      if (!directory.remove(name)) return;
      log::info("{}: sending what an earlier daemon left", label.path);
      Stream(shared, {InputKind::kFifo, label.path}, {}).close_saved(file->bytes);
    } else if (shared.loop.wall_time() - file->written > kLongestKept && directory.remove(name)) {
      log::warning("{}: the open window that an earlier daemon left for other sinks is dropped",
                   label.path);
    }
  } catch (const std::runtime_error& error) {
    directory.remove(name);
    log::warning("{}/{}: the saved state {}, and is dropped", directory.path(), name, error.what());
  }
}

}  // namespace

void send_abandoned(const HandoverNotes& notes, Stream::Shared& shared, const Config& config) {
  const std::string receivers = receivers_of(config);
  for (const auto& [name, holder] : notes.states()) {
    if (::kill(holder, 0) == 0) continue;
    send_state(notes.directory(), name, shared,
               [&](const std::string& meant) { return meant == receivers; });
  }
}

void send_last_windows(const HandoverNotes& notes, const Config& config) {
  DaemonSettings settings = config.daemon;
  std::erase_if(settings.sinks, [](const SinkPlan& plan) { return !plan.over_network; });
  if (settings.sinks.empty()) settings.spool_directory.clear();
  Loop loop;
  Sinks sinks(loop, settings, std::nullopt);
  Stream::Shared shared{loop, sinks, TakenNotes(notes.directory(), loop.this_second())};
  for (const auto& [name, holder] : notes.states()) {
    if (holder != ::getpid()) continue;
    send_state(notes.directory(), name, shared, [](const std::string&) { return true; });
  }
  if (!settings.sinks.empty()) shared.taken.save(loop.this_second());
  sinks.finish(Sinks::Ending::kStop);
  for (sinks.after_turn(); !sinks.finished(); sinks.after_turn()) loop.turn();
}

}  // namespace fifomux
