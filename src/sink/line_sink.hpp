#pragma once

#include <functional>
#include <memory>
#include <string>

#include "sink/encode/line_format.hpp"
#include "sink/sink.hpp"
#include "sink/transport.hpp"

namespace fifomux {

using MakeFormat = std::function<std::unique_ptr<LineFormat>()>;

/// A sink that is a format, a queue and a transport. Those over the network can be spooled.
/// A reload keeps the format of a sink whose `name` stays, so that must show every option of it.
SinkPlan plan_line_sink(std::string name, MakeFormat format, MakeTransport transport);

}  // namespace fifomux
