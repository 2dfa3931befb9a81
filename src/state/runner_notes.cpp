#include "state/runner_notes.hpp"

#include <utility>

#include "base/hash.hpp"
#include "os/fd.hpp"
#include "os/log.hpp"

namespace fifomux::runner_notes {
namespace {

constexpr std::string_view kName = "runner-";

std::string name_of(const std::string& path) {
  return fmt::format("{}{:016x}", kName, stable_hash(path));
}

}  // namespace

void leave(const NotesDirectory& directory, const std::string& path, std::string_view state) {
  if (directory.write(name_of(path), state)) return;
  log::warning("{}: its state cannot be saved in {}: {}; the next daemon starts afresh", path,
               directory.path(), error_text());
}

std::optional<std::string> take(const NotesDirectory& directory, const std::string& path) {
  return directory.take(name_of(path));
}

void remove_old(const NotesDirectory& directory, WallTime now) {
  for (const std::string& name : directory.names_beginning(kName)) {
    const auto note = directory.read(name);
    if (note && now - note->written > std::chrono::days(7)) directory.remove(name);
  }
}

}  // namespace fifomux::runner_notes
