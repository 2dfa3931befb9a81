#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "state/store.hpp"

/// The states of FIFOs that a fifomux-run writes to. Such a FIFO needs no holder, but the next
/// daemon still needs the tracer's headers, and the timestamps that the backlog must not overwrite.
namespace fifomux::runner_notes {

/// The state must have no open window, as it may never be taken.
void leave(const NotesDirectory& directory, const std::string& path, std::string_view state);
std::optional<std::string> take(const NotesDirectory& directory, const std::string& path);
void remove_old(const NotesDirectory& directory, WallTime now);

}  // namespace fifomux::runner_notes
