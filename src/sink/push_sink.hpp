#pragma once

#include <functional>
#include <memory>
#include <string>

#include "sink/records.hpp"
#include "sink/sink.hpp"
#include "sink/transport/transport.hpp"

namespace fifomux {

using MakeEncoder = std::function<std::unique_ptr<PointReceiver>(RecordReceiver&, Ledger&)>;

enum class Reach : bool { kLocal, kNetwork };

/// A sink that is an encoder, a queue and a transport. Those over the network can be spooled.
/// A reload keeps the encoder of a sink whose `name` stays, so that must show every option of it.
/// `transport` is called by SinkPlan::prepare.
SinkPlan plan_push_sink(std::string name, Reach reach, MakeEncoder encoder,
                        std::function<TransportMaker()> transport);

}  // namespace fifomux
