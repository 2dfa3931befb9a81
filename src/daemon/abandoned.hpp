#pragma once

#include <optional>

#include "config/settings.hpp"
#include "daemon/stream.hpp"
#include "input/handover.hpp"
#include "os/process.hpp"

// The saved states that no successor came for.

namespace fifomux {

/// Sends the open windows of those whose holder or whose FIFO has gone, if they were meant for any
/// of these sinks.
void send_abandoned(const HandoverNotes& notes, Stream::Shared& shared, const Config& config);

/// For a holder whose time is up. Sends the open windows of its own to the network sinks, and
/// returns when those have drained. If none takes anything, the states stay. Throws
/// std::runtime_error, for instance if the spool is in use.
void send_last_windows(const HandoverNotes& notes, DaemonSettings settings,
                       std::vector<PreparedSink> prepared);

}  // namespace fifomux
