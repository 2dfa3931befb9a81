#pragma once

#include <string>

#include "daemon/stream.hpp"

namespace fifomux {

/// An open input, as fifomuxctl and the self-metrics know it.
struct NamedStream {
  static NamedStream of(Stream& stream, const std::string& zone) {
    const std::string& path = stream.pipeline().origin().path;
    return {zone.empty() ? path : zone + '/' + path, zone, &stream};
  }

  std::string name;  // "zone/path", or the path alone on the host
  std::string zone;
  Stream* stream;
};

}  // namespace fifomux
