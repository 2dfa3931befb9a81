#pragma once

#include "daemon/inputs.hpp"
#include "daemon/sinks.hpp"

namespace fifomux {

/// Sends the daemon's own counts, under `fifomux.`.
void send_self_metrics(const Config& config, const Inputs& inputs, Sinks& sinks, const Loop& loop);

}  // namespace fifomux
