#pragma once

#include <vector>

#include "config/settings.hpp"
#include "daemon/inputs/stream.hpp"
#include "state/store.hpp"

// The saved states that no successor came for.

namespace fifomux {

/// Sends the open windows in each state whose holder or FIFO has gone, if the state was meant for
/// one of the configured sinks.
void send_abandoned(Stream::Shared& shared, const Config& config);

/// For a holder whose time is up. Sends the open windows in its own states to the network sinks,
/// and returns when the sinks have drained. If no sink takes anything, the states stay. Throws
/// std::runtime_error, for instance if the spool is in use.
void send_last_windows(const Store& store, DaemonSettings settings, std::vector<SinkPlan> prepared);

/// Sends the windows that were put off, if no input has taken them up and their time has come.
void send_put_off(Stream::Shared& shared, const Config& config);

}  // namespace fifomux
