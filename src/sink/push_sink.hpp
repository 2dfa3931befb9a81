#pragma once

#include <functional>
#include <memory>
#include <string>

#include "sink/encode/line_format.hpp"
#include "sink/encoder.hpp"
#include "sink/records.hpp"
#include "sink/sink.hpp"
#include "sink/transport/transport.hpp"

namespace fifomux {

struct EncoderMaker {
  std::function<std::unique_ptr<Encoder>(const Loop&, RecordReceiver&, Ledger&)> open;
  /// Gives new settings to an encoder that the same kind of maker opened.
  std::function<void(Encoder&)> reconfigure = [](Encoder& /*encoder*/) {};
};

/// For a format of lines.
EncoderMaker lines_of(std::function<std::unique_ptr<LineFormat>()> format);

enum class Reach : bool { kLocal, kNetwork };

/// A sink that is an encoder, a queue and a transport. Those over the network can be spooled.
/// A reload keeps a sink whose `name` is the same, so the name must include every option that
/// reconfigure() cannot change. `transport` is called by SinkPlan::prepare.
SinkPlan plan_push_sink(std::string name, Reach reach, EncoderMaker encoder,
                        std::function<TransportMaker()> transport);

}  // namespace fifomux
