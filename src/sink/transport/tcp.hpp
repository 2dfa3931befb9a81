#pragma once

#include "sink/transport/tcp_stream.hpp"
#include "sink/transport/transport.hpp"
#include "sink/url.hpp"

namespace fifomux {

struct TcpSettings {
  SinkUrl::Endpoint endpoint;
  Duration resend{};
  Duration timeout{};
  Duration max_age{};
  TcpStream::Prefix prefix = nullptr;
};

TransportMaker tcp_transport(TcpSettings settings);

}  // namespace fifomux
