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
  /// For one that the same kind of maker opened.
  std::function<void(Encoder&)> retune = [](Encoder& /*encoder*/) {};
};

/// For a format of lines.
EncoderMaker lines_of(std::function<std::unique_ptr<LineFormat>()> format);

enum class Reach : bool { kLocal, kNetwork };

/// A sink that is an encoder, a queue and a transport. Those over the network can be spooled.
/// A reload keeps the encoder of a sink whose `name` stays, so that must show every option that
/// retune() leaves alone. `transport` is called by SinkPlan::prepare.
SinkPlan plan_push_sink(std::string name, Reach reach, EncoderMaker encoder,
                        std::function<TransportMaker()> transport);

}  // namespace fifomux
