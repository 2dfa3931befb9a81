#pragma once

#include <string_view>

#include "sink/transport/transport.hpp"
#include "sink/url.hpp"

namespace fifomux {

struct TcpSettings {
  SinkUrl::Endpoint endpoint;
  Duration resend{};
  Duration timeout{};
  Duration max_age{};
  /// What has to be sent first on a connection that would otherwise open with these bytes.
  std::string_view (*prefix)(std::string_view first_bytes) = nullptr;
};

TransportMaker tcp_transport(TcpSettings settings);

}  // namespace fifomux
